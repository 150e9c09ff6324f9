"""`add`, `context`, `list` and `handoff`: the project of the folder that they are run in."""

import os
import sys
import textwrap
from contextlib import suppress

import click

from lorebank_cli.flag_groups import (
    ENGINE,
    FOLDERS,
    RANKING,
    SOURCES,
    WRITING,
)
from lorebank_cli.options import with_tools
from lorebank_cli.output import print_json, say
from lorebank_cli.terminal import Tools, open_tools
from lorebank_cli.usage import json_flag, refuse_given
from lorebank_core.errors import InvalidInputError, LorebankError, NotFoundError
from lorebank_core.settings import Settings
from lorebank_core.system.reading import decode
from lorebank_core.text import one_line
from lorebank_core.values.flags import lines_of_fields
from lorebank_core.values.projects import EVERY_PROJECT
from lorebank_core.values.records import Details
from lorebank_core.values.times import local_date
from lorebank_server.messages import Message

_private_flag = click.option("--private", is_flag=True, help="Only you will see it.")
_all_flag = click.option("--all", "everywhere", is_flag=True, help="Those of every project.")


@click.command()
@click.argument("text")
@click.option("--type", "kind", metavar="TYPE", help="Such as decision, bug, convention or preference.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Repeatable.")
@click.option(
    "--supersedes",
    multiple=True,
    metavar="ID|PATH",
    help="A record, a note or its PATH#HEADING that this replaces. Repeatable.",
)
@click.option("--applies-to", multiple=True, metavar="GLOB", help="Files that it is a rule for. Repeatable.")
@click.option(
    "--command",
    "commands",
    multiple=True,
    metavar="START",
    help="A command that it is a rule for. Repeatable.",
)
@_private_flag
@json_flag
@with_tools(*ENGINE, *FOLDERS, *WRITING)
def add(
    settings: Settings,
    text: str,
    kind: str | None,
    tags: tuple[str, ...],
    supersedes: tuple[str, ...],
    applies_to: tuple[str, ...],
    commands: tuple[str, ...],
    private: bool,
    as_json: bool,
) -> None:
    """Remember TEXT in this repository's project; - reads it from stdin."""
    content, typed = _text_of(text), [f"type:{kind}"] if kind else []
    with open_tools(settings) as tools:
        id_ = tools.json(
            "memory_write",
            content=content,
            tags=[*typed, *tags],
            project=settings.project,
            supersedes=[os.path.abspath(x) if os.path.isfile(x.partition("#")[0]) else x for x in supersedes],
            applies_to=list(applies_to) or None,
            commands=list(commands) or None,
            private=private,
        )["id"]
        # A new record has no flags, so neither git's history nor a notice about that matters.
        quick = Tools(tools.transport, tools.folder, awaits_history=False)
        item = {"id": id_}
        with suppress(LorebankError):  # The record is stored, so the command must not fail.
            [item] = quick.json("memory_list", ids=[id_], project=EVERY_PROJECT)["items"] or [item]
        if as_json:
            print_json(item)
        else:
            where = f" in {item['project']}" if item.get("project") else ""
            say(
                f"Saved {'private ' if item.get('private') else ''}{item.get('type', 'record')} {id_}{where}."
            )


@click.command()
@click.argument("task", required=False)
@click.option("--max-tokens", type=click.IntRange(25), help="How long it may be. Default: 2000.")
@json_flag
@with_tools(*ENGINE, *SOURCES, *RANKING, "allow_secrets")
def context(settings: Settings, task: str | None, max_tokens: int | None, as_json: bool) -> None:
    """Show the briefing that an agent gets here, with what bears on TASK."""
    with open_tools(settings) as tools:
        text = tools.text("get_context", task_hint=task, max_tokens=max_tokens)
        tools.notices[:] = [each.replace("max_tokens", "--max-tokens") for each in tools.notices]
        if as_json:
            print_json({"context": text, "notices": tools.notices})
        else:
            for line in text.splitlines():
                say(line, bold=line.startswith("#"))


@click.command("list")
@click.option("--type", "kind", metavar="TYPE", help="Only records of this type.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only those with any of these. Repeatable.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many.")
@click.option("--page", type=click.IntRange(1), default=1, help="Further back, by so many at a time.")
@_all_flag
@json_flag
@with_tools(*ENGINE, *FOLDERS, "allow_secrets")
def list_records(
    settings: Settings,
    kind: str | None,
    tags: tuple[str, ...],
    limit: int,
    page: int,
    everywhere: bool,
    as_json: bool,
) -> None:
    """List the records of this repository's project, the newest first."""
    if everywhere:
        refuse_given(["project"], "with --all")
    with open_tools(settings) as tools:
        project = EVERY_PROJECT if everywhere else settings.project
        found = tools.json(
            "memory_list", project=project, type=kind, tags=list(tags), pageSize=limit, page=page
        )
        if as_json:
            print_json(found["items"])
        else:
            if found["items"] or "notes" not in found:
                _print_items(found["items"], "There are no such records. `lorebank add TEXT` makes one.")
            for note in found.get("notes", ()):
                say(
                    f"{note['source']} ({', '.join(filter(None, [note['status'], note['date']]))})", bold=True
                )
                for line in lines_of_fields(note):
                    say(line, is_warning=True)
                say(f"    {note['title']}: {note['content']}\n")
        if (rest := found["totalCount"] - page * limit) > 0:
            say(f"{rest:,} more: --page {page + 1}.", err=True)


@click.command()
@click.argument("text", required=False)
@click.option("--done", type=int, metavar="ID", help="Close this handoff, once it is taken up.")
@click.option("--days", type=float, help="Until it expires. Default: 7.")
@_private_flag
@_all_flag
@json_flag
@with_tools(*ENGINE, *FOLDERS, *WRITING)
def handoff(
    settings: Settings,
    text: str | None,
    done: int | None,
    days: float | None,
    private: bool,
    everywhere: bool,
    as_json: bool,
) -> None:
    """Leave TEXT for the next session on this branch (- reads stdin), or list the open handoffs."""
    if (text is not None and (done is not None or everywhere)) or (
        text is None and (private or days is not None)
    ):
        raise InvalidInputError("Give TEXT, perhaps with --days and --private; or --done ID; or neither.")
    if done is not None:
        refuse_given(["everywhere", "project", "allow_secrets"], "with --done")
    elif text is None:
        refuse_given(["idle_minutes"], "on a list")
    if everywhere:
        refuse_given(["project"], "with --all")
    content = None if text is None else _text_of(text)
    with open_tools(settings) as tools:
        if content is not None:
            result = tools.json(
                "handoff_write", content=content, ttlDays=days, project=settings.project, private=private
            )
            outcome = f"Left handoff {result['id']}, until {local_date(result['expires_at'])}."
        elif done is not None:
            result, outcome = tools.json("handoff_acknowledge", id=done), f"Closed handoff {done}."
            if not result["acknowledged"]:
                raise NotFoundError(f"There is no open handoff {done}. See `lorebank handoff`.")
        else:
            project = EVERY_PROJECT if everywhere else settings.project
            result, outcome = tools.json("handoff_list", project=project), None
        if as_json:
            print_json(result)
        elif outcome:
            say(outcome)
        else:
            _print_items(result, "No handoff is open.")


def _text_of(argument: str) -> str:
    return decode(sys.stdin.buffer.read()).text.strip() if argument == "-" else argument


def _print_items(items: list[Message], if_none: str) -> None:
    for item in items:
        about = [item["project"], item["author"], local_date(item.get("updated_at") or item["created_at"])]
        about += ["private" if item.get("private") else None, item.get("status")]
        tags = [tag for tag in item.get("tags", ()) if not tag.startswith("type:")]
        known = one_line(", ".join(filter(None, [*about, *tags])))
        say(
            f"{item.get('type', 'handoff')} {item['id']} ({known})",
            bold=True,
        )
        for line in lines_of_fields(item):
            say(line, is_warning=True)
        if item.get("published"):
            say(f"Published as {item['published']}", dim=True)
        details = Details(**{key: item[key] for key in Details.__struct_fields__ if item.get(key)}).labelled()
        text = "\n".join([item["content"], *(f"{label}: {value}" for label, value in details)])
        say(textwrap.indent(text, "    ") + "\n")
    if not items:
        say(if_none, err=True)
