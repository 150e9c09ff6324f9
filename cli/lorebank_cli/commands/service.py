"""`service`."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lorebank_cli.flag_groups import (
    GATEWAY,
)
from lorebank_cli.options import with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.usage import directory_argument, dry_run_flag, json_flag
from lorebank_core.errors import NotFoundError, UnavailableError
from lorebank_core.settings import Settings
from lorebank_core.system.atomic_write import atomic_write
from lorebank_core.system.programs import find_program
from lorebank_core.system.reading import decode
from lorebank_core.text import one_line

if TYPE_CHECKING:
    from lorebank_cli.setup.service_managers import ServiceManager


@click.group()
def service() -> None:
    """Run `serve` in the background, from log-in on."""


@service.command()
@directory_argument
@dry_run_flag
@with_settings(*GATEWAY)
def install(settings: Settings, dry_run: bool) -> None:
    """Install the service with these settings, and start it."""
    from lorebank_cli.setup.launching import native

    manager, launch = _manager(), native(settings, GATEWAY)
    launch = replace(launch, args=["serve", *launch.args])
    definition = manager.definition(launch)
    if dry_run:
        hidden = replace(launch, env=dict.fromkeys(launch.env, "***"))
        say(f"{manager.file}:", err=True)
        say(decode(manager.definition(hidden)).text)
        return
    try:
        with atomic_write(Path(os.path.realpath(manager.file))) as draft:
            draft.write_bytes(definition)
    except OSError as error:
        raise UnavailableError(f"Cannot write {manager.file}: {error.strerror}.") from error
    say(f"Wrote {manager.file}.")
    _do(manager, "install")
    say(f"Started, at http://{settings.host}:{settings.port}. `lorebank configure` points clients at it.")


@service.command()
@with_settings()
def start(settings: Settings) -> None:
    """Start the service."""
    _do(_installed(), "start")
    say("Started.")


@service.command()
@with_settings(despite_errors=True)
def stop(_: object) -> None:
    """Stop the service, until the next log-in."""
    _do(_installed(), "stop")
    say("Stopped.")


@service.command("status")
@json_flag
@with_settings()
def show_status(settings: Settings, as_json: bool) -> None:
    """Say whether the service is installed and running. Fails unless it is."""
    manager = _manager()
    said = _run(manager.commands["status"][0]).stdout if manager.file.exists() else ""
    is_running = manager.running in map(str.strip, said.splitlines())
    if as_json:
        print_json({"installed": manager.file.exists(), "running": is_running, "file": str(manager.file)})
    elif is_running:
        say("Running.")
    else:
        say("Installed, but stopped." if manager.file.exists() else "Not installed.")
    sys.exit(0 if is_running else 1)


@service.command()
@with_settings(despite_errors=True)
def uninstall(_: object) -> None:
    """Stop the service and remove it. The store stays."""
    manager = _installed()
    try:
        _do(manager, "uninstall")
    except UnavailableError as error:
        say(f"Warning: {error}", err=True)
    manager.file.unlink()
    say(f"Removed {manager.file}.")


def _manager() -> "ServiceManager":
    from lorebank_cli.setup.service_managers import service_manager

    return service_manager()


def _installed() -> "ServiceManager":
    if not (manager := _manager()).file.exists():
        raise NotFoundError("The service is not installed. Run `lorebank service install`.")
    return manager


def _do(manager: "ServiceManager", action: str) -> None:
    results = [_run(command) for command in manager.commands[action]]
    if results[-1].returncode:
        said = " ".join(dict.fromkeys(done.stdout for done in results if done.returncode))
        raise UnavailableError(f"`{' '.join(results[-1].args)}` failed: {one_line(said, 600)}")


def _run(command: list[str]) -> "subprocess.CompletedProcess[str]":
    advice = "Start `lorebank serve` in another way."
    if not (program := find_program(command[0])):
        raise UnavailableError(f"{command[0]} cannot be run (it is not on PATH). {advice}")
    try:
        return subprocess.run(
            command,
            executable=program,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError(f"{command[0]} cannot be run ({error}). {advice}") from error
