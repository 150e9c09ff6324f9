"""`export`, `import`, `backup` and `restore`."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import click

from lorebank_cli.options import dry_run_flag, json_flag, with_settings, yes_flag
from lorebank_cli.output import confirm, print_json, say
from lorebank_cli.wiring import open_database, open_records, operator
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.text import count_of
from lorebank_core.tokens import Tokens
from lorebank_core.transfer import backup as backups
from lorebank_core.transfer.export import export_pages, export_to, write_export
from lorebank_core.transfer.formats import import_path

_STREAM = Path("-")
_PATH = click.Path(path_type=Path, allow_dash=True, readable=False)
_COUNTED = ("project", "record", "revision", "snapshot")
_MOST_REMARKS = 30


@click.command()
@click.argument("file", type=_PATH)
@click.option("--markdown", is_flag=True, help="Write the three readable pages into the folder FILE instead.")
@json_flag
@with_settings("project")
def export(settings: Settings, file: Path, markdown: bool, as_json: bool) -> None:
    """Write every record, with its history, to FILE as JSON Lines; - is stdout."""
    with open_records(settings) as store:
        if markdown:
            scope = store.scopes.of_call(operator(settings))
            scopes = [scope] if scope else store.scopes.visible(operator(settings))
            paths = [str(path) for path in export_pages(store, scopes, file, flat=bool(scope))]
            return (
                print_json({"files": paths}) if as_json else say("\n".join(paths) or "There are no records.")
            )
        if file == _STREAM:
            write_export(store.log.database, sys.stdout.buffer)
            return None
        return _report_export(export_to(store.log.database, file), as_json)


@click.command("import")
@click.argument("path", type=_PATH)
@dry_run_flag
@json_flag
@with_settings("project", "allow_secrets")
def import_(settings: Settings, path: Path, dry_run: bool, as_json: bool) -> None:
    """Add the records of an export, or of another product; - is stdin. Repeating it adds nothing twice."""
    with open_records(settings) as store, _as_file(Path(os.path.expanduser(path)), settings) as file:
        summary = import_path(store, operator(settings), file, dry_run=dry_run)
    if as_json:
        print_json(summary)
        return
    counts = ", ".join(count_of(getattr(summary, f"{noun}s"), noun) for noun in _COUNTED)
    say(f"{'Would add' if dry_run else 'Added'} {counts} from {summary.format}.")
    if summary.unchanged:
        say(f"Here already: {count_of(summary.unchanged, 'item')}.")
    remarks = [*summary.notes, *(f"Skipped {each}" for each in summary.skipped)]
    for remark in remarks[:_MOST_REMARKS]:
        say(remark)
    if len(remarks) > _MOST_REMARKS:
        say(f"And {len(remarks) - _MOST_REMARKS:,} more; --json lists them all.")


@click.command()
@click.argument("file", type=_PATH, required=False)
@json_flag
@with_settings()
def backup(settings: Settings, file: Path | None, as_json: bool) -> None:
    """Copy the whole store to one FILE, even while it is in use; - is stdout."""
    file = file or Path(f"lorebank-{datetime.now().astimezone():%Y%m%d-%H%M%S}.db")
    with open_database(settings) as database:
        if file == _STREAM:
            with tempfile.TemporaryDirectory(dir=settings.data_dir) as folder:
                backups.back_up(database, copy := Path(folder, "backup.db"))
                with copy.open("rb") as content:
                    return shutil.copyfileobj(content, sys.stdout.buffer)
        backups.back_up(database, file)
    return print_json({"file": str(file.absolute())}) if as_json else say(str(file.absolute()))


@click.command()
@click.argument("file", type=_PATH)
@yes_flag
@json_flag
@with_settings()
def restore(settings: Settings, file: Path, yes: bool, as_json: bool) -> None:
    """Replace the store's contents with a backup, even while it is in use; - is stdin."""
    if file == _STREAM and not yes:
        raise InvalidInputError("With the backup on stdin, nobody can be asked. Add --yes.")
    with open_records(settings) as store, _as_file(file, settings) as source:
        confirm(
            f"Replace every record in {settings.data_dir} with those of {file}?", yes or not store.log.head()
        )
        tokens = Tokens(store.log.database)
        known = {token.hash for token in tokens.listed(operator(settings))}
        previous = backups.restore(store.log.database, source)
        if added := [
            t.name for t in tokens.listed(operator(settings)) if t.hash not in known and t.state == "active"
        ]:
            say(
                f"The backup's tokens work here now: {', '.join(added)}. "
                "Revoke any that has been revoked since.",
                err=True,
            )
    if as_json:
        print_json({"previous": str(previous)})
    else:
        say(f"Restored. What the store held before is in {previous}.")


@contextmanager
def _as_file(path: Path, settings: Settings) -> Iterator[Path]:
    if path != _STREAM:
        yield path
        return
    with tempfile.TemporaryDirectory(dir=settings.data_dir) as folder:
        with (copy := Path(folder, "stdin")).open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield copy


def _report_export(counts: Counter[str], as_json: bool) -> None:
    if as_json:
        print_json({f"{noun}s": counts[noun] for noun in _COUNTED})
    else:
        say(f"Exported {', '.join(count_of(counts[noun], noun) for noun in _COUNTED)}.")
