"""`publish`, the one command that adds files to a repository."""

from pathlib import Path

import click

from lorebank_cli.flag_groups import ENGINE, FOLDERS
from lorebank_cli.options import with_tools
from lorebank_cli.publishing import publish_records
from lorebank_cli.terminal import open_tools
from lorebank_cli.usage import dry_run_flag, json_flag, yes_flag
from lorebank_core.settings import Settings


@click.command()
@click.argument("ids", type=int, nargs=-1, metavar="[ID]...")
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder. Default: the ADR folder or docs/decisions for decisions, and docs/notes for the rest.",
)
@dry_run_flag
@yes_flag
@json_flag
@with_tools(*ENGINE, *FOLDERS)
def publish(
    settings: Settings, ids: tuple[int, ...], folder: Path | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Write these records, or all that this branch has made, as notes in the checkout."""
    with open_tools(settings) as tools:
        publish_records(tools, settings.project, ids, folder, dry_run=dry_run, yes=yes, as_json=as_json)
