"""What a server offers: tools, prompts and resources. A client waits for this, so it imports no tool."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

from lorebank_core.errors import InvalidInputError
from lorebank_server.messages import Message

LISTINGS_FILE = Path(__file__).with_name("tools.json")
"""The file with the tools' listings, which `make docs` generates from their declarations."""
LISTINGS: dict[str, Message] = json.loads(LISTINGS_FILE.read_bytes())

_MEMORY_EXCHANGE = ("search_memory_bank", "get_memory_file", "get_index_status")
_MEMORY_BANK = ("loadMemoryBank",)
_CONTEXT_BRIDGE = (
    *("memory_write", "memory_batch_write", "memory_search", "memory_list", "memory_update"),
    *("memory_delete", "memory_status", "handoff_write", "handoff_list", "handoff_acknowledge"),
)
_MEMEXA = (
    *("get_context", "update_context", "search_memory", "compare_sessions"),
    *("add_decision", "log_bug", "get_project_status", "validate_context"),
)
_COPILOT_MEMORY = ("save_memory", "recall_memories", "update_memory", "forget_memory", "memory_stats")
_FOUR_PRODUCTS = _MEMEXA + _MEMORY_EXCHANGE + _MEMORY_BANK + _CONTEXT_BRIDGE
_LEAN = (
    *("get_context", "update_context", "search_memory_bank", "get_memory_file"),
    *("memory_write", "memory_update", "handoff_write", "handoff_acknowledge"),
)

TOOLSETS: dict[str, tuple[str, ...]] = {
    "default": (*_LEAN, "log_bug", "memory_delete", "get_index_status"),
    "lean": _LEAN,
    "full": tuple(name for name in _FOUR_PRODUCTS if name != "search_memory"),
    "all": _FOUR_PRODUCTS + _COPILOT_MEMORY,
    "memory-exchange": _MEMORY_EXCHANGE,
    "memory-bank": _MEMORY_BANK,
    "context-bridge": _CONTEXT_BRIDGE,
    "memexa": _MEMEXA,
    "copilot-memory": _COPILOT_MEMORY,
    "monitor": (),
}
OUR_TOOLSETS = ("default", "lean", "full", "all")

MONITORS = ("monitor_command", "watch_file", "poll_url", "run_long_command")
"""Tools that act on the user's own machine. No toolset above lists them, so only `stdio` can offer them."""
WITH_MONITORS = frozenset({"monitor", "copilot-memory"})

PAGE_PREFIX = "lorebank://projects/"
PAGE_TYPE = "text/markdown"
RESUME_SESSION, TIDY_MEMORY = "resume-session", "tidy-memory"

_PROMPTS = {
    RESUME_SESSION: ("Pick up where an earlier session stopped.", {"handoff_list"}),
    TIDY_MEMORY: (
        "Check this project's memory against the code, and turn my corrections into rules.",
        {"memory_write", "memory_update", "memory_delete", "update_context", "get_memory_file"},
    ),
}
"""Each prompt's description, and the tools that it needs."""
_PROMPT_ARGUMENTS = [{"name": "project", "description": "The project's name", "required": False}]
_PAGE_TEMPLATE = {
    "uriTemplate": f"{PAGE_PREFIX}{{project}}/{{page}}",
    "name": "project-page",
    "description": "A project's knowledge.md, decisions.md or progress.md",
    "mimeType": PAGE_TYPE,
}


def tool_names(toolsets: Iterable[str], *, read_only: bool = False, debug: bool = False) -> list[str]:
    names: list[str] = []
    for toolset in toolsets:
        if toolset not in TOOLSETS:
            raise InvalidInputError(f"There is no toolset {toolset!r}. Choose from: {', '.join(TOOLSETS)}.")
        names += (name for name in TOOLSETS[toolset] if debug or name != "get_index_status")
    return [name for name in dict.fromkeys(names) if only_reads(name) or not read_only]


def answering(toolsets: Iterable[str]) -> list[str]:
    """The toolsets whose tools answer a call. Scripts and rules name those that `default` does not list."""
    return [
        each for toolset in toolsets for each in ([toolset, "full"] if toolset == "default" else [toolset])
    ]


def monitor_names(toolsets: Iterable[str], *, read_only: bool = False) -> list[str]:
    offered = () if WITH_MONITORS.isdisjoint(toolsets) else MONITORS
    return [name for name in offered if only_reads(name) or not read_only]


def only_reads(tool: str) -> bool:
    return tool in LISTINGS and bool(LISTINGS[tool]["annotations"]["readOnlyHint"])


def prompts_for(answered_tools: Collection[str]) -> list[str]:
    return [name for name, (_, needed) in _PROMPTS.items() if needed.issubset(answered_tools)]


def has_pages(tools: Collection[str]) -> bool:
    return "get_context" in tools


def lists_for(tools: Collection[str], prompts: Collection[str] = ()) -> dict[str, Message]:
    """Returns the results of the requests that depend only on which tools are offered, keyed by method."""
    lists: dict[str, Message] = {
        "tools/list": {"tools": [LISTINGS[name] for name in tools]},
        # Clients ask for these whether or not a server has resources.
        "resources/templates/list": {"resourceTemplates": [_PAGE_TEMPLATE] if has_pages(tools) else []},
    }
    if prompts:
        listed = [{"name": x, "description": _PROMPTS[x][0], "arguments": _PROMPT_ARGUMENTS} for x in prompts]
        lists["prompts/list"] = {"prompts": listed}
    return lists
