"""What `import sealbench` gives. The stubs in ../types say what each part is for."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from _link import Fields, LimitReached, ask
from _tools import ToolError, run_agent

__all__ = ["Episode", "Fields", "JudgedEpisode", "LimitReached", "Reply", "ToolError", "files"]


class Reply:
    text: str
    tool_calls: list[Any]

    def __init__(self, facts: Fields) -> None:
        vars(self).update(facts)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Reply({vars(self)})"

    def as_message(self) -> dict[str, Any]:
        return {"role": "assistant", "content": self.text, "tool_calls": self.tool_calls}


class Episode:
    def __init__(self, facts: Fields) -> None:
        vars(self).update(facts)

    def chat(self, model: str, messages: object, **options: Any) -> Reply:
        return Reply(ask({"chat": {"model": model, "messages": messages, "options": options}}))

    def complete(self, model: str, prompt: str, **options: Any) -> Reply:
        return self.chat(model, prompt, raw=True, **options)

    def embed(self, model: str, texts: Iterable[str]) -> Any:
        return ask({"embed": {"model": model, "texts": texts}})

    def rerank(self, model: str, query: str, documents: Iterable[str]) -> Any:
        return ask({"rerank": {"model": model, "query": query, "documents": documents}})

    def add(self, speaker: str, text: str, **options: Any) -> int:
        return int(ask({"add": {"speaker": speaker, "text": text, **options}}))

    def check(self, name: str, passed: bool, reason: str = "") -> None:
        ask({"check": {"name": name, "passed": passed, "reason": reason}})

    def left(self) -> Any:
        return ask("left")

    def agent(self, model: str, messages: Any, tools: Iterable[Any] = (), **options: Any) -> Any:
        return run_agent(partial(self.chat, model, **options), messages, tools)

    def set_state(self, state: object) -> None:
        ask({"set_state": state})

    def set_ending(self, reason: str) -> None:
        ask({"set_ending": reason})

    def requests(self, model: str) -> Any:
        return ask({"requests": model})

    def apps(self) -> Any:
        return ask("apps")

    def sql(self, app: str, query: str) -> Any:
        return ask({"inspect": {"app": app, "probe": {"sql": query}}})

    def log(self, app: str, pattern: str) -> Any:
        return ask({"inspect": {"app": app, "probe": {"log": pattern}}})

    def get(self, app: str, path: str) -> Any:
        return ask({"inspect": {"app": app, "probe": {"get": path}}})


class JudgedEpisode(Episode):
    transcript: list[Any]

    @property
    def last_reply(self) -> Any:
        said = (it for it in reversed(self.transcript) if it.speaker == "assistant")
        return next((record for record in said if record.model == "subject"), None)


def files() -> list[str]:
    return list(ask("paths"))
