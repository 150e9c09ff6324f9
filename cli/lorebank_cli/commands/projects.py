"""`project` and `source`."""

import shlex

import click

from lorebank_cli.flag_groups import (
    INDEX,
)
from lorebank_cli.options import with_store
from lorebank_cli.output import print_json, print_table, say
from lorebank_cli.usage import json_flag
from lorebank_cli.wiring import command_call
from lorebank_core.settings import Settings
from lorebank_core.text import count_of


@click.group()
def project() -> None:
    """List, rename, merge and split projects."""


@project.command("list")
@json_flag
@with_store()
def list_projects(settings: Settings, as_json: bool) -> None:
    """List the projects, with their other names and their folders."""
    with command_call(settings) as (app, call):
        sources = app.projects.sources(call)
        listed = [
            (each, [source.path for source in sources if source.project == each.name])
            for each in app.projects.visible(call)
        ]
    if as_json:
        print_json(
            [
                {"id": each.id, "name": each.name, "aliases": each.aliases, "sources": paths}
                for each, paths in listed
            ]
        )
    else:
        rows = [(each.name, ", ".join(each.aliases), ", ".join(paths)) for each, paths in listed]
        print_table(("Project", "Aliases", "Folders"), rows)


@project.command()
@click.argument("name")
@click.argument("new_name")
@with_store()
def rename(settings: Settings, name: str, new_name: str) -> None:
    """Rename a project. Its old name keeps working."""
    with command_call(settings) as (app, call):
        say(f"{name} is now {app.projects.rename(call, name, new_name).name}.")


@project.command()
@click.argument("name")
@click.argument("into")
@with_store("author")
def merge(settings: Settings, name: str, into: str) -> None:
    """Make the project NAME, with all that it has, part of the project INTO."""
    with command_call(settings) as (app, call):
        absorbed, kept = app.projects.merge(call, name, into)
    say(f"{absorbed.name} is now part of {kept.name}.")


@project.command()
@click.argument("name")
@click.argument("folder")
@click.option("--as", "new_name", metavar="NAME", help="The new project's name. Default: the folder's.")
@click.option(
    "--record",
    "record_ids",
    metavar="ID",
    type=int,
    multiple=True,
    help="Move this record along. Repeatable.",
)
@with_store("author")
def split(
    settings: Settings, name: str, folder: str, new_name: str | None, record_ids: tuple[int, ...]
) -> None:
    """Make FOLDER, or an alias, of the project NAME a project of its own. `merge` undoes it."""
    with command_call(settings) as (app, call):
        old, new = app.projects.split(call, name, folder, new_name, record_ids)
    say(f"{new.name} is now a project of its own, with {count_of(len(set(record_ids)), 'record')}.")
    say(f"The other records and the tokens stay with {old.name}.")
    say(f"`{shlex.join(['lorebank', 'project', 'merge', new.name, old.name])}` undoes it.")


@click.group()
def source() -> None:
    """List and forget source folders."""


@source.command("list")
@json_flag
@with_store()
def list_sources(settings: Settings, as_json: bool) -> None:
    """List every folder that the store has indexed."""
    with command_call(settings) as (app, call):
        sources = app.projects.sources(call)
    if as_json:
        print_json(sources)
    else:
        rows = [
            (each.id, each.project, "yes" if each.present else "no", each.path, " ".join(each.excludes))
            for each in sources
        ]
        print_table(("Id", "Project", "Present", "Folder", "Excludes"), rows)


@source.command()
@click.argument("ids_or_paths", metavar="ID_OR_PATH...", nargs=-1, required=True)
@with_store(*INDEX)
def forget(settings: Settings, ids_or_paths: tuple[str, ...]) -> None:
    """Erase sources from the data folder. Their own files and their projects stay."""
    with command_call(settings) as (app, call):
        for each in app.projects.forget_source(call, *ids_or_paths):
            say(f"Forgot {each.path} ({each.id}).")
    for notice in call.notices:
        say(notice, err=True)
