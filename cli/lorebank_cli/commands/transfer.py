"""`export`, `import`, `backup` and `restore`."""

import os
import sys
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import click

from lorebank_cli.options import dry_run_flag, json_flag, with_settings, yes_flag
from lorebank_cli.output import confirm, print_json, say
from lorebank_cli.wiring import command_call
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError, StoreDamagedError
from lorebank_core.settings import Settings
from lorebank_core.text import count_of
from lorebank_core.values.call import Call

_STREAM = Path("-")
_PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
_COUNTED = ("project", "record", "revision", "snapshot")
_MAX_REMARKS = 30


@click.command()
@click.argument("file", type=_PATH)
@click.option("--markdown", is_flag=True, help="Write the three readable pages into the folder FILE instead.")
@json_flag
@with_settings("project")
def export(settings: Settings, file: Path, markdown: bool, as_json: bool) -> None:
    """Write every record with its history, and every conversation, to FILE as JSON Lines; - is stdout."""
    with command_call(settings) as (app, call):
        if markdown:
            _report_pages([str(path) for path in app.transfer.export_pages(call, file)], as_json)
        elif file == _STREAM:
            app.transfer.export(call, sys.stdout.buffer)
        else:
            _report_export(app.transfer.export(call, file), as_json)
        if not markdown:
            _note_what_is_private(app, call)


@click.command("import")
@click.argument("path", type=_PATH)
@dry_run_flag
@json_flag
@with_settings("project", "allow_secrets")
def import_(settings: Settings, path: Path, dry_run: bool, as_json: bool) -> None:
    """Add the records of an export, or of another product; - is stdin. Repeating it adds nothing twice."""
    source = sys.stdin.buffer if path == _STREAM else Path(os.path.expanduser(path))
    with command_call(settings) as (app, call):
        summary = app.transfer.import_(call, source, dry_run=dry_run)
    if as_json:
        print_json(summary)
        return
    nouns = (*_COUNTED, "conversation") if summary.conversations else _COUNTED
    counts = ", ".join(count_of(getattr(summary, f"{noun}s"), noun) for noun in nouns)
    say(f"{'Would add' if dry_run else 'Added'} {counts} from {summary.format}.")
    if summary.unchanged:
        say(f"Here already: {count_of(summary.unchanged, 'item')}.")
    remarks = [*summary.notes, *(f"Skipped {each}" for each in summary.skipped)]
    for remark in remarks[:_MAX_REMARKS]:
        say(remark)
    if len(remarks) > _MAX_REMARKS:
        say(f"And {len(remarks) - _MAX_REMARKS:,} more; --json lists them all.")


@click.command()
@click.argument("file", type=_PATH, required=False)
@json_flag
@with_settings()
def backup(settings: Settings, file: Path | None, as_json: bool) -> None:
    """Copy the whole store to one FILE, even while it is in use; - is stdout."""
    file = file or Path(f"lorebank-{datetime.now().astimezone():%Y%m%d-%H%M%S}.db")
    with command_call(settings) as (app, call):
        app.transfer.back_up(call, sys.stdout.buffer if file == _STREAM else file)
        conversations = app.transfer.count_conversations(call)
        _note_what_is_private(app, call)
    if file == _STREAM:
        return
    if as_json:
        print_json({"file": str(file.absolute()), "conversations": conversations})
    else:
        say(str(file.absolute()))


@click.command()
@click.argument("file", type=_PATH)
@yes_flag
@json_flag
@with_settings()
def restore(settings: Settings, file: Path, yes: bool, as_json: bool) -> None:
    """Replace the store's contents with a backup, even while it is in use; - is stdin."""
    if file == _STREAM and not yes:
        raise InvalidInputError("With the backup on stdin, nobody can be asked. Add --yes.")
    source = sys.stdin.buffer if file == _STREAM else file
    with ExitStack() as stack:
        try:
            app, call = stack.enter_context(command_call(settings))
            plan = app.transfer.plan_restore(call)
        except StoreDamagedError:
            stack.close()
            confirm(f"The database in {settings.data_dir} is damaged. Replace it with {file}?", yes)
            result = Lorebank.restore_damaged(settings, source)
            say("Restart the gateway and the clients that were open: they refuse the new file.", err=True)
        else:
            held = f"the {count_of(plan.active_records, 'record')} in {settings.store_label}"
            confirm(f"Replace {held}, and all history, with those of {file}?", yes or app.transfer.is_empty())
            result = app.transfer.restore(call, source, None if yes else plan)
    if result.added_tokens:
        added = ", ".join(result.added_tokens)
        say(f"The backup's tokens work here now: {added}. Revoke any that has been revoked since.", err=True)
    if result.unreachable_authors:
        say(result.unreachable_authors, err=True)
    if as_json:
        print_json({"previous": str(result.previous)})
    else:
        say(f"Restored. What the store held before is in {result.previous}.")


def _report_pages(paths: list[str], as_json: bool) -> None:
    if as_json:
        print_json({"files": paths})
    else:
        say("\n".join(paths) or "There are no records.")


def _note_what_is_private(app: Lorebank, call: Call) -> None:
    count = app.transfer.count_conversations(call)
    parts = [count_of(count, "conversation")] if count else []
    if app.transfer.has_private_records(call):
        parts.append("some records")
    if parts:
        say(f"It includes {' and '.join(parts)}, private to their authors. Keep it safe.", err=True)


def _report_export(counts: Counter[str], as_json: bool) -> None:
    if as_json:
        print_json({f"{noun}s": counts[noun] for noun in (*_COUNTED, "conversation")})
    else:
        say(f"Exported {', '.join(count_of(counts[noun], noun) for noun in _COUNTED)}.")
