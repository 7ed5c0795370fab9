"""The way out of the sandbox."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any, SupportsFloat

import _host


class LimitReached(Exception):
    def __init__(self, limit: str) -> None:
        super().__init__(f"the episode reached its limit on {limit}")
        self.limit = limit


class Fields(dict[str, Any]):
    """A dict whose keys can also be read as attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"there is no field {name!r}; there are: {', '.join(self)}")


def plain(value: object) -> object:
    if hasattr(value, "as_message"):
        return value.as_message()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a {type(value).__name__} object cannot be turned into JSON")


to_json = json.JSONEncoder(default=plain, allow_nan=False, ensure_ascii=False).encode
to_exact_json = json.JSONEncoder(
    default=lambda value: str(value) if isinstance(value, Number) else plain(value),
    allow_nan=False,
    ensure_ascii=False,
    separators=(",", ":"),
).encode
from_json = json.JSONDecoder(object_hook=Fields).decode


def ask(request: object) -> Any:
    answer = from_json(_host.ask(to_json(request)))
    if "ok" in answer:
        return answer["ok"]
    raise LimitReached(answer["limit"]) if "limit" in answer else ValueError(answer["error"])
