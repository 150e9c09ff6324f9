"""Refusing the settings' flags that a command would otherwise ignore.

Variables and files are for every command.
"""

import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import click

from lorebank_cli import aliases
from lorebank_cli.flag_groups import LOG, MIRRORING, SERVER
from lorebank_cli.usage import known_flags
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings, flag_of, secret_of, without_secrets
from lorebank_core.system.owner_secret import read_owner_secret

_NEEDS: list[tuple[Collection[str], Callable[[Settings], object], str]] = [
    (["conversation_path"], lambda given: given.conversations, "without --conversations"),
    (["rerank_model_path"], lambda given: given.rerank, "without --rerank"),
    (["ca_file"], lambda given: given.url or given.git_remote, "without --url or --git-remote"),
    (["namespace"], lambda given: given.redis_url, "without --redis-url"),
    (["poll"], lambda given: given.watch, "with --no-watch"),
    (
        ["qdrant_api_key", "qdrant_timeout", "qdrant_shards", "qdrant_replicas"],
        lambda given: given.qdrant_url,
        "without --qdrant-url",
    ),
    (["qdrant_url"], lambda given: given.provider != "azure", "with --provider azure"),
    (
        ["azure_search_endpoint", "azure_search_key"],
        lambda given: given.provider == "azure",
        "without --provider azure",
    ),
    (["git_remote"], lambda given: not given.directory, "with DIR. `lorebank mirror DIR` keeps clones there"),
    (
        MIRRORING,
        lambda given: given.git_remote and not given.directory,
        "unless this keeps clones: with --git-remote, and without DIR",
    ),
]


@dataclass(frozen=True)
class Takes:
    """The settings that a command acts on."""

    here: Collection[str]
    at_server: Collection[str] = ()
    """The settings that the command takes at a server. Empty unless it can work at a server."""
    needs_store: bool = False
    """Whether the command works only on a local store, though its user may believe it works at a server."""
    unconditionally: bool = False
    """Whether each setting has an effect by itself. For a server, some settings depend on others."""

    def __contains__(self, name: str) -> bool:
        return name in LOG or name in self.here or name in self.at_server


def refuse_settings(
    context: click.Context, takes: Takes, flags: Mapping[str, Any], settings: Settings | None
) -> None:
    """Raises unless each of the `flags` has an effect. Without `settings`, as far as the flags alone tell."""
    names = [name for name in flags if name not in LOG]
    if aliases.names_an_original(context.command_path.split()[1:], flags.get("toolsets")):
        names.remove("toolsets")
    url = settings.url if settings else flags.get("url")
    if url and takes.needs_store and ("url" in flags or not (settings and _is_served_there(settings))):
        raise _only_on_a_store(context, url, settings)
    if problems := _idle(context, takes, names, url, settings):
        raise click.UsageError(" ".join(dict.fromkeys(problems.values())), context)


def _idle(
    context: click.Context, takes: Takes, names: list[str], url: str | None, settings: Settings | None
) -> dict[str, str]:
    """Maps each of the named settings that would have no effect to a message for the user."""
    problems: dict[str, str] = {}

    def note(candidates: Collection[str], reason: str) -> None:
        idle = [name for name in names if name in candidates and name not in problems]
        problems.update(dict.fromkeys(idle, f"{_listed(idle)} would have no effect {reason}."))

    note(
        [name for name in names if name not in takes and name != "directory"], f"here. {known_flags(context)}"
    )
    if url and takes.at_server:
        note(
            [name for name in names if name not in takes.at_server],
            f"at the server {without_secrets(url)}. With a server, the settings that can be given as flags "
            f"are {_listed(takes.at_server)}",
        )
    if settings is None:
        return problems
    if not url:
        note([name for name in SERVER if name not in takes.here], "without --url")
    reasons = {} if takes.unconditionally else without_effect(settings, names)
    for reason in dict.fromkeys(reasons.values()):
        note([name for name in reasons if reasons[name] == reason], reason)
    return problems


def without_effect(settings: Settings, names: Collection[str]) -> dict[str, str]:
    """Returns the named server settings that have no effect without another setting, each with the reason."""
    return {
        name: reason
        for needing, is_met, reason in _NEEDS
        for name in needing
        if name in names and not is_met(settings)
    }


def _is_served_there(settings: Settings) -> bool:
    """Whether the server is a gateway on this very store: `configure` has given the terminal its secret."""
    token = secret_of(settings.token)
    return bool(token) and token == read_owner_secret(settings.data_dir)


def _only_on_a_store(context: click.Context, url: str, settings: Settings | None) -> InvalidInputError:
    command = " ".join(["lorebank", *context.command_path.split()[1:]])
    if settings is None or context.params["url"]:
        here = "leave out --url"
    elif settings.database_url:
        here = "name it with --database-url"
    else:
        here = f"name it with --data-dir {shlex.quote(str(settings.data_dir))}"
    return InvalidInputError(
        f"`{command}` works only on a store, and not through the server at {without_secrets(url)}. For that "
        f"server's store, use its dashboard, or run this on its machine: `docker compose exec -T gateway "
        f"{command} …`. For this machine's store, {here}."
    )


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(_spelling, dict.fromkeys(names)))


def _spelling(name: str) -> str:
    return "DIR" if name == "directory" else flag_of(name)
