"""`project` and `source`."""

import os

import click

from lorebank_cli.options import json_flag, with_settings
from lorebank_cli.output import print_json, print_table, say
from lorebank_cli.wiring import open_database, open_index, operator
from lorebank_core.documents.files.indexed_files import IndexedFiles
from lorebank_core.errors import NotFoundError
from lorebank_core.records.log import RecordLog
from lorebank_core.records.maintenance import merge_projects
from lorebank_core.settings import Settings
from lorebank_core.workspace.registry import ProjectRegistry


@click.group()
def project() -> None:
    """List, rename and merge projects."""


@project.command("list")
@json_flag
@with_settings()
def list_projects(settings: Settings, as_json: bool) -> None:
    """List the projects, with their other names and their folders."""
    with open_database(settings) as database:
        registry = ProjectRegistry(database)
        sources = registry.sources()
        listed = [(p, [s.path for s, owner in sources if owner.id == p.id]) for p in registry.projects()]
    if as_json:
        print_json(
            [{"id": p.id, "name": p.name, "aliases": p.aliases, "sources": paths} for p, paths in listed]
        )
    else:
        rows = [(each.name, ", ".join(each.aliases), ", ".join(paths)) for each, paths in listed]
        print_table(("Project", "Aliases", "Folders"), rows)


@project.command()
@click.argument("name")
@click.argument("new_name")
@with_settings()
def rename(settings: Settings, name: str, new_name: str) -> None:
    """Rename a project. Its old name keeps working."""
    with open_database(settings) as database:
        say(f"{name} is now {ProjectRegistry(database).rename(name, new_name).name}.")


@project.command()
@click.argument("name")
@click.argument("into")
@with_settings()
def merge(settings: Settings, name: str, into: str) -> None:
    """Make the project NAME, with all that it has, part of the project INTO."""
    with open_database(settings) as database, database.write():
        registry = ProjectRegistry(database)
        absorbed, kept = registry.get(name), registry.get(into)
        merge_projects(RecordLog(database), operator(settings), absorbed, kept)
    say(f"{absorbed.name} is now part of {kept.name}.")


@click.group()
def source() -> None:
    """List and forget source folders."""


@source.command("list")
@json_flag
@with_settings()
def list_sources(settings: Settings, as_json: bool) -> None:
    """List every folder that the store has indexed."""
    with open_database(settings) as database:
        listed = ProjectRegistry(database).sources()
    if as_json:
        print_json(
            [
                {
                    "id": s.id,
                    "project": p.name,
                    "path": s.path,
                    "present": s.is_here(),
                    "excludes": s.excludes,
                }
                for s, p in listed
            ]
        )
    else:
        rows = [
            (s.id, p.name, "yes" if s.is_here() else "no", s.path, " ".join(s.excludes)) for s, p in listed
        ]
        print_table(("Id", "Project", "Present", "Folder", "Excludes"), rows)


@source.command()
@click.argument("id_or_path")
@with_settings()
def forget(settings: Settings, id_or_path: str) -> None:
    """Drop a source from the index. Its files and its project stay."""
    path = os.path.realpath(id_or_path)
    with open_database(settings) as database, open_index(settings, database) as index:
        registry = ProjectRegistry(database)
        chosen = [each for each, _ in registry.sources() if id_or_path == each.id or path == each.path]
        if not chosen:
            raise NotFoundError(f"There is no source {id_or_path!r}. See `lorebank source list`.")
        for each in chosen:
            IndexedFiles(index, each.id).remove_all()
            registry.forget(each)
            say(f"Forgot {each.path} ({each.id}).")
