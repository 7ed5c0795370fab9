"""Serves one function of the user's over JSON lines. Its arguments are FILE and FUNCTION."""

from __future__ import annotations

import dataclasses
import enum
import functools
import importlib.util
import inspect
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, BinaryIO

OPTIONAL_PARAMETERS = ("messages", "conversation", "item", "tools")


class Facts(dict[str, Any]):
    """A dict whose keys also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no `{name}` here, only: {', '.join(self)}") from None


def claim_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Works on descriptors, so that native code and child processes stay off the protocol too."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def load(file: str, name: str) -> Callable[..., Any]:
    path = os.path.abspath(file)
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(path))
    spec = importlib.util.spec_from_file_location(inspect.getmodulename(path) or "", path)
    if spec is None:
        raise ImportError(f"{file} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    # Cached bytecode would miss an edit of the same size within the same second.
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec", dont_inherit=True), vars(module))
    found: object = functools.reduce(getattr, name.split("."), module)
    if not callable(found):
        raise TypeError(f"`{name}` in {file} is not a function")
    return found


@functools.cache
def event_loop() -> Any:
    """One for the worker's life, since clients that the function keeps are bound to it."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def finished(result: object) -> object:
    return event_loop().run_until_complete(result) if isinstance(result, Awaitable) else result


def plain(value: Any) -> object:
    """One step from a value that `json` does not know towards one that it does."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, enum.Enum):
        return value.value
    # Pydantic; NumPy and PyTorch; dates; decimals and fractions; paths.
    for method in ("model_dump", "tolist", "isoformat", "__float__", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"the function returned a {type(value).__name__}, which JSON cannot hold")


def answer(function: Callable[..., Any], request: dict[str, Any]) -> object:
    parameters = inspect.signature(function).parameters
    named = {name: request[name] for name in OPTIONAL_PARAMETERS if name in parameters}
    first = [] if next(iter(parameters), None) in named else [request["message"]]
    result = finished(function(*first, **named))
    if isinstance(result, str):
        return {"text": result}
    is_record = isinstance(result, Mapping) or dataclasses.is_dataclass(result)
    reply = plain(result) if is_record or hasattr(result, "model_dump") else None
    if not isinstance(reply, dict) or not {"text", "tool_calls"} & reply.keys():
        raise TypeError(f"the function must return text, or a dict with `text`, not {result!r}")
    return reply


def judge(function: Callable[..., Any], request: dict[str, Any]) -> object:
    episode = json.loads(json.dumps(request["episode"]), object_hook=Facts)
    return {"verdict": finished(function(episode))}


def describe(error: Exception) -> str:
    """The traceback from the user's first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(
        ("__main__", "asyncio.", "json.")
    ):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def encode(reply: object) -> bytes:
    line = json.dumps(reply, default=plain, allow_nan=False, ensure_ascii=False)
    return line.encode(errors="replace") + b"\n"


def serve(file: str, name: str) -> None:
    requests, replies = claim_pipes()
    function = functools.cache(lambda: load(file, name))
    for line in requests:
        request = json.loads(line)
        try:
            loaded = function()
            handle = {"answer": answer, "judge": judge}.get(request["type"])
            reply = encode(handle(loaded, request) if handle else {})
        except Exception as error:
            reply = encode({"error": describe(error)})
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
