"""`review` and `delete`."""

import os
import textwrap
from collections.abc import Sequence

import click
import msgspec

from lorebank_cli.editing import edit_each
from lorebank_cli.flag_groups import ENGINE, FOLDERS, SOURCES, WRITING
from lorebank_cli.options import with_tools
from lorebank_cli.output import confirm, print_json, say
from lorebank_cli.publishing import publish_records
from lorebank_cli.resident.client import Resident
from lorebank_cli.terminal import Tools, open_tools
from lorebank_cli.usage import json_flag, yes_flag
from lorebank_core.errors import InvalidInputError, NotFoundError
from lorebank_core.settings import Settings
from lorebank_core.text import count_of, one_line
from lorebank_core.values.review import REVIEW_TOOL, SETTLE_TOOL, Reason, ReviewItem, Verdict
from lorebank_core.values.times import local_date
from lorebank_server.messages import Message

_ACTIONS = ("confirm", "edit", "retire", "publish")
_MOST_CONCERNS = 5
_TEXT_LENGTH = 400


@click.command()
@click.argument("action", type=click.Choice(_ACTIONS), required=False)
@click.argument("items", nargs=-1, metavar="[ID|PATH]...")
@click.option(
    "--reason",
    "reasons",
    type=click.Choice([each.value for each in Reason]),
    multiple=True,
    help="Only what is listed for this reason. With an action, all of it. Repeatable.",
)
@yes_flag
@json_flag
@with_tools(*ENGINE, *SOURCES, *WRITING)
def review(
    settings: Settings,
    action: str | None,
    items: tuple[str, ...],
    reasons: tuple[str, ...],
    yes: bool,
    as_json: bool,
) -> None:
    """List the records and notes that need a look; or confirm, edit, retire or publish some."""
    if action and bool(items) == bool(reasons):
        raise InvalidInputError(f"Say what to {action}: either ids and paths, or --reason.")
    with open_tools(settings) as tools:
        queue = [] if items else _queue(tools, settings.project, reasons)
        if not action:
            _print_queue(queue, as_json)
            return
        ids = [int(each) for each in items if each.isdecimal()] + [x.record.id for x in queue if x.record]
        paths = [_from_root(tools, each) for each in items if not each.isdecimal()]
        paths += [each.name for each in queue if each.path and action in ("confirm", "edit")]
        if not (ids or paths):
            raise NotFoundError(
                f"Nothing that can be {action.removesuffix('e')}ed is listed for that reason."
            )
        if action == "publish" and paths:
            raise InvalidInputError(f"{paths[0]} is no record's id. Only records are published.")
        if action == "publish":
            publish_records(tools, settings.project, ids, yes=yes, as_json=as_json)
        elif action == "edit":
            edit_each(tools, ids, paths)
        else:
            if reasons:
                for each in (each for each in queue if not yes and (each.record or paths)):
                    _print_item(each, err=True)
                confirm(f"{action.capitalize()} these {len(ids) + len(paths)}?", yes)
            _settle(tools, settings.project, Verdict(action), ids, paths, as_json)


@click.command()
@click.argument("ids", type=int, nargs=-1, required=True, metavar="ID...")
@json_flag
@with_tools(*ENGINE, *FOLDERS)
def delete(settings: Settings, ids: tuple[int, ...], as_json: bool) -> None:
    """Drop records. They stay in the history, and `rollback` brings them back."""
    with open_tools(settings) as tools:
        _settle(tools, settings.project, Verdict.RETIRE, ids, (), as_json)


def _queue(tools: Tools, project: str | None, reasons: Sequence[str]) -> list[ReviewItem]:
    found = tools.json(REVIEW_TOOL, project=project)
    tools.notices += found["notices"]
    items = msgspec.convert(found["items"], list[ReviewItem])
    return [each for each in items if not reasons or not set(reasons).isdisjoint(each.reasons)]


def _settle(
    tools: Tools,
    project: str | None,
    verdict: Verdict,
    ids: Sequence[int],
    paths: Sequence[str],
    as_json: bool,
) -> None:
    done = tools.json(SETTLE_TOOL, verdict=verdict, ids=list(ids), paths=list(paths), project=project)
    tools.notices += done["notices"]
    word, ids = "confirmed" if verdict is Verdict.CONFIRM else "deleted", list(dict.fromkeys(ids))
    if as_json:
        print_json({word: [*ids, *paths], "snapshots": done["snapshots"]})
        return
    if ids:
        undoing = " and ".join(f"`lorebank rollback {each}`" for each in done["snapshots"])
        is_remote = not isinstance(tools.transport, Resident)
        undoing = "use the history on the server's dashboard" if is_remote else f"run {undoing}"
        named = f"record {ids[0]}" if len(ids) == 1 else count_of(len(ids), "record")
        say(f"{word.capitalize()} {named}. To undo that, {undoing}.")
    if paths:
        say(f"Dismissed the flags of {count_of(len(paths), 'note')}. The dashboard can show them again.")


def _from_root(tools: Tools, path: str) -> str:
    root = tools.folder and tools.folder.root
    return os.path.relpath(path, root).replace(os.sep, "/") if root and os.path.exists(path) else path


def _print_queue(queue: Sequence[ReviewItem], as_json: bool) -> None:
    if as_json:
        print_json(list(map(_as_json, queue)))
        return
    for item in queue:
        _print_item(item)
    if queue:
        say(f"{len(queue):,} to look at. Next: lorebank review {'|'.join(_ACTIONS)} ID...", err=True)
    else:
        say("Nothing needs a look.", err=True)


def _print_item(item: ReviewItem, *, err: bool = False) -> None:
    if record := item.record:
        about = [one_line(record.author), local_date(record.updated_at), *["private"] * record.is_private]
        say(f"{record.body.kind} {record.id} ({', '.join(about)})", bold=True, err=err)
        say(textwrap.indent(one_line(record.body.text, _TEXT_LENGTH), "    "), err=err)
    else:
        say(item.name, bold=True, err=err)
    for each in item.concerns[:_MOST_CONCERNS]:
        line = f", line {each.line}" * bool(each.line)
        say(f"  {each.reason}{line}: {one_line(each.message, 600)}", is_warning=True, err=err)
    if len(item.concerns) > _MOST_CONCERNS:
        say(f"  and {len(item.concerns) - _MOST_CONCERNS} more", err=err)
    say(err=err)


def _as_json(item: ReviewItem) -> Message:
    concerns = [
        {"reason": each.reason, "message": each.message, "line": each.line, "other_id": each.other_id}
        for each in item.concerns
    ]
    about: Message = {"id": None, "path": item.name or None}
    if record := item.record:
        about |= {"id": record.id, "type": record.body.kind, "content": record.body.content}
        about |= {"author": record.author, "updated_at": record.updated_at, "private": record.is_private}
        about |= msgspec.to_builtins(record.body.details)
    return about | {"reasons": item.reasons, "concerns": concerns}
