"""VS Code's log of changes to the state of a chat. Of that state, only what is told later is held."""

from dataclasses import dataclass, field

from lorebank_core.conversations.transcripts.events import Exit
from lorebank_core.conversations.transcripts.folders import path_of, plain_path
from lorebank_core.conversations.transcripts.json_values import (
    Record,
    records_at,
    strings_at,
    text_at,
    time_at,
    value_at,
)
from lorebank_core.conversations.transcripts.shell_results import exit_with, shortened

WHOLE, _SET, _APPEND, _DELETE = range(4)
_FACTS = ("sessionId", "customTitle", "workingDirectory")


@dataclass(slots=True)
class Call:
    tool: str
    files: list[str]
    command: str
    folder: str
    exit: Exit | None


@dataclass(slots=True)
class Answers:
    answered: list[tuple[str, list[str]]]


ResponsePart = str | Call | Answers | None


@dataclass(slots=True)
class Request:
    id: str
    at: float
    prompt: str
    attached: list[str]
    response: list[ResponsePart]


@dataclass
class State:
    facts: dict[str, str] = field(default_factory=dict)
    requests: list[Request | None] = field(default_factory=list)
    removed: list[Request] = field(default_factory=list)
    """The requests that the user undid, edited or retried. One may have been put back since."""
    _has_beginning: bool = False

    def apply(self, change: Record) -> bool:
        """Applies a change from the log. Returns False if the change does not fit the state."""
        kind, value = change.get("kind"), change.get("v")
        if kind == WHOLE:
            self.facts = {key: text_at(value, key) for key in _FACTS}
            self.requests, self._has_beginning = (
                list(map(request_of, _listed(value_at(value, "requests")))),
                True,
            )
            return isinstance(value, dict)
        if kind not in (_SET, _APPEND, _DELETE):
            return False
        kept = index if isinstance(index := change.get("i"), int) and index >= 0 else None
        match change.get("k"):
            case [str(key)] if key in _FACTS:
                self.facts[key] = text_at(value)
            case ["requests"]:
                if kind == _APPEND and kept is not None and self._has_beginning:
                    self.removed += filter(None, self.requests[kept:])
                    del self.requests[kept:]
                earlier = self.requests if kind == _APPEND else []
                self.requests = earlier + list(map(request_of, _listed(value)))
            case ["requests", int(at), *steps]:
                # Without the log's first line, there is no telling which request a number means.
                if not (self._has_beginning and 0 <= at < len(self.requests)):
                    return False
                if not steps:
                    self.requests[at] = request_of(value)
                elif request := self.requests[at]:
                    _change(request, steps, value, kept if kind == _APPEND else 0)
            case list():
                pass
            case _:
                return False
        return True


def _change(request: Request, steps: list[object], value: object, kept: int | None) -> None:
    match steps:
        case ["response"]:
            request.response = request.response[:kept] + list(map(_part_of, _listed(value)))
        case ["response", int(at)] if 0 <= at < len(request.response):
            request.response[at] = _part_of(value)
        case ["response", int(at), "value"] if 0 <= at < len(request.response):
            request.response[at] = text_at(value) if isinstance(request.response[at], str) else None
        case ["message"] | ["message", "text"] if request.prompt:
            request.prompt = text_at(value) or text_at(value, "text") or request.prompt


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def request_of(record: object) -> Request | None:
    """Parses a request. Returns None if the record is not one."""
    if not isinstance(prompt := value_at(record, "message", "text"), str):
        return None
    # VS Code itself sends some, as when a terminal has finished. A confirmation is the label of a button.
    is_typed = not (value_at(record, "isSystemInitiated") or value_at(record, "confirmation"))
    values = (each.get("value") for each in records_at(record, "variableData", "variables"))
    return Request(
        text_at(record, "requestId"),
        time_at(record, "timestamp"),
        prompt if is_typed else "",
        [path for each in values if (path := _file_of(value_at(each, "uri") or each))],
        list(map(_part_of, _listed(value_at(record, "response")))),
    )


def _part_of(item: object) -> ResponsePart:
    kind = value_at(item, "kind")
    if kind in (None, "markdownContent"):
        return text_at(item, "value") or text_at(item, "content", "value")
    if kind == "inlineReference":
        named = text_at(item, "inlineReference", "name") or text_at(item, "inlineReference", "path")
        return f"`{text_at(item, 'name') or named.rpartition('/')[2]}`"
    if kind in ("toolInvocationSerialized", "textEditGroup"):
        return _call_of(item)
    if kind == "questionCarousel" and not value_at(item, "autoReply"):
        asked = [each for each in records_at(item, "questions") if each and not each.get("password")]
        return Answers([_answered(each, value_at(item, "data", text_at(each, "id"))) for each in asked])
    return None


def _call_of(item: object) -> Call:
    named, terminal = value_at(item, "invocationMessage", "uris"), value_at(item, "toolSpecificData")
    status = value_at(terminal, "terminalCommandState", "exitCode")
    exits = exit_with(text_at(item, "toolCallId"), status, text_at(terminal, "terminalCommandOutput", "text"))
    return Call(
        text_at(item, "toolId") or ("edit" if value_at(item, "kind") == "textEditGroup" else ""),
        [_file_of(value_at(item, "uri")), *map(path_of, named if isinstance(named, dict) else ())],
        text_at(terminal, "commandLine", "original") or text_at(terminal, "command"),
        _file_of(value_at(terminal, "cwd")),
        next(map(shortened, exits), None),
    )


def _file_of(uri: object) -> str:
    return plain_path(text_at(uri, "path"))


def _answered(question: Record, answer: object) -> tuple[str, list[str]]:
    labels = {text_at(each, "value"): text_at(each, "label") for each in records_at(question, "options")}
    chosen = [
        *strings_at(answer),
        *strings_at(answer, "selectedValue"),
        *strings_at(answer, "selectedValues"),
    ]
    text = text_at(question, "message") or text_at(question, "message", "value") or text_at(question, "title")
    return text, [*(labels.get(each) or each for each in chosen), text_at(answer, "freeformValue")]
