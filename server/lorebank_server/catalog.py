"""Answering a caller's requests, whatever the transport. Every call passes through here."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from lorebank_core.errors import LorebankError, RefusedError, UnavailableError
from lorebank_core.replies.budget import Budget
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.text import without_invisible
from lorebank_core.values.call import Pending
from lorebank_core.values.caller import Caller
from lorebank_core.values.hooks import START_TOOL
from lorebank_server.messages import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    Message,
    Request,
    RpcError,
    object_at,
    tool_result,
)
from lorebank_server.offer import prompts_for
from lorebank_server.prompts import prompt
from lorebank_server.resources import list_pages, read_page
from lorebank_server.tools.capping import capped
from lorebank_server.tools.tool import Invocation, Reply, Tool

if TYPE_CHECKING:  # The monitors run in a process that has no store.
    from lorebank_core.app.facade import Lorebank

log = logging.getLogger(__name__)

_READING_WHOLE_FILES = ("get_memory_file", "loadMemoryBank")

_USUAL_CAP = 10_000
"""The default cap on a reply, in tokens. Above it, clients begin to warn of a reply, cut it or refuse it."""


@dataclass(frozen=True)
class ToolCatalog:
    """The tools that one client may call, and what they run against."""

    tools: dict[str, Tool]
    open_app: Callable[[], "Lorebank"]
    withheld: frozenset[str] = frozenset()
    """The writers that a caller who may only read is not offered."""
    unsent_notices: list[str] = field(default_factory=list)
    """Notices for the user who started the client. They go out with the next reply that has room."""

    unlisted: dict[str, Tool] = field(default_factory=dict)

    @property
    def listed(self) -> list[str]:
        return [name for name, tool in self.tools.items() if tool.is_listed]

    def answer(self, caller: Caller, request: Request) -> Message:
        """The result of a call, a prompt or a request about resources. Raises RpcError."""
        # The hook's connection is not its client's, so what that is offered is unknown.
        if request.params.get("name") != START_TOOL:
            caller = replace(caller, tools=frozenset(self.listed))
        if request.method == "tools/call":
            return self._call(caller, request)
        try:
            if request.method == "prompts/get":
                return prompt(self.open_app, caller, prompts_for(self.tools), request.params)
            if request.method == "resources/list":
                return list_pages(self.open_app(), caller)
            return read_page(self.open_app(), caller, request.params["uri"])
        except LorebankError as error:
            code = INTERNAL_ERROR if isinstance(error, UnavailableError) else INVALID_PARAMS
            raise RpcError(code, str(error)) from error

    def _call(self, caller: Caller, request: Request) -> Message:
        """Runs a tool. Every failure of one that there is becomes a result with `isError`."""
        name = request.params["name"]
        if name not in {*self.tools, *self.withheld, *self.unlisted}:
            known = ", ".join(self.listed)
            raise RpcError(INVALID_PARAMS, f"There is no tool {name[:60]!r}. The tools are: {known}.")
        try:
            tool, given = self._tool(name), object_at(request.params, "arguments")
            if tool.is_original:
                caller = replace(caller, uses_original=True)
            elif name in self.tools and tool.arguments.tokens_asked(given) < _USUAL_CAP:
                caller = replace(caller, max_reply_tokens=caller.max_reply_tokens or _USUAL_CAP)
            reply = tool.run(Invocation(caller, self.open_app, request.report_progress), given)
        except LorebankError as error:
            cap = Budget.cap_of(caller)
            message = without_invisible(f"Error: {error}")
            return tool_result(excerpt(message, None, cap.size) if cap else message, is_error=True)
        except Exception as error:  # A fault of ours: the client is told so, and the log has the details.
            log.exception("%s failed", name)
            return tool_result(
                f"Error: {name} failed unexpectedly ({type(error).__name__}). See the server's log.",
                is_error=True,
            )
        pending = sorted({each.code for each in reply.notices if isinstance(each, Pending)})
        if name not in self.tools:  # It is for a program, which has no cap and reads no notices.
            return tool_result(reply.text, pending=pending)
        # JSON has them as escapes already, and so stays exact.
        is_exact = tool.is_original and name in _READING_WHOLE_FILES
        text = reply.text if is_exact else without_invisible(reply.text)
        reply = Reply(text, list(map(without_invisible, reply.notices)))
        if self.unsent_notices and Budget.of(caller).without(reply.notices + self.unsent_notices).holds(
            reply.text
        ):
            reply = Reply(reply.text, reply.notices + self.unsent_notices)
            self.unsent_notices.clear()
        elif cap := Budget.cap_of(caller):
            reply = capped(reply, cap)
        return tool_result(reply.text, reply.notices, is_structured=tool.is_structured, pending=pending)

    def _tool(self, name: str) -> Tool:
        unlisted = self.unlisted.get(name)
        if name in self.withheld or (unlisted and self.withheld and not unlisted.effect.only_reads):
            raise RefusedError(f"{name} writes, and this connection may only read. It needs the write role.")
        return unlisted or self.tools[name]
