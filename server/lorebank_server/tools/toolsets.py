"""Which tools are offered."""

from collections.abc import Iterable

from lorebank_core.errors import InvalidInputError
from lorebank_server.tools import memory_bank, memory_exchange
from lorebank_server.tools.tool import Effect, Tool

_MEMORY_EXCHANGE = [
    memory_exchange.search_memory_bank,
    memory_exchange.get_memory_file,
    memory_exchange.get_index_status,
]
_MEMORY_BANK = [memory_bank.load_memory_bank]

TOOLSETS: dict[str, list[Tool]] = {
    "default": _MEMORY_EXCHANGE + _MEMORY_BANK,
    "lean": [memory_exchange.search_memory_bank, memory_exchange.get_memory_file],
    "all": _MEMORY_EXCHANGE + _MEMORY_BANK,
    "memory-exchange": _MEMORY_EXCHANGE,
    "memory-bank": _MEMORY_BANK,
}


def select_tools(toolsets: Iterable[str], *, read_only: bool, debug: bool) -> dict[str, Tool]:
    chosen: dict[str, Tool] = {}
    for name in toolsets:
        if name not in TOOLSETS:
            raise InvalidInputError(f"There is no toolset {name!r}. Choose from: {', '.join(TOOLSETS)}.")
        chosen |= {tool.name: tool for tool in TOOLSETS[name]}
    if not debug:
        chosen.pop(memory_exchange.get_index_status.name, None)
    return {name: tool for name, tool in chosen.items() if tool.effect is Effect.READS or not read_only}
