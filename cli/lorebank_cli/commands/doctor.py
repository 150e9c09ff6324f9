"""`doctor`."""

import sys

import click

from lorebank_cli.flag_groups import (
    ENGINE,
    RANKING,
    SERVER,
    SOURCES,
)
from lorebank_cli.options import with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.usage import directory_argument, json_flag
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings

_OFFERED = ("toolsets", "read_only")


@click.command()
@directory_argument
@json_flag
@with_settings(
    *ENGINE,
    *SOURCES,
    *RANKING,
    "author",
    *_OFFERED,
    at_server=(*SERVER, *_OFFERED),
    as_terminal=True,
    despite_errors=True,
)
def doctor(settings: Settings | InvalidInputError, as_json: bool) -> None:
    """Check every part and every client's entry, and try a write and a search in a scratch store."""
    from lorebank_cli.diagnosis import diagnose

    results = []
    for result in diagnose(settings):
        results.append(result)
        if not as_json:
            say(f"{result.state:<8}{result.check:<10}{result.detail}", bold=result.state != "ok")
    is_well = all(result.state != "failed" for result in results)
    if as_json:
        print_json({"ok": is_well, "checks": results})
    sys.exit(0 if is_well else 1)
