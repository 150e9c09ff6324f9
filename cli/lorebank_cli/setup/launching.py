"""The command line that starts Lorebank again with the settings of this run."""

import csv
import io
import os
import sys
from collections.abc import Collection
from pathlib import Path

import click
from pydantic import SecretStr

from lorebank_cli.flag_groups import BRIDGE, LOG, STDIO
from lorebank_cli.options import given_flags
from lorebank_cli.refusals import without_effect
from lorebank_cli.setup import variables
from lorebank_cli.setup.connections import Launch, own_program
from lorebank_core.settings import (
    CONFIG_VARIABLE,
    Settings,
    config_path,
    flag_of,
    read_config,
    variable_of,
    variables_in,
)
from lorebank_core.system.client_homes import HOME_VARIABLES
from lorebank_core.system.container import DATA_FOLDER, PROJECTS_FOLDER
from lorebank_core.system.programs import find_program
from lorebank_core.workspace import names
from lorebank_core.workspace.rules import is_project

NOT_IN_DOCKER = ("data_dir", "model_cache", "model_path", "rerank_model_path", "host_root")
"""The settings that are not passed to Docker, because they name paths outside the container."""
_MOUNTED = ("source_path", "conversation_path", "ca_file")
_FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR", "PWD")
"""The variables from which a container learns the folder of a client that offers no roots."""


def native(settings: Settings, taken: Collection[str] = STDIO) -> Launch:
    """Returns the command that runs Lorebank without Docker. `taken` are the settings that it acts on."""
    args, env = _as_arguments(settings, _chosen(settings) & {"directory", *taken, *LOG})
    if CONFIG_VARIABLE in os.environ and config_path().exists():
        env[CONFIG_VARIABLE] = str(config_path())
    return Launch(own_program(), args, variables.folders() | _client_homes(settings) | env)


def bridge(settings: Settings, url: str) -> Launch:
    args, env = _as_arguments(settings, settings.model_fields_set & {*BRIDGE, *LOG} - {"url"})
    return Launch(own_program(), ["--url", url, *args], _client_homes(settings) | env)


def in_docker(settings: Settings, image: str) -> Launch:
    """A `docker run -i` line. The container does not see the config file, so its settings are spelt out
    too."""
    taken = {*(BRIDGE if settings.url else STDIO), *LOG} - {*_MOUNTED, *NOT_IN_DOCKER}
    args, env = _as_arguments(settings, {*settings.model_fields_set, "author"} & taken)
    mounts = []
    if settings.url:
        if settings.ca_file:
            mounts, args = [(settings.ca_file, "/ca.crt")], [*args, "--ca-file", "/ca.crt"]
    else:
        mounts = [(folder, f"/sources/{at}/{folder.name}") for at, folder in enumerate(settings.source_path)]
        args += [word for _, inside in mounts for word in ("--source-path", inside)]
        if folder := settings.directory:
            is_one_project = is_project(folder) or names.is_bank(folder)
            name = f"{folder.parent.name}/{folder.name}" if names.is_bank(folder) else folder.name
            inside = PROJECTS_FOLDER / name if is_one_project else PROJECTS_FOLDER
            mounts.append((folder, inside.as_posix()))
        args += [word for host, inside in mounts for word in ("--host-root", f"{host}={inside}")]
    if settings.conversations:
        transcripts = _transcript_mounts(settings)
        args += [word for _, inside in transcripts for word in ("--conversation-path", inside)]
        mounts += transcripts
    options = [word for host, inside in mounts for word in ("--mount", _mount(host, inside))]
    options += [word for name in (*env, *_FOLDER_VARIABLES) for word in ("-e", name)]
    if zone := _time_zone():
        options += ["-e", f"TZ={zone}"]  # So that a date in a filter is the user's own day.
    if not settings.url:
        options += ["-v", f"lorebank:{DATA_FOLDER.as_posix()}"]
    if sys.platform == "linux" and os.getuid():
        options += ["--user", f"{os.getuid()}:{os.getgid()}"]
    return Launch(find_program("docker") or "docker", ["run", "-i", "--rm", *options, image, *args], env)


def _client_homes(settings: Settings) -> dict[str, str]:
    """Returns the variables that locate clients' files: each server reads every client's conversations."""
    return {
        name: os.environ[name] for name in HOME_VARIABLES if settings.conversations and os.environ.get(name)
    }


def _transcript_mounts(settings: Settings) -> list[tuple[Path, str]]:
    from lorebank_core.conversations.transcripts.clients import usual_places

    folders = filter(Path.exists, [*(place.folder for place in usual_places()), *settings.conversation_path])
    return [(folder, f"/conversations/{at}/{folder.name}") for at, folder in enumerate(folders)]


def _time_zone() -> str | None:
    """The name of this machine's time zone, where it has one that a container knows, and that is not UTC."""
    name = os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    return None if name in ("", "UTC", "Etc/UTC") else name


def _chosen(settings: Settings) -> set[str]:
    """The settings to spell out. Those of the config file are left to it, so that a later change takes
    effect."""
    flags, in_file = given_flags(click.get_current_context()), read_config(config_path())
    return {
        name
        for name in settings.model_fields_set
        if name not in in_file or name in flags or name in variables_in(os.environ)
    }


def _as_arguments(settings: Settings, chosen: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """Settings as arguments, and secrets as variables."""
    args: list[str] = []
    env = {}
    idle = without_effect(settings, chosen)
    for name in (each for each in Settings.model_fields if each in chosen and each not in idle):
        value, flag = getattr(settings, name), flag_of(name)
        if value is None:
            continue
        if name in variables.SECRET_SETTINGS:
            env[variable_of(name)] = value.get_secret_value() if isinstance(value, SecretStr) else value
        elif name == "directory":
            args.append(str(value))
        elif isinstance(value, bool):
            if value != Settings.model_fields[name].default:
                args.append(flag if value else f"--no-{flag[2:]}")
        elif isinstance(value, list):
            args += [word for each in value for word in (flag, str(each))]
        else:
            args += [flag, str(value)]
    return args, env


def _mount(host: Path, inside: str) -> str:
    """The value of --mount, which Docker reads as a line of CSV."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(["type=bind", f"src={host}", f"dst={inside}", "ro"])
    return line.getvalue()
