"""Answers the host's requests by calling the plugin. The host checks whatever comes back."""

import gc
import inspect
import io
import posixpath
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from numbers import Number
from types import CoroutineType
from typing import Any

import _chance
import _errors
import _imports
from _link import Fields, LimitReached, ask, from_json, to_exact_json, to_json
from sealbench import Episode, JudgedEpisode, Reply

SPARE_HEAP_BYTES = 1 << 19
plugin: dict[str, Any] = {}


class Printer(io.TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        ask({"print": text})
        return len(text)


def run(function: str, *arguments: object) -> Any:
    result = plugin[function](*arguments) if function in plugin else None
    if not isinstance(result, CoroutineType):
        return result
    if "asyncio" in sys.modules:
        return sys.modules["asyncio"].run(result)
    try:
        result.send(None)
    except StopIteration as end:
        return end.value
    raise RuntimeError("it awaits what needs an event loop: import asyncio at the top")


def load(entry: str) -> object:
    global plugin
    sys.stdout = sys.stderr = sys.__stdout__ = sys.__stderr__ = Printer()  # type: ignore[misc,assignment]
    sys.argv = [entry]
    name = posixpath.basename(entry).removesuffix(".py")
    _imports.prepare(entry)
    if name in sys.stdlib_module_names or name in sys.modules:
        name = "__plugin__"
    loader = SourceFileLoader(name, entry)
    spec = spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    plugin = vars(module)

    _chance.begin_loading()
    loader.exec_module(module)
    describe = run("describe") if callable(plugin.get("describe")) else plugin.get("describe", {})
    _chance.end_loading()
    for ours, theirs in (("check_settings", "checkSettings"), ("check_item", "checkItem")):
        if theirs in plugin:
            plugin.setdefault(ours, plugin[theirs])

    # A collection would write to every object, and each page written costs an episode time.
    gc.freeze()
    # The heap keeps its size, so that a short episode never has to grow it.
    bytearray(SPARE_HEAP_BYTES)
    return {"describe": describe, "functions": [key for key, it in plugin.items() if callable(it)]}


def check(asked: Fields) -> object:
    items = [Fields(facts, settings=asked.settings) for facts in asked["items"]]
    return {
        "settings": run("check_settings", asked.settings),
        "items": [run("check_item", facts) for facts in items],
    }


def play(facts: Fields) -> object:
    _chance.reseed(facts.pop("seed"))
    output = run("play", Episode(facts))
    if output is None or isinstance(output, str):
        return output
    is_exact = isinstance(output, Number) and not isinstance(output, int | float)
    return str(output) if is_exact or isinstance(output, Reply) else to_exact_json(output)


def judge(facts: Fields) -> object:
    _chance.reseed(facts.pop("seed"))
    return run("judge", JudgedEpisode(facts))


def aggregate(asked: Fields) -> object:
    second = list(inspect.signature(plugin["aggregate"]).parameters.values())[1:2]
    wanted = [asked.settings for it in second if it.name == "settings" or it.default is it.empty]

    def of(sample: list[int]) -> object:
        return run("aggregate", list(map(Fields, map(asked.rows.__getitem__, sample))), *wanted)

    return [from_json(attempt(of, sample)) for sample in asked.samples]


def attempt(handler: Callable[[Any], object], facts: object) -> str:
    try:
        return to_json({"ok": handler(facts)})
    except LimitReached as reached:
        return to_json({"limit": reached.limit})
    except BaseException as error:
        return to_json({"error": _errors.explain(error)})


def call(request: str) -> str:
    [(name, facts)] = from_json(request).items()
    return attempt(globals()[name], facts)
