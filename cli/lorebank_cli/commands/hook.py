"""`hook`."""

import logging
import os
import sys
import threading
import time
from typing import TYPE_CHECKING

import click

from lorebank_cli.hooks.events import COMPACT, START, Event
from lorebank_cli.output import say
from lorebank_cli.quick_hook import SECONDS, QuickHook, given_seconds
from lorebank_core.errors import LorebankError

if TYPE_CHECKING:
    from lorebank_cli.hooks.answers import Answer, Server
    from lorebank_cli.hooks.messages import HookMessage

_START_SECONDS = 7
"""The time limit for a start or compaction hook. It is within what `configure` asks clients to allow."""


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def hook(quick: QuickHook | None, flags: tuple[str, ...]) -> None:
    """Answer a client's hook with what its agent should know, from its `lorebank` server or the one that
    FLAGS describe. For a client other than Claude Code, begin with --client NAME. Always succeeds."""
    rest = list(flags)
    client, rest = (rest[1], rest[2:]) if rest[:1] == ["--client"] and rest[1:] else ("claude-code", rest)
    if not _has_reader():
        logging.disable()
    run = _Run(client, rest, quick or QuickHook())
    # On a thread, so that nothing which hangs or fails there can hold up or fail the client.
    worker = threading.Thread(target=run.fetch, daemon=True)
    worker.start()
    run.has_event.wait(run.time_left())
    worker.join(run.time_left())
    if message := run.message():
        click.echo(run.event.output(client, message))
        if run.server and message.parts:
            reporter = threading.Thread(target=run.server.report, args=(message,), daemon=True)
            reporter.start()
            reporter.join(min(run.time_left(), SECONDS))


class _Run:
    def __init__(self, client: str, flags: list[str], quick: QuickHook) -> None:
        self.event = Event.parse(b"", "")
        self.has_event = threading.Event()
        self.server: Server | None = None
        self._client = client
        self._flags = flags
        self._quick = quick
        self._answer: Answer | None = None
        self._problem: str | None = "It did not answer."

    def fetch(self) -> None:
        try:
            rest = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
            self.event = Event.parse(self._quick.event + rest, os.getcwd())
        finally:
            self.has_event.set()
        try:
            if self.event.may_get_answer():
                self._ask()
            self._problem = None
        except LorebankError as error:
            self._problem = str(error)

    def _ask(self) -> None:
        from lorebank_cli.hooks.answers import answer_to
        from lorebank_cli.hooks.server import open_short_way, server_for
        from lorebank_cli.setup.plugin import should_stand_aside

        is_plugin, event, seconds = self._flags == ["--plugin"], self.event, self._seconds()
        if is_plugin and should_stand_aside():
            return
        flags = [] if is_plugin else self._flags
        self.server = server = server_for(
            self._client, flags, event.folder, seconds / 2 if event.moment == START else seconds
        )
        self._answer = answer_to(event, self._client, server, seconds)
        if not set(event.kinds).isdisjoint(server.settings.hooks):
            open_short_way(server, self._client, event, self._quick)

    def time_left(self) -> float:
        return max(self._quick.started + self._seconds() - time.monotonic(), 0)

    def message(self) -> "HookMessage | None":
        if not (problem := self._problem):
            return self._answer() if self._answer else None
        if _has_reader():
            say(problem, err=True)
        if self.event.moment != START:
            return None
        from lorebank_cli.hooks.messages import HookMessage

        return HookMessage(
            "start", f"Lorebank's context could not be loaded; try get_context later. {problem}", {}
        )

    def _seconds(self) -> int:
        if (given := given_seconds()) is not None:
            return given
        return _START_SECONDS if self.event.moment in (START, COMPACT) else SECONDS


def _has_reader() -> bool:
    """Whether a person reads stderr. Clients take what is there for an error, or for the answer."""
    return sys.stderr.isatty()
