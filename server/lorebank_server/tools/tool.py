"""What a tool is."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from mcp import types

from lorebank_core.caller import Caller
from lorebank_server.tools.arguments import Arguments

if TYPE_CHECKING:
    from lorebank_core.services import Services

REPLY_BUDGET = 8000
"""Characters, notices included: where the strictest client cuts a reply."""


class Effect(Enum):
    READS = auto()
    ADDS = auto()
    CHANGES = auto()


@dataclass(frozen=True)
class Call:
    services: "Services"
    caller: Caller


@dataclass(frozen=True)
class Reply:
    text: str
    """The result, in the shape that the tool's original gave it."""
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    effect: Effect
    arguments: type[Arguments]
    run: Callable[[Call, Any], Reply]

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
            annotations=hints,
        )


def tool(effect: Effect, name: str | None = None) -> Callable[[Callable[[Call, Any], Reply]], Tool]:
    """Makes a tool of a function: its docstring is the description, and `arguments` gives the schema."""

    def declare(function: Callable[[Call, Any], Reply]) -> Tool:
        description = " ".join((inspect.getdoc(function) or "").split())
        arguments = typing.get_type_hints(function)["arguments"]
        return Tool(name or function.__name__, description, effect, arguments, function)

    return declare
