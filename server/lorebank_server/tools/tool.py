"""What a tool is."""

import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import msgspec
from mcp import types

from lorebank_core.values.caller import Caller
from lorebank_server.tools.arguments import Arguments

if TYPE_CHECKING:
    from lorebank_core.records.store import RecordStore
    from lorebank_core.services import Services

REPLY_BUDGET = 8000
"""Characters, notices included: where the strictest client cuts a reply."""
CHARACTERS_PER_TOKEN = 4

RESULT_SCHEMA = {"type": "object", "properties": {"result": {"type": "string"}}, "required": ["result"]}


class Effect(Enum):
    READS = auto()
    ADDS = auto()
    CHANGES = auto()


@dataclass(frozen=True)
class Call:
    services: "Services"
    caller: Caller
    notices: list[str] = field(default_factory=list)
    """Gathered along the way, for the reply's second block."""

    @property
    def records(self) -> "RecordStore":
        return self.services.records


@dataclass(frozen=True)
class Reply:
    text: str
    """The result, in the shape that the tool's original gave it."""
    notices: list[str] = field(default_factory=list)

    @classmethod
    def json(cls, result: object) -> "Reply":
        return cls(as_json(result))


def as_json(result: object) -> str:
    return msgspec.json.encode(result).decode()


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    effect: Effect
    arguments: type[Arguments]
    run: Callable[[Call, Any], Reply]
    is_structured: bool = False
    """The text also comes as `{"result": text}`, as Copilot Memory's does."""

    def listing(self) -> types.Tool:
        if self.effect is Effect.READS:
            hints = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
        else:
            changes = self.effect is Effect.CHANGES
            hints = types.ToolAnnotations(
                read_only_hint=False, destructive_hint=changes, open_world_hint=False
            )
        return types.Tool(
            name=self.name,
            description=self.description,
            input_schema=self.arguments.input_schema(),
            output_schema=RESULT_SCHEMA if self.is_structured else None,
            annotations=hints,
        )


def tool(
    effect: Effect, name: str | None = None, *, structured: bool = False
) -> Callable[[Callable[[Call, Any], Reply]], Tool]:
    """Makes a tool of a function: its docstring is the description, and `arguments` gives the schema."""

    def declare(function: Callable[[Call, Any], Reply]) -> Tool:
        description = " ".join((inspect.getdoc(function) or "").split())
        arguments = typing.get_type_hints(function)["arguments"]
        return Tool(name or function.__name__, description, effect, arguments, function, structured)

    return declare


def tool_result(
    text: str, notices: Sequence[str] = (), *, is_error: bool = False, is_structured: bool = False
) -> types.CallToolResult:
    texts = [text, "\n".join(notices)] if notices else [text]
    result = types.CallToolResult(content=[types.TextContent(text=text) for text in texts], is_error=is_error)
    if is_structured:
        result.structured_content = {"result": text}
    return result
