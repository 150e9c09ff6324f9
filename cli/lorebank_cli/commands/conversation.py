"""`conversation`."""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import click
import msgspec

from lorebank_cli.flag_groups import (
    INDEX,
    STORE,
)
from lorebank_cli.options import with_store, with_tools
from lorebank_cli.output import confirm, print_json, print_table, say
from lorebank_cli.setup.connections import Address
from lorebank_cli.usage import json_flag, refuse_given, yes_flag
from lorebank_cli.wiring import open_app
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.text import count_of, one_line
from lorebank_core.values.conversations import ImportedConversations, StoredConversation
from lorebank_core.values.scopes import project_scope
from lorebank_core.values.times import day_of
from lorebank_core.workspace.authors import operator

_MAX_PREVIEWED = 20
_SENDING_SECONDS = 60


@click.group()
def conversation() -> None:
    """Import, list, show and forget your past conversations with agents."""


@conversation.command("import")
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@json_flag
@with_tools(*STORE, "host_root")
def import_(settings: Settings, path: Path, as_json: bool) -> None:
    """Add the transcripts in a file, folder or archive: to --project, or else to their folders' projects."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    if settings.url:
        summary = _send(settings, settings.url, path)
    else:
        with open_app(settings) as app:
            call = app.resolve(operator(settings), settings.project)
            summary = app.conversations.import_(call, path)
        for notice in call.notices:
            say(notice, err=True)
    if as_json:
        print_json(summary)
    else:
        _report(summary)
    if not (summary.conversations or summary.forgotten):
        sys.exit(1)


@conversation.command("list")
@click.option(
    "--limit", type=click.IntRange(1, 1_000_000), default=50, help="How many, the latest first. Default: 50."
)
@json_flag
@with_store("project", "author")
def list_(settings: Settings, limit: int, as_json: bool) -> None:
    """List the conversations."""
    with open_app(settings) as app:
        call = app.resolve(operator(settings), settings.project).widened()
        items = [_as_item(app, each) for each in app.conversations.latest(call, limit)]
        total = app.conversations.status(call).count
    if as_json:
        print_json({"conversations": items})
    elif items:
        columns = ("id", "ended", "client", "project", "branch", "exchanges", "title")
        rows = (
            [
                one_line(str(item[name]), 200 if name == "id" else 60)[: 10 if name == "ended" else None]
                for name in columns
            ]
            for item in items
        )
        print_table([name.capitalize() for name in columns], rows)
        if len(items) == limit < total:
            say("There may be more; raise --limit.", err=True)
    else:
        say(f"{settings.author} has none. `lorebank configure --conversations` has them remembered.")


@conversation.command()
@click.argument("address", metavar="ID")
@json_flag
@with_store("author")
def show(settings: Settings, address: str, as_json: bool) -> None:
    """Print a conversation, by its id or a hit's Source."""
    with open_app(settings) as app:
        page = app.conversations.page(app.resolve(operator(settings)), address, sys.maxsize)
        item = _as_item(app, page.stored)
        if as_json:
            print_json(
                item | {"first": page.first, "exchanges": list(map(msgspec.structs.asdict, page.exchanges))}
            )
            return
        say(f"{item['title']} ({page.stored.conversation.client_label}, {item['project']})", bold=True)
        for position, exchange in enumerate(page.exchanges, start=page.first):
            say(f"\n{app.conversations.text_of(position, exchange)}")


@conversation.command()
@click.argument("addresses", metavar="[ID]...", nargs=-1)
@click.option("--before", metavar="DATE", help="Those begun before this day.")
@yes_flag
@json_flag
@with_store(*INDEX, "project", "author")
def forget(
    settings: Settings, addresses: tuple[str, ...], before: str | None, yes: bool, as_json: bool
) -> None:
    """Erase conversations, those of --project, or those --before a day, for good. Shows them and asks."""
    if addresses and before:
        raise InvalidInputError("Give an id or --before, not both.")
    if addresses:
        refuse_given(["project"], "with an id")
    # Only the flag: a project in the config file must not make a bare `forget` erase anything.
    project = click.get_current_context().params["project"]
    with open_app(settings) as app:
        call = app.resolve(operator(settings), project).widened()
        rules = app.conversations.rules_for(call, addresses, before)
        covered = app.conversations.covered_by(rules)
        for stored in covered[:_MAX_PREVIEWED]:
            each = stored.conversation
            say(f"{each.id} ({day_of(each.started_at)}): {one_line(each.title, 80)}", err=as_json)
        if len(covered) > _MAX_PREVIEWED:
            say(f"And {len(covered) - _MAX_PREVIEWED:,} more.", err=as_json)
        for warning in app.history.erasing_warnings(call):
            say(warning, err=True)
        confirm(
            f"Erase {count_of(len(covered), 'conversation')}, and never read such again? This cannot be "
            "undone.",
            yes,
        )
        erased = app.conversations.forget(call, rules)
    for notice in call.notices:
        say(notice, err=True)
    if as_json:
        print_json({"forgotten": [each.conversation.id for each in erased]})
    else:
        say(
            f"Erased {count_of(len(erased), 'conversation')}. The clients' own files, exports, "
            "and backups outside the data folder still hold them."
        )


def _send(settings: Settings, url: str, path: Path) -> ImportedConversations:
    from lorebank_core.conversations.transcripts.archives import import_archive
    from lorebank_server.conversation_sender import Sender

    sender = Sender(
        Address.of(settings, url).transport(_SENDING_SECONDS), settings.data_dir, settings.project
    )
    return import_archive(path, sender, settings.data_dir)


def _report(summary: ImportedConversations) -> None:
    say(
        f"Stored {count_of(summary.conversations, 'conversation')}, with "
        f"{count_of(summary.exchanges, 'exchange')}."
    )
    for count, noun, reason in (
        (summary.without_project, "conversation", "of no known project; give --project"),
        (summary.forgotten, "conversation", "that you have had forgotten"),
        (summary.unreadable_records, "record", "as damaged or unknown"),
        (summary.unknown_files, "file", "in no client's format"),
    ):
        if count:
            say(f"Left out {count_of(count, noun)} {reason}.")


def _as_item(app: Lorebank, stored: StoredConversation) -> dict[str, object]:
    each = stored.conversation
    started, ended = (
        datetime.fromtimestamp(int(at), UTC).astimezone().isoformat()
        for at in (each.started_at, each.ended_at)
    )
    return {
        "id": each.id,
        "source": each.address(),
        "client": each.client,
        "project": app.projects.name_of(project_scope(stored.project_id)),
        "branch": each.branch,
        "title": each.title,
        "started": started,
        "ended": ended,
        "exchanges": stored.count,
    }
