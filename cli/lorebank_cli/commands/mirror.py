"""`mirror`."""

import sys
import time

import click

from lorebank_cli.flag_groups import (
    MIRRORING,
)
from lorebank_cli.options import with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.signals import end_on_sigterm
from lorebank_cli.usage import directory_argument, json_flag, refuse_given
from lorebank_core.errors import InvalidInputError
from lorebank_core.git.mirror_state import warning_about
from lorebank_core.settings import Settings
from lorebank_indexer.mirror.service import Mirror

_HEALTH_SECONDS = 5


@click.command()
@directory_argument
@click.option("--once", is_flag=True, help="Update each clone and end, with status 1 if one failed.")
@json_flag
@with_settings("git_remote", *MIRRORING, "ca_file", "health_file", "data_dir", unconditionally=True)
def mirror(settings: Settings, once: bool, as_json: bool) -> None:
    """Keep a clone of each --git-remote current in DIR, for the other commands to read."""
    end_on_sigterm()
    if as_json and not once:
        raise InvalidInputError("--json needs --once. For a log in JSON, give --log-format json.")
    if once:
        refuse_given(["mirror_seconds", "health_file"], "with --once")
    if settings.directory:
        refuse_given(["data_dir"], "with DIR")
    clones = Mirror(settings, settings.directory or settings.mirror_folder)
    if once:
        states = clones.update_all()
        if as_json:
            print_json(states)
        else:
            for each in states:
                say(
                    f"{each.path}: {warning_about(each)}."
                    if each.problem
                    else f"{each.path} is at {each.commit}."
                )
        sys.exit(int(any(each.problem for each in states)))
    with clones.keeping():
        while True:
            if settings.health_file:
                settings.health_file.touch()
            time.sleep(_HEALTH_SECONDS)
