"""What a tool is, and how one is declared."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import msgspec

from lorebank_core.text import escaped_json
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_server.tools.arguments import Arguments

if TYPE_CHECKING:  # The monitors run in a process that has no store.
    from lorebank_core.app.facade import Lorebank

_RESULT_SCHEMA = {
    "type": "object",
    "properties": {"result": {"type": "string"}, "notices": {"type": "string"}},
    "required": ["result"],
}
# Claude Code gives its model only a tool's name until the model asks for more, and `rg` needs no such step.
_NEVER_DEFERRED = ("search_memory_bank", "memory_write")


class Effect(Enum):
    """What a tool does, which decides its annotations and who is offered it."""

    READS = auto()
    ADDS = auto()
    CHANGES = auto()
    WATCHES = auto()
    """Reads something that keeps changing."""
    ACTS_OUTSIDE = auto()
    """Runs commands or calls servers."""

    @property
    def only_reads(self) -> bool:
        return self in (Effect.READS, Effect.WATCHES)


@dataclass(frozen=True)
class Invocation:
    """What the server hands a tool besides its arguments."""

    caller: Caller
    open_app: Callable[[], "Lorebank"]
    report_progress: Callable[[float, float, str], None]


@dataclass(frozen=True)
class Reply:
    text: str
    """The first content block, in the shape that the tool's original gave it."""
    notices: list[str] = field(default_factory=list)
    """The notices, which make up the second content block."""


@dataclass(frozen=True)
class Tool:
    """An MCP tool: how it is listed, and how it is run."""

    name: str
    description: str
    effect: Effect
    arguments: type[Arguments]
    run: Callable[[Invocation, dict[str, Any]], Reply]
    is_structured: bool = False
    """The text also comes as `{"result": text}`, as Copilot Memory's does."""
    is_original: bool = False
    """Only an original's toolset offers it to this client, and none of ours."""
    is_listed: bool = True
    """Whether the tool is in this client's tool list. An unlisted tool still answers calls."""

    def listing(self) -> dict[str, Any]:
        hints = {"readOnlyHint": self.effect.only_reads, "openWorldHint": self.effect is Effect.ACTS_OUTSIDE}
        if self.effect is Effect.READS:
            hints["idempotentHint"] = True
        else:
            hints["destructiveHint"] = self.effect in (Effect.CHANGES, Effect.ACTS_OUTSIDE)
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": self.arguments.input_schema(),
            **({"outputSchema": _RESULT_SCHEMA} if self.is_structured else {}),
            "annotations": hints,
            **({"_meta": {"anthropic/alwaysLoad": True}} if self.name in _NEVER_DEFERRED else {}),
        }


ToolFunction = Callable[["Lorebank", Call, Any], str]


def tool(
    effect: Effect, name: str | None = None, *, structured: bool = False
) -> Callable[[ToolFunction], Tool]:
    """Makes a tool of a function: its docstring is the description, and `arguments` gives the schema.

    The function gets its call resolved, and returns the reply's text.
    """

    def declare(function: ToolFunction) -> Tool:
        tool_name = name or function.__name__
        argument_type: type[Arguments] = typing.get_type_hints(function)["arguments"]

        def run(invocation: Invocation, given: dict[str, Any]) -> Reply:
            arguments = argument_type.parse(given)
            app = invocation.open_app()
            call = app.resolve(invocation.caller, arguments.named_project(), arguments.named_path())
            return Reply(function(app, call, arguments), call.notices)

        return Tool(tool_name, description_of(function), effect, argument_type, run, structured)

    return declare


def description_of(function: object) -> str:
    return " ".join((inspect.getdoc(function) or "").split())


def as_json(result: object) -> str:
    return escaped_json(msgspec.json.encode(result).decode())
