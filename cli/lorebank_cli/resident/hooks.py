"""The resident's side of `quick_hook`: answering the later hooks of conversations whose first it has seen."""

import marshal
import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from lorebank_cli import quick_hook
from lorebank_cli.hooks.answers import Server, answer_to
from lorebank_cli.hooks.events import START, Event
from lorebank_cli.resident import wire
from lorebank_cli.resident.session import HungUp, Session
from lorebank_core.errors import LorebankError
from lorebank_core.system import local_socket
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.cancellation import cancelled_by, raise_if_cancelled
from lorebank_core.system.reading import digest_of
from lorebank_server.messages import Message

_KEPT_BYTES = 2 << 20
_MOST_EVENT_BYTES = 64 << 20


class QuickHooks:
    """Keeps each conversation's settings, as its client's server does."""

    def __init__(self, folder: Path) -> None:
        self._socket = folder / local_socket.SOCKET
        self._known: SizedCache[tuple[str, str, str], tuple[str, wire.Opening]] = SizedCache(_KEPT_BYTES)
        """Maps a hook's identity, folder and conversation to its client and its session's Opening."""
        self._links: set[Path] = set()

    def remember(self, opening: wire.Opening, hook: Message) -> None:
        key = (hook["identity"], hook["folder"], hook["conversation"])
        self._known.put(key, (hook["client"], opening), len(opening.settings))
        link = Path(hook["link"])
        with suppress(OSError):  # Its later hooks then take the long way.
            link.parent.mkdir(0o700, exist_ok=True)
            if quick_hook.is_private(str(link.parent)):
                link.unlink(missing_ok=True)
                link.symlink_to(self._socket)
                self._links.add(link)

    def withdraw(self) -> None:
        """Removes the links that lead nowhere: ours, and those of residents that were killed."""
        with suppress(OSError):  # A link that stays does no harm.
            for folder in {link.parent for link in self._links}:
                for link in folder.iterdir():
                    if not link.exists():
                        link.unlink(missing_ok=True)

    def answer(
        self,
        connection: socket.socket,
        open_session: Callable[[wire.Opening], AbstractContextManager[Session]],
    ) -> None:
        identity, folder, given = marshal.loads(local_socket.receive_first(connection, _MOST_EVENT_BYTES))
        event = Event.parse(given, folder)
        known = self._known.get((digest_of(identity), event.folder, event.conversation))
        # A start reads the settings anew, so it takes the long way.
        if event.moment == START or (event.may_get_answer() and not known):
            return
        if not (known and event.may_get_answer()):
            connection.sendall(quick_hook.ANSWERED)
            return
        (client, opening), message = known, None
        with ExitStack() as opened:
            with suppress(LorebankError):
                session = opened.enter_context(open_session(opening))
                server = Server(session, session.settings, event.folder)
                with cancelled_by(HungUp(connection)):
                    answer = answer_to(event, client, server)
                    raise_if_cancelled()  # What nobody has heard does not count as said.
                    message = answer() if answer else None
            text = f"{event.output(client, message)}\n" if message else ""
            connection.sendall(quick_hook.ANSWERED + os.fsencode(text))
            connection.shutdown(socket.SHUT_WR)  # The hook need not wait for the rest.
            if message:
                server.report(message)
