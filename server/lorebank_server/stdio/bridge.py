"""The relay in front of a gateway, for clients that cannot reach one themselves."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace

from lorebank_core.errors import InvalidInputError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.settings import Settings, secret_of
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.times import time_bound
from lorebank_server.branch_reporter import BranchReporter
from lorebank_server.gateway_address import endpoint, is_local
from lorebank_server.http_client import HttpTransport
from lorebank_server.messages import Cancellation, Message, Request, RpcError, object_at
from lorebank_server.offer import LISTINGS
from lorebank_server.stdio.folders import FolderFinder
from lorebank_server.stdio.relay import Relay

log = logging.getLogger(__name__)

_LISTING_SECONDS = 2.0
_REPORTING_SECONDS = 3.0
_ANSWER_SECONDS = 55


class Bridge(Relay):
    """A Relay to a gateway, which has its own tools and sees neither the client's folder nor its clock."""

    def __init__(self, settings: Settings) -> None:
        url, token = endpoint(settings, settings.url or ""), secret_of(settings.token)
        if token and url.startswith("http:") and not is_local(url):
            log.warning("The token travels unencrypted; use https")
        transport = HttpTransport(url, token, settings.ca_file, _ANSWER_SECONDS)
        super().__init__(settings.model_copy(update={"debug": False}), transport, FolderFinder())
        self.methods.add("tools/list")
        self._branches = None if settings.read_only else BranchReporter(transport)
        if settings.conversations and not settings.read_only:
            threading.Thread(target=_send_conversations, args=(settings, transport), daemon=True).start()

    def answer(self, request: Request) -> Message:
        request = replace(request, client=request.client or "bridge")
        return self._tool_list(request) if request.method == "tools/list" else super().answer(request)

    def _tool_list(self, request: Request) -> Message:
        too_late = Cancellation()
        timer = threading.Timer(_LISTING_SECONDS, too_late.set)
        timer.start()
        try:
            tools = super().answer(replace(request, cancellation=too_late))["tools"]
        except RpcError as error:
            log.warning("%s", f"{self._transport.label} does not answer yet." if too_late.is_set() else error)
            # Desktop clients ask only once, so a gateway that is away must not leave them without tools.
            return self.lists["tools/list"]
        finally:
            timer.cancel()
        return {"tools": [*tools, *(LISTINGS[name] for name in self._monitors)]}

    def _call_params(self, params: Message, folder: ClientFolder | None) -> Message:
        if folder and not folder.root:
            folder = describe_folder(folder.path)
        if folder and self._branches:
            self._branches.report(folder, _REPORTING_SECONDS)
        return super()._call_params(
            params | {"arguments": _with_local_days(object_at(params, "arguments"))}, folder
        )


def _with_local_days(arguments: Message) -> Message:
    """Turns a filter's dates into times, for the gateway does not know the user's time zone."""
    bounds = {}
    for name in ("since", "until"):
        if isinstance(text := arguments.get(name), str):
            with suppress(InvalidInputError):  # The gateway says so.
                bounds[name] = time_bound(text, is_end=name == "until")
    return arguments | bounds


def _send_conversations(settings: Settings, transport: HttpTransport) -> None:
    from lorebank_server.conversation_sender import keep_sending  # Not while the client waits for the tools.

    keep_sending(settings, transport)
