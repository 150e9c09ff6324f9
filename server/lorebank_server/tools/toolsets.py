"""The tools that toolsets stand for."""

from collections.abc import Collection
from dataclasses import replace

from lorebank_server.offer import OUR_TOOLSETS, answering, tool_names
from lorebank_server.tools import (
    context_bridge,
    copilot_memory,
    handoffs,
    memexa,
    memory_bank,
    memory_exchange,
    project_context,
    reading,
)
from lorebank_server.tools.tool import Tool

_MODULES = (
    context_bridge,
    copilot_memory,
    handoffs,
    memexa,
    memory_bank,
    memory_exchange,
    project_context,
    reading,
)
DECLARED = {
    each.name: each for module in _MODULES for each in vars(module).values() if isinstance(each, Tool)
}


def select_tools(toolsets: Collection[str], *, read_only: bool, debug: bool) -> dict[str, Tool]:
    """Returns all tools that answer a call, keyed by name, the listed ones first."""
    listed = tool_names(toolsets, read_only=read_only, debug=debug)
    ours = tool_names(
        answering(each for each in toolsets if each in OUR_TOOLSETS), read_only=read_only, debug=debug
    )
    return {
        name: replace(DECLARED[name], is_original=name not in ours, is_listed=name in listed)
        for name in [*listed, *ours]
    }
