"""`hook`."""

import json
import logging
import os
import sys
import threading
import time
from typing import TYPE_CHECKING

import click

from lorebank_cli.hooks.events import COMPACT, START, Event
from lorebank_cli.output import say
from lorebank_core.errors import LorebankError

if TYPE_CHECKING:
    from lorebank_cli.hooks.answers import Answer

_START_SECONDS = 7
"""Within the time that `configure` asks clients to allow."""
_OTHER_SECONDS = 1
_OTHER_EVENTS = ("compact", "end", "pre-compact", "session-end")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def hook(flags: tuple[str, ...]) -> None:
    """Answer a client's hook with what its agent should know, from its `lorebank` server or the one that
    FLAGS describe. For a client other than Claude Code, begin with --client NAME. Always succeeds."""
    if flags[:1] and flags[0] in _OTHER_EVENTS:
        return
    rest = list(flags[1:] if flags[:1] in (("start",), ("session-start",)) else flags)
    client, rest = (rest[1], rest[2:]) if rest[:1] == ["--client"] and rest[1:] else ("claude-code", rest)
    if not _has_reader():
        logging.disable()
    run = _Run(client, rest)
    # On a thread, so that nothing which hangs or fails there can hold up or fail the client.
    worker = threading.Thread(target=run.fetch, daemon=True)
    worker.start()
    run.has_event.wait(run.time_left())
    worker.join(run.time_left())
    if text := run.text():
        click.echo(run.event.output(client, text))


class _Run:
    def __init__(self, client: str, flags: list[str]) -> None:
        self.event = Event.of({})
        self.has_event = threading.Event()
        self._client = client
        self._flags = flags
        self._started = time.monotonic() - time.process_time()
        self._answer: Answer | None = None
        self._problem: str | None = "It did not answer."

    def fetch(self) -> None:
        try:
            self.event = Event.of(_input())
        finally:
            self.has_event.set()
        try:
            if self.event.kind:
                from lorebank_cli.hooks.answers import answer_to

                self._answer = answer_to(self.event, self._client, self._flags, self._seconds())
            self._problem = None
        except LorebankError as error:
            self._problem = str(error)

    def time_left(self) -> float:
        return max(self._started + self._seconds() - time.monotonic(), 0)

    def text(self) -> str | None:
        if not (problem := self._problem):
            return self._answer() if self._answer else None
        if _has_reader():
            say(problem, err=True)
        return (
            f"Lorebank's context could not be loaded; try get_context later. {problem}"
            if self.event.kind == START
            else None
        )

    def _seconds(self) -> int:
        given = os.environ.get("LOREBANK_HOOK_SECONDS", "")
        if given.isdecimal() and len(given) < 5:
            return int(given)
        return _START_SECONDS if self.event.kind in (START, COMPACT) else _OTHER_SECONDS


def _has_reader() -> bool:
    """Whether a person reads stderr. Clients take what is there for an error, or for the answer."""
    return sys.stderr.isatty()


def _input() -> dict[str, object]:
    try:
        event = {} if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}
