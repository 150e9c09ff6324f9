"""Passing a client's requests on to the process that has the store."""

from dataclasses import replace

from lorebank_core.errors import LorebankError
from lorebank_core.settings import Settings
from lorebank_core.values.client_folder import ClientFolder
from lorebank_server import offer
from lorebank_server.messages import INTERNAL_ERROR, Message, Request, RpcError, tool_result
from lorebank_server.rpc_client import Transport, call_patiently, with_folder
from lorebank_server.stdio.folders import FolderFinder

_NOT_PASSED_ON = ("_meta", "inputResponses", "requestState")


class Relay:
    """Passes requests on to a server. Each stands alone, so a restarted server needs no new handshake.

    The monitors run here, since they act on the client's own machine and with its own rights.
    """

    def __init__(self, settings: Settings, transport: Transport, folders: FolderFinder) -> None:
        self._settings = settings
        self._transport = transport
        self.folders = folders
        self._monitors = offer.monitor_names(settings.toolsets, read_only=settings.read_only)
        self.tools = offer.tool_names(settings.toolsets, read_only=settings.read_only, debug=settings.debug)
        self.tools += self._monitors
        answered = offer.tool_names(offer.answering(settings.toolsets), read_only=settings.read_only)
        self.prompts = offer.prompts_for(answered)
        self.lists = offer.lists_for(self.tools, self.prompts)
        self.methods = {"tools/call"}
        """The JSON-RPC methods that `answer` handles."""
        if self.prompts:
            self.methods.add("prompts/get")
        if offer.has_pages(self.tools):
            self.methods |= {"resources/list", "resources/read"}

    def should_ask_for_roots(self, request: Request) -> bool:
        return request.params["name"] not in self._monitors and self.folders.should_ask(request)

    def answer(self, request: Request) -> Message:
        """Returns a request's result, from a local monitor or from the server. Raises RpcError."""
        is_call = request.method == "tools/call"
        if is_call and request.params["name"] in self._monitors:
            from lorebank_server.monitors.toolset import run_monitor

            return run_monitor(self._settings, request)
        params = {name: value for name, value in request.params.items() if name not in _NOT_PASSED_ON}
        try:
            if is_call or request.method == "prompts/get":
                params = self._call_params(params, self.folders.folder(request))
            may_repeat = not is_call or offer.only_reads(params["name"])
            return call_patiently(self._transport, replace(request, params=params), may_repeat=may_repeat)
        except RpcError:
            raise
        except LorebankError as error:
            if is_call:
                return tool_result(f"Error: {error}", is_error=True)
            raise RpcError(INTERNAL_ERROR, str(error)) from error

    def _call_params(self, params: Message, folder: ClientFolder | None) -> Message:
        return with_folder(params, folder)
