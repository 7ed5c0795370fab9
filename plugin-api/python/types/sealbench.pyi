"""Types for sealbench plugins. Data files are read with `open` and `pathlib`, as usual."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, type_check_only

__all__ = ["Episode", "Fields", "JudgedEpisode", "LimitReached", "Reply", "files"]

_Limit = Literal["turns", "calls", "tokens", "usd", "time"]

class Fields(dict[str, Any]):
    """A dict whose keys can also be read as attributes."""

    __slots__ = ()
    def __getattr__(self, name: str) -> Any: ...

class LimitReached(Exception):
    """Uncaught, it ends the play, which is judged on the subject's last reply."""

    limit: _Limit
    def __init__(self, limit: str) -> None: ...

@type_check_only
class ToolCall(Fields):
    id: str
    name: str
    arguments: str
    """As the model wrote them: not always valid JSON."""

@type_check_only
class TokenLogprob(Fields):
    token: str
    logprob: float
    top: list[tuple[str, float]]

@type_check_only
class Record(Fields):
    number: int
    turn: int
    speaker: str
    model: str | None
    text: str
    tool_calls: list[ToolCall]
    tool_call_id: str | None
    logprobs: list[TokenLogprob]
    perceived_by: list[str]

@type_check_only
class Remaining(Fields):
    turns: int
    calls: int
    tokens: int | None
    usd: float | None
    milliseconds: int

@type_check_only
class Usage(Fields):
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None
    milliseconds: int

@type_check_only
class ChatOptions(TypedDict, total=False):
    tools: Sequence[Mapping[str, Any]]
    """Each has `name`, and may have `description` and `parameters`."""
    max_output_tokens: int
    schema: Mapping[str, Any]
    """The JSON Schema that the reply must follow."""
    logprobs: int
    """Asks for each token's log probability, and for this many alternatives."""

@type_check_only
class RecordOptions(TypedDict, total=False):
    turn: int
    perceived_by: Sequence[str]

class Reply:
    """It can go back into a conversation as it is."""

    number: int
    text: str
    tool_calls: list[ToolCall]
    cut_off: bool
    logprobs: list[TokenLogprob]
    def __init__(self, facts: Fields) -> None: ...
    def as_message(self) -> dict[str, Any]: ...

class Episode:
    """What `play` is given."""

    id: str
    item: Fields
    """The item's fields. Only judges get the hidden ones."""
    settings: Fields
    def __init__(self, facts: Fields) -> None: ...
    def chat(
        self,
        model: str,
        messages: str | Sequence[Mapping[str, Any] | Reply],
        **options: Unpack[ChatOptions],
    ) -> Reply:
        """A message has `role`, `content` and perhaps `tool_calls`, `tool_call_id` or `images`."""

    def complete(self, model: str, prompt: str, **options: Unpack[ChatOptions]) -> Reply:
        """Continues a text, with no chat template around it."""

    def add(self, speaker: str, text: str, **options: Unpack[RecordOptions]) -> int:
        """Adds a record to the transcript, and returns its number."""

    def check(self, name: str, passed: bool, reason: str = "") -> None:
        """A failed check fails the episode."""

    def left(self) -> Remaining: ...

class JudgedEpisode(Episode):
    """What `judge` is given."""

    output: str
    target: Any
    transcript: list[Record]
    stopped_by: _Limit | None
    usage: Usage
    """What the subject's answered calls took."""
    @property
    def last_reply(self) -> Record | None: ...

def files() -> list[str]:
    """The data files that the suite lists for this plugin, by their paths from the suite."""
