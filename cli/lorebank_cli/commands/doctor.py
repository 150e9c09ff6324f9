"""`doctor`."""

import sys

import click

from lorebank_cli.options import MODEL_FLAGS, SOURCE_FLAGS, directory_argument, json_flag, with_settings
from lorebank_cli.output import print_json, say
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings


@click.command()
@directory_argument
@json_flag
@with_settings(*SOURCE_FLAGS, *MODEL_FLAGS, "url", despite_errors=True)
def doctor(settings: Settings | InvalidInputError, as_json: bool) -> None:
    """Check every part and every client's entry, and try a write and a search in a scratch store."""
    from lorebank_cli.diagnosis import diagnose

    findings = []
    for finding in diagnose(settings):
        findings.append(finding)
        if not as_json:
            say(f"{finding.state:<8}{finding.check:<10}{finding.detail}", bold=finding.state != "ok")
    is_well = all(finding.state != "failed" for finding in findings)
    if as_json:
        print_json({"ok": is_well, "checks": findings})
    sys.exit(0 if is_well else 1)
