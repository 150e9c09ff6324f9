"""`export`, `import`, `backup` and `restore`."""

import os
import sys
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

import click

from lorebank_cli.options import given_flags, with_store
from lorebank_cli.output import confirm, print_json, say
from lorebank_cli.usage import dry_run_flag, json_flag, refuse_given, yes_flag
from lorebank_cli.wiring import command_call
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError, StoreDamagedError
from lorebank_core.settings import Settings, flag_of
from lorebank_core.text import count_of
from lorebank_core.values.call import Call
from lorebank_core.values.transfer import ExportChoice, ExportSummary, ImportSummary

_STREAM = Path("-")
_PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
_COUNTED = ("project", "record", "revision", "snapshot")
_MAX_REMARKS = 30
_OWN_RECORD = "private or unassigned record"


@click.command()
@click.argument("file", type=_PATH)
@click.option(
    "--private",
    is_flag=True,
    help="Also every author's private and unassigned records, and their conversations.",
)
@click.option("--as", "own_name", metavar="NAME", help="Give what you wrote this author: your token's name.")
@click.option("--markdown", is_flag=True, help="Write the three readable pages into the folder FILE instead.")
@json_flag
@with_store("project", "allow_secrets")
def export(
    settings: Settings, file: Path, private: bool, own_name: str | None, markdown: bool, as_json: bool
) -> None:
    """Write the shared records of --project or of all, with history, to FILE as JSON Lines; - is stdout."""
    if file == _STREAM:
        refuse_given(["markdown", "as_json"], "when stdout is the export")
    if markdown:
        refuse_given(["private", "own_name"], "with --markdown")
    else:
        refuse_given(["allow_secrets"], "without --markdown: an export has every record whole")
    with command_call(settings) as (app, call):
        if markdown:
            _report_pages([str(path) for path in app.transfer.export_pages(call, file)], as_json)
            if left_out := app.transfer.count_left_out(call):
                say(f"Left out {count_of(left_out, _OWN_RECORD)}.", err=True)
            return
        target = sys.stdout.buffer if file == _STREAM else file
        summary = app.transfer.export(call, target, ExportChoice(private, own_name))
    if as_json:
        print_json(summary)
    else:
        only = f", of {call.project_name} only" if call.project_name and call.scope else ""
        say(f"Exported {_counts(summary)}{only}.", err=file == _STREAM)
    if lacking := _own_things(summary.left_out_records, summary.left_out_conversations):
        say(f"Left out {lacking}. --private includes them.", err=True)
    if included := _own_things(summary.private_records, summary.conversations):
        say(f"It includes {included}, private to their authors. Keep it safe.", err=True)


@click.command("import")
@click.argument("path", type=_PATH)
@dry_run_flag
@json_flag
@with_store("project", "author", "allow_secrets")
def import_(settings: Settings, path: Path, dry_run: bool, as_json: bool) -> None:
    """Add the records of an export, or of another product; - is stdin. Repeating it adds nothing twice."""
    source = sys.stdin.buffer if path == _STREAM else Path(os.path.expanduser(path))
    given = given_flags(click.get_current_context())
    foreign_flags = [flag_of(name) for name in ("project", "author") if name in given]
    with command_call(settings) as (app, call):
        summary = app.transfer.import_(call, source, dry_run=dry_run, foreign_flags=foreign_flags)
    if summary.unreachable_authors:
        say(summary.unreachable_authors, err=True)
    if as_json:
        print_json(summary)
        return
    say(f"{'Would add' if dry_run else 'Added'} {_counts(summary)} from {summary.format}.")
    if summary.unchanged:
        say(f"Here already: {count_of(summary.unchanged, 'item')}.")
    _report_changed_ids("record", summary.changed_ids)
    _report_changed_ids("snapshot", summary.changed_snapshot_ids)
    remarks = [*summary.notes, *(f"Skipped {each}" for each in summary.skipped)]
    for remark in remarks[:_MAX_REMARKS]:
        say(remark)
    if len(remarks) > _MAX_REMARKS:
        say(f"And {len(remarks) - _MAX_REMARKS:,} more; --json lists them all.")


@click.command()
@click.argument("file", type=_PATH, required=False)
@json_flag
@with_store()
def backup(settings: Settings, file: Path | None, as_json: bool) -> None:
    """Copy the whole store, even while it is in use, to FILE or into the data folder; - is stdout."""
    if file == _STREAM:
        refuse_given(["as_json"], "when stdout is the backup")
    with command_call(settings) as (app, call):
        file = file or _new_backup(settings)
        app.transfer.back_up(call, sys.stdout.buffer if file == _STREAM else file)
        conversations = _note_what_is_private(app, call)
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
@with_store("author")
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


def _note_what_is_private(app: Lorebank, call: Call) -> int:
    """Returns the number of conversations."""
    count = app.transfer.count_conversations(call)
    parts = [count_of(count, "conversation")] if count else []
    if app.transfer.has_private_records(call):
        parts.append("some records")
    if parts:
        say(f"It includes {' and '.join(parts)}, private to their authors. Keep it safe.", err=True)
    return count


def _new_backup(settings: Settings) -> Path:
    folder = settings.data_dir / "backups"
    with suppress(OSError):  # Writing the backup says what is wrong.
        folder.mkdir(mode=0o700)
    return folder / f"lorebank-{datetime.now().astimezone():%Y%m%d-%H%M%S}.db"


def _counts(summary: ExportSummary | ImportSummary) -> str:
    counts = {noun: getattr(summary, f"{noun}s") for noun in (*_COUNTED, "dismissal", "conversation")}
    return ", ".join(count_of(count, noun) for noun, count in counts.items() if count or noun in _COUNTED)


def _own_things(records: int, conversations: int) -> str:
    counts = {_OWN_RECORD: records, "conversation": conversations}
    return " and ".join(count_of(count, noun) for noun, count in counts.items() if count)


def _report_changed_ids(noun: str, changed: dict[int, int]) -> None:
    if changed:
        pairs = ", ".join(f"{old} becomes {new}" for old, new in sorted(changed.items())[:_MAX_REMARKS])
        more = f", and {len(changed) - _MAX_REMARKS:,} more" if len(changed) > _MAX_REMARKS else ""
        say(f"These {noun} ids were taken here: {pairs}{more}.{' --json lists them all.' if more else ''}")
