"""`index` and `status`."""

import sys
import threading

import click

from lorebank_cli.flag_groups import (
    ENGINE,
    INDEX,
    MODEL,
    SOURCES,
    WATCHING,
)
from lorebank_cli.options import with_store
from lorebank_cli.output import print_json, print_table, say
from lorebank_cli.progress_bar import indexing_progress
from lorebank_cli.signals import end_on_sigterm
from lorebank_cli.usage import directory_argument, json_flag, refuse_given
from lorebank_cli.wiring import command_call
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.text import count_of
from lorebank_core.values.hooks import Deliveries
from lorebank_core.values.mode import Mode
from lorebank_core.values.status import ConversationStatus, SourceStatus, Status
from lorebank_core.values.times import age_of

_MOST_UNREAD_TRANSCRIPTS = 10


@click.command()
@directory_argument
@click.option("--force", is_flag=True, help="Embed every file again.")
@json_flag
@with_store(*SOURCES, *WATCHING, *INDEX, *MODEL, "author", "allow_secrets")
def index(settings: Settings, force: bool, as_json: bool) -> None:
    """Bring the index up to date with the files and the records."""
    end_on_sigterm()
    watch = settings.watch and "watch" in settings.model_fields_set
    if not watch:
        refuse_given(["poll", "rescan_seconds"], "without --watch")
    with command_call(settings.model_copy(update={"watch": watch}), Mode.INDEX, force=force) as (app, call):
        if not app.indexing.has_anything_to_index(call):
            raise InvalidInputError(
                "There is nothing to index here. Give a DIR that holds notes, such as markdown files."
            )
        with indexing_progress() as on_progress:
            app.indexing.catch_up(call, on_progress)
        result = app.health.status(call)
        _print_status(result, as_json)
        if watch:
            say("Watching for changes; press Ctrl+C to stop.", err=True)
            threading.Event().wait()
    if any(source.problem for source in result.sources):
        sys.exit(1)


@click.command()
@directory_argument
@json_flag
@with_store(*SOURCES, *ENGINE, "author")
def status(settings: Settings, as_json: bool) -> None:
    """Show what is indexed, pending and failed."""
    with command_call(settings, Mode.INSPECT) as (app, call):
        result = app.health.status_after_scan(call)
    _print_status(result, as_json)
    if result.problems:
        sys.exit(1)


def _print_status(result: Status, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    if result.sources:
        rows = [(each.project or "-", each.files, _state_of(each), each.path) for each in result.sources]
        print_table(("Project", "Files", "State", "Folder"), rows)
        say()
    files, chunks = count_of(result.files, "file"), count_of(result.chunks, "chunk")
    say(f"{result.indexed_files:,} of {files} indexed, in {chunks}.")
    waiting = f", {result.pending_records:,} of them pending" if result.pending_records else ""
    say(f"{count_of(result.records, 'record')}{waiting}.")
    for source in result.sources:
        if source.commits or source.pending_commits:
            waiting = f", and {source.pending_commits:,} pending" if source.pending_commits else ""
            say(f"{count_of(source.commits, 'commit')} of {source.path}{waiting}.")
    for mirror in result.mirrors:
        if mirror.current_at and not mirror.problem:
            say(f"{mirror.path} mirrors {mirror.remote}, as of {age_of(mirror.current_at)}.")
    _print_conversations(result.conversations)
    _print_deliveries(result.hooks)
    say(f"Model: {result.model}. Database: {result.database}", dim=True)
    for label, remarks in (("Failed", result.failures), ("Warning", result.warnings)):
        for remark in remarks:
            say(f"{label}: {remark.path}: {remark.reason}")
    for source in result.sources:
        for limit in source.git_limits:
            say(f"Git: {source.path}: {limit}")
    if result.polling:
        say(f"Warning: {result.polling}")
    for each in result.skipped:
        say(f"Not indexed: {each.path}: {each.reason}. {each.remedy}")
    for part, problem in result.problems.items():
        say(f"Down ({part}): {problem}")


def _print_conversations(status: ConversationStatus) -> None:
    if status.count or status.unreadable_records or status.in_other_folders:
        parts = [
            count_of(status.count, "conversation")
            + (f", {status.pending:,} of them pending" if status.pending else "")
        ]
        if status.unreadable_records:
            parts.append(f"{count_of(status.unreadable_records, 'record')} skipped as damaged or unknown")
        if status.in_other_folders:
            parts.append(
                f"{count_of(status.in_other_folders, 'transcript')} left unread, from folders that are "
                "not served"
            )
        say(f"{'; '.join(parts)}.")
    for each in status.unread[:_MOST_UNREAD_TRANSCRIPTS]:
        say(f"Not read: {each.path}: {each.reason}.")
    if (more := len(status.unread) - _MOST_UNREAD_TRANSCRIPTS) > 0:
        say(f"And {more:,} more, which `lorebank status --json` names.")
    for warning in status.warnings:
        say(f"Warning: {warning}")


def _print_deliveries(hooks: Deliveries) -> None:
    if hooks.items:
        told = f"{count_of(hooks.times, 'thing')} in the last {hooks.days} days"
        say(f"Hooks have told your agents {told}, for about {hooks.tokens:,} tokens. These cost the most:\n")
        rows = [
            (
                each.hook,
                each.times,
                each.tokens,
                each.project,
                f"{each.source or 'The briefing'} {each.title}",
            )
            for each in hooks.items
        ]
        print_table(("Hook", "Times", "Tokens", "Project", "What"), rows)
        say()


def _state_of(source: SourceStatus) -> str:
    if source.problem:
        return source.problem
    if source.pending:
        return f"{source.pending} pending"
    return "current" if source.scanned else "unknown"
