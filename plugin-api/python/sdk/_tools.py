"""The tool loop."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from _link import ask, to_exact_json

JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


class ToolError(Exception):
    pass


def schema_of(hint: Any) -> dict[str, Any]:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return {"enum": list(parts)}
    if origin is types.UnionType:
        return {"anyOf": [schema_of(part) for part in parts]}
    if origin is list and parts:
        return {"type": "array", "items": schema_of(parts[0])}
    return {"type": JSON_TYPES[origin]} if origin in JSON_TYPES else {}


def described(tool: Any) -> dict[str, Any]:
    """A function's name, docstring and type hints describe it."""
    if isinstance(tool, Mapping):
        return {**tool, "run": tool["run"]}
    parameters = inspect.signature(tool, eval_str=True).parameters.values()
    schema = {
        "type": "object",
        "properties": {it.name: schema_of(it.annotation) for it in parameters},
        "required": [it.name for it in parameters if it.default is it.empty],
        "additionalProperties": False,
    }
    description = inspect.getdoc(tool) or ""
    return {"name": tool.__name__, "description": description, "parameters": schema, "run": tool}


def answer(call: Any, functions: dict[str, Any], definitions: list[dict[str, Any]]) -> Any:
    if fault := ask({"fault": {"call": call, "among": definitions}}):
        raise ToolError(fault)
    if function := functions[call.name]:
        return function(**json.loads(call.arguments))
    text, is_error = ask({"call": call})
    if is_error:
        raise ToolError(text)
    return text


def run_agent(chat: Callable[..., Any], messages: Any, own: Iterable[Any]) -> Any:
    definitions = [*map(described, own), *ask("tools")]
    functions = {tool["name"]: tool.pop("run", None) for tool in definitions}
    if len(functions) < len(definitions):
        raise ValueError("two tools have one name")
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    while True:
        reply = chat(messages, tools=definitions)
        messages.append(reply)
        if not reply.tool_calls:
            return reply
        for call in reply.tool_calls:
            try:
                result = answer(call, functions, definitions)
            except ToolError as error:
                result = f"Error: {error}"
            content = result if isinstance(result, str) else to_exact_json(result)
            messages.append({"role": "tool", "content": content, "tool_call_id": call.id})
