"""`search`."""

import os
import textwrap

import click

from lorebank_cli.flag_groups import (
    ENGINE,
    RANKING,
    SOURCES,
)
from lorebank_cli.options import with_tools
from lorebank_cli.output import print_json, say
from lorebank_cli.terminal import open_tools
from lorebank_cli.usage import directory_argument, json_flag, refuse_given
from lorebank_core.git.client_folder import working_directory
from lorebank_core.settings import Settings
from lorebank_core.system.real_paths import real_path
from lorebank_core.values.flags import lines_of_fields
from lorebank_core.values.projects import EVERY_PROJECT
from lorebank_core.values.times import time_bound
from lorebank_server.messages import TERMINAL_SEARCH, Message


@click.command()
@click.argument("query")
@directory_argument
@click.option(
    "--limit",
    type=click.IntRange(1, 50),
    help="How many hits. Default: up to 5, without weak ones beside good ones.",
)
@click.option("--current-file", metavar="PATH", help="Favour the notes that concern this file.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="KIND",
    help="Only files, records, commits or conversations. Repeatable.",
)
@click.option("--since", metavar="DATE", help="Only what last changed on this day or later.")
@click.option("--until", metavar="DATE", help="Only what last changed on this day or earlier.")
@click.option("--all", "everywhere", is_flag=True, help="Search every project.")
@json_flag
@with_tools(*ENGINE, *SOURCES, *RANKING, "allow_secrets")
def search(
    settings: Settings,
    query: str,
    limit: int | None,
    current_file: str | None,
    kinds: tuple[str, ...],
    since: str | None,
    until: str | None,
    everywhere: bool,
    as_json: bool,
) -> None:
    """Search this folder's project; outside one, or outside DIR, every project."""
    served = [real_path(each) for each in filter(None, [settings.directory, *settings.source_path])]
    here = real_path(working_directory() or "/")
    is_elsewhere = served and not any(
        here.is_relative_to(each) or each.is_relative_to(here) for each in served
    )
    if everywhere:
        refuse_given(["project"], "with --all")
    everywhere = everywhere or bool(is_elsewhere and not (settings.project or current_file))
    with open_tools(settings, covers_every_source=not served) as tools:
        found = tools.json(
            TERMINAL_SEARCH,
            query=query,
            limit=limit,
            current_file=current_file,
            kinds=list(kinds),
            since=time_bound(since),
            until=time_bound(until, is_end=True),
            is_whole=as_json,
            project=EVERY_PROJECT if everywhere else None,
        )
    if as_json:
        print_json(found)
        return
    for hit in found["hits"]:
        _print_hit(hit)
    if not found["hits"]:
        say("Nothing was found.", err=True)
    for notice in found["notices"]:
        say(notice, err=True)


def _print_hit(hit: Message) -> None:
    source = hit["source"].removeprefix(f"{working_directory()}{os.sep}")
    say(f"{source}:{hit['start_line']}-{hit['end_line']}", bold=True)
    score = f"{'weak, ' if hit['weak'] else ''}score {hit['score']:.2f}"
    say(f"{hit['section'] or 'Top of the file'} ({score})", dim=True)
    if hit["changed"]:
        say(f"Changed: {hit['changed']}", dim=True)
    if hit["history"]:
        say(f"History: {hit['history']}", dim=True)
    if hit["ended"]:
        say(f"Ended: {hit['ended']}", dim=True)
    for line in lines_of_fields(hit):
        say(line, is_warning=True)
    say(textwrap.indent(hit["text"], "    ") + "\n")
