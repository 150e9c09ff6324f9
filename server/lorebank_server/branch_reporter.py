"""Telling a gateway what has become of this machine's branches and published notes, which it cannot see."""

import logging
import threading
from pathlib import Path
from typing import TypeVar

import msgspec

from lorebank_core.errors import LorebankError
from lorebank_core.git.checkout import Checkout, checkout_at
from lorebank_core.git.program import GitError
from lorebank_core.values.branches import BRANCHES_TOOL, BranchQuestion
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.publishing import NOTES_TOOL, Published
from lorebank_server.messages import Request
from lorebank_server.rpc_client import Transport, call_once, with_folder

log = logging.getLogger(__name__)
T = TypeVar("T")

_NOTES_AT_ONCE = 20


class BranchReporter:
    """The gateway names the branches that its records await, so it hears of no others."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._stamps: dict[Path, object] = {}
        self._compared: dict[Path, object] = {}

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
            questions = self._send(BRANCHES_TOOL, folder, [], list[BranchQuestion])
            notes = self._send(NOTES_TOOL, folder, [], list[Published])
            if questions or notes:
                from lorebank_core.git.branches import Branches  # Most starts never need these.
                from lorebank_core.git.trunk_notes import news_of

                branches = Branches(checkout)
                if answers := [(each, branches.answer(each)) for each in questions]:
                    self._send(BRANCHES_TOOL, folder, answers, list[BranchQuestion])
                if self._compared.get(checkout.root) != (branches.trunks, notes):
                    news = news_of(checkout, branches.trunks, notes)
                    for at in range(0, len(news), _NOTES_AT_ONCE):
                        self._send(NOTES_TOOL, folder, news[at : at + _NOTES_AT_ONCE], list[Published])
                    self._compared[checkout.root] = (branches.trunks, notes)
        except (LorebankError, GitError, msgspec.DecodeError) as error:
            self._stamps.pop(checkout.root, None)
            log.debug("The branches were not reported: %s", error)

    def _send(self, tool: str, folder: ClientFolder, report: object, answer: type[list[T]]) -> list[T]:
        params = {"name": tool, "arguments": {"report": msgspec.json.encode(report).decode()}}
        result = call_once(self._transport, Request("tools/call", with_folder(params, folder), "bridge"))
        # A token that may only read is refused, and has written nothing to ask about.
        return [] if result.get("isError") else msgspec.json.decode(result["content"][0]["text"], type=answer)
