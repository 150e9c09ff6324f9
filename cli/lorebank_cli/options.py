"""Flags, made from the settings so that each is declared once."""

import functools
import os
import typing
from collections.abc import Callable, Collection
from typing import Any

import click
from click.core import ParameterSource
from pydantic.fields import FieldInfo

from lorebank_cli import aliases, logs
from lorebank_cli.flag_groups import OF_THIS_MACHINE, SERVER, STORE
from lorebank_cli.refusals import Takes, refuse_settings
from lorebank_cli.terminal_server import terminal_server
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings, flag_of, load_settings, variables_in

Command = Callable[..., None]


def with_settings(
    *here: str,
    at_server: Collection[str] = (),
    unconditionally: bool = False,
    as_terminal: bool = False,
    despite_errors: bool = False,
) -> Callable[[Command], Command]:
    """Passes the command its `settings`. The command takes flags for the settings in `here` or, with a
    server's address, in `at_server`. It refuses other flags and, unless it acts on them `unconditionally`,
    flags that need another setting which is missing.

    With `as_terminal`, the address may also be the one that `configure --url` has kept. With
    `despite_errors`, the command runs even if the settings are wrong, and gets the error in their place.
    """
    takes = Takes(here, at_server, unconditionally=unconditionally)
    return _taking(takes, as_terminal=as_terminal, despite_errors=despite_errors)


def with_store(*others: str, but: str | None = None) -> Callable[[Command], Command]:
    """Like `with_settings`, for a command that works only on a store. While the terminal has a server's
    address, the store must be named. `but` is a flag to which the command gives a meaning of its own."""
    return _taking(Takes((*STORE, *others), needs_store=True), as_terminal=True, but=but)


def with_tools(*here: str) -> Callable[[Command], Command]:
    """Like `with_settings`, for a command that calls tools, on the store or at the terminal's server."""
    return with_settings(*here, "project", "author", at_server=(*SERVER, "project"), as_terminal=True)


def _taking(
    takes: Takes, *, as_terminal: bool, but: str | None = None, despite_errors: bool = False
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            context = click.get_current_context()
            flags = given_flags(context)
            settings: Settings | InvalidInputError
            try:
                settings = settings_from(flags, as_terminal=as_terminal)
            except InvalidInputError as error:
                refuse_settings(context, takes, flags, None)
                if not despite_errors:
                    raise
                settings = error
            else:
                logs.configure(settings)
                refuse_settings(context, takes, flags, settings)
            command(
                settings,
                **{name: value for name, value in values.items() if name not in Settings.model_fields},
            )

        # The others are parsed too, so that a refusal can say why.
        for name, field in reversed(Settings.model_fields.items()):
            if name not in ("directory", but):
                _option(name, field, hidden=name not in takes)(run)
        return run

    return decorate


def settings_from(flags: dict[str, Any], *, as_terminal: bool = False) -> Settings:
    """This process's settings. The terminal's server yields to variables, and beats the config file."""
    flags, fallbacks = deciding_where(flags), aliases.fallbacks(flags, os.environ)
    named = variables_in(os.environ) | flags
    if as_terminal and named.get("url", "") is not None:
        fallbacks = terminal_server(named.get("url")) | fallbacks
    return load_settings(flags, fallbacks)


def deciding_where(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags, which also switch a server's address off if they name a folder or a store here."""
    return {"url": None} | flags if flags.keys() & OF_THIS_MACHINE else flags


def given_flags(context: click.Context) -> dict[str, Any]:
    return {
        name: value
        for name, value in context.params.items()
        if name in Settings.model_fields and context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }


def _option(name: str, field: FieldInfo, *, hidden: bool) -> Callable[[Command], Command]:
    flag, kind = flag_of(name), field.annotation
    details: dict[str, Any] = {"help": field.description, "hidden": hidden}
    if kind is bool:
        return click.option(
            f"{flag}/--no-{flag[2:]}" if field.default else flag, name, is_flag=True, **details
        )
    if typing.get_origin(kind) is typing.Literal:
        details["type"] = click.Choice(typing.get_args(kind))
    else:
        details["metavar"] = _metavar(kind)
    if field.default_factory is None and field.default:
        default = ",".join(field.default) if isinstance(field.default, list) else field.default
        details["help"] += f" Default: {default}."
    return click.option(flag, name, multiple=typing.get_origin(kind) is list, **details)


def _metavar(kind: object) -> str:
    if kind in (int, float, int | None):
        return "N"
    return "PATH" if "Path" in str(kind) else "TEXT"
