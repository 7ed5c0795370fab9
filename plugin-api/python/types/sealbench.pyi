"""Types for sealbench plugins. Data files are read with `open` and `pathlib`, as usual."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, type_check_only

__all__ = ["Episode", "Fields", "JudgedEpisode", "LimitReached", "Reply", "ToolError", "files"]

_Limit = Literal["turns", "calls", "tokens", "usd", "time"]

class Fields(dict[str, Any]):
    """A dict whose keys can also be read as attributes."""

    __slots__ = ()
    def __getattr__(self, name: str) -> Any: ...

class LimitReached(Exception):
    """Uncaught, it ends the play, which is judged on the subject's last reply."""

    limit: _Limit
    def __init__(self, limit: str) -> None: ...

class ToolError(Exception):
    """Raised in a tool, it goes back to the model."""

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
    fields: Fields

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
    milliseconds: int | None

@type_check_only
class AgentOptions(TypedDict, total=False):
    max_output_tokens: int
    schema: Mapping[str, Any]
    """The JSON Schema that the reply must follow."""
    logprobs: int
    """Asks for each token's log probability, and for this many alternatives."""

@type_check_only
class ChatOptions(AgentOptions, total=False):
    tools: Sequence[Mapping[str, Any]]
    """Each has `name`, and may have `description` and `parameters`."""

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
    fields: Fields
    """What an app or function returned beside its text."""
    tokens: int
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

    def embed(self, model: str, texts: Iterable[str]) -> list[list[float]]:
        """The embedding of each text, in one call."""

    def rerank(self, model: str, query: str, documents: Iterable[str]) -> list[float]:
        """How well each document fits the query, in the documents' order. Higher is better."""

    def add(self, speaker: str, text: str, **options: Unpack[RecordOptions]) -> int:
        """Adds a record to the transcript, and returns its number."""

    def check(self, name: str, passed: bool, reason: str = "") -> None:
        """A failed check fails the episode."""

    def left(self) -> Remaining: ...
    def agent(
        self,
        model: str,
        messages: str | list[Any],
        tools: Iterable[Callable[..., object] | Mapping[str, Any]] = (),
        **options: Unpack[AgentOptions],
    ) -> Reply:
        """Chats and answers tool calls until a reply has none. All of it is added to `messages`."""

    def set_state(self, state: object) -> None:
        """Records the state of the scenario's world, for judges."""

    def set_ending(self, reason: str) -> None:
        """Records in a word why the play ended."""

    def requests(self, model: str) -> list[Fields]:
        """All that a role was sent in the play, each with `messages`, `tools` and `item`."""

    def apps(self) -> list[Fields]:
        """Those that it may inspect, each with `name`, `database`, `log` and `get`."""

    def sql(self, app: str, query: str) -> list[Fields]: ...
    def log(self, app: str, pattern: str) -> list[str]:
        """The matching lines since the episode began."""

    def get(self, app: str, path: str) -> Fields:
        """The `status` and the `body`."""

class JudgedEpisode(Episode):
    """What `judge` is given."""

    output: str
    target: Any
    transcript: list[Record]
    stopped_by: _Limit | None
    state: Any
    ending: str | None
    usage: Usage
    """What the subject's answered calls took."""
    @property
    def last_reply(self) -> Record | None: ...

def files() -> list[str]:
    """The data files that the suite lists for this plugin, by their paths from the suite."""
