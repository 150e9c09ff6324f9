"""Telling a gateway what has become of this machine's branches, which it cannot see itself."""

import logging
import threading
from pathlib import Path

import msgspec

from lorebank_core.errors import LorebankError
from lorebank_core.git.checkout import Checkout, checkout_at
from lorebank_core.git.program import GitError
from lorebank_core.values.branches import BRANCHES_TOOL, BranchQuestion, BranchReport
from lorebank_core.values.client_folder import ClientFolder
from lorebank_server.messages import Request
from lorebank_server.rpc_client import Transport, call_once, with_folder

log = logging.getLogger(__name__)


class BranchReporter:
    """The gateway names the branches that its records await, so it hears of no others."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._stamps: dict[Path, object] = {}

    def report(self, folder: ClientFolder, seconds: float) -> None:
        """Reports if the branches may have changed. It waits for that no longer than `seconds`."""
        checkout = checkout_at(Path(folder.root)) if folder.root else None
        if checkout and (stamp := checkout.branches_stamp()) != self._stamps.get(checkout.root):
            self._stamps[checkout.root] = stamp
            reporting = threading.Thread(target=self._report, args=(folder, checkout), daemon=True)
            reporting.start()
            reporting.join(seconds)

    def _report(self, folder: ClientFolder, checkout: Checkout) -> None:
        try:
            if questions := self._send(folder, []):
                from lorebank_core.git.branches import Branches  # Most starts never need it.

                branches = Branches(checkout)
                self._send(folder, [(each, branches.answer(each)) for each in questions])
        except (LorebankError, GitError, msgspec.DecodeError) as error:
            self._stamps.pop(checkout.root, None)
            log.debug("The branches were not reported: %s", error)

    def _send(self, folder: ClientFolder, report: BranchReport) -> list[BranchQuestion]:
        params = {"name": BRANCHES_TOOL, "arguments": {"report": msgspec.json.encode(report).decode()}}
        result = call_once(self._transport, Request("tools/call", with_folder(params, folder), "bridge"))
        # A token that may only read is refused, and has written nothing to ask about.
        return (
            []
            if result.get("isError")
            else msgspec.json.decode(result["content"][0]["text"], type=list[BranchQuestion])
        )
