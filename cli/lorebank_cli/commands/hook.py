"""`hook`."""

import json
import os
import sys
import threading

import click

from lorebank_cli.output import say
from lorebank_core.errors import LorebankError

_DEADLINE_SECONDS = 7
"""Within the time that `configure` asks Claude Code to allow."""
_OTHER_EVENTS = ("compact", "end", "pre-compact", "session-end")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def hook(flags: tuple[str, ...]) -> None:
    """Print the project's context for Claude Code, from its `lorebank` server or the one that FLAGS describe.
    Always succeeds."""
    if flags[:1] and flags[0] in _OTHER_EVENTS:
        return
    given = os.environ.get("LOREBANK_HOOK_SECONDS", "")
    seconds = int(given) if given.isdecimal() and len(given) < 5 else _DEADLINE_SECONDS
    context: list[str | None] = []
    # On a thread, so that nothing which hangs or fails there can hold up or fail the client.
    worker = threading.Thread(target=lambda: context.append(_context(flags, seconds)), daemon=True)
    worker.start()
    worker.join(seconds)
    text = context[0] if context else _absence("It did not answer.")
    if text:
        click.echo(
            json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
        )


def _context(flags: tuple[str, ...], seconds: float) -> str | None:
    event = _event()
    if event.get("hook_event_name", "SessionStart") != "SessionStart":
        return None
    from lorebank_cli.session_start import context_for

    try:
        own_flags = list(flags[1:] if flags[:1] in (("start",), ("session-start",)) else flags)
        return context_for(str(event.get("cwd") or os.getcwd()), own_flags, seconds / 2)
    except LorebankError as error:
        return _absence(str(error))


def _event() -> dict[str, object]:
    try:
        event = {} if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _absence(reason: str) -> str:
    say(reason, err=True)
    return f"Lorebank's context could not be loaded; try get_context later. {reason}"
