"""`check`."""

import sys
from pathlib import Path

import click

from lorebank_cli.usage import json_flag, refuse_given
from lorebank_core.errors import InvalidInputError, LorebankError

_FOUND, _CANNOT_JUDGE = 1, 2


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(readable=False, path_type=Path))
@click.option("--base", metavar="REF", help="Report only what has been broken since the merge base with REF.")
@click.option("--exclude", "excludes", metavar="GLOB", multiple=True, help="Files to leave out. Repeatable.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="Print text, JSON, or GitHub's annotations.",
)
@json_flag
def check(folder: Path | None, base: str | None, excludes: tuple[str, ...], form: str, as_json: bool) -> None:
    """List the lines of notes that the code has made false. Exits with 1 if there are any."""
    from lorebank_cli.findings import print_failure, print_report
    from lorebank_indexer.check import checker

    try:
        if as_json and form != "json":
            refuse_given(["form"], "with --json")
        if base is not None and not base.strip():
            raise InvalidInputError("--base is empty. Name a branch or a commit, or leave the flag out.")
        report = checker.check(folder, base, excludes)
    except LorebankError as error:
        print_failure(str(error), form)
        sys.exit(_CANNOT_JUDGE)
    print_report(report, "json" if as_json else form)
    sys.exit(_FOUND if report.findings else 0)
