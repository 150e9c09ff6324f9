"""`config` and `completion`."""

import difflib
import os
from collections.abc import Callable

import click
from click.shell_completion import get_completion_class
from pydantic import SecretStr

from lorebank_cli.options import Command, with_settings
from lorebank_cli.output import print_json, print_table, say
from lorebank_cli.usage import json_flag
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings, config_path, variable_of, without_secrets


def _key_argument(*, required: bool = True) -> Callable[[Command], Command]:
    keys = [name.replace("_", "-") for name in Settings.model_fields]
    return click.argument(
        "key", required=required, shell_complete=lambda _, __, start: [k for k in keys if k.startswith(start)]
    )


@click.group()
def config() -> None:
    """Read and change the config file."""


@config.command("get")
@_key_argument(required=False)
@json_flag
@with_settings(*Settings.model_fields, unconditionally=True, as_terminal=True)
def get(settings: Settings, key: str | None, as_json: bool) -> None:
    """Print a setting's value as it is in effect, or all of them. Secrets are hidden."""
    names = [_name_of(key)] if key else Settings.model_fields
    values = {name.replace("_", "-"): _shown(getattr(settings, name)) for name in names}
    if as_json:
        print_json(values)
    elif key:
        say(_as_text(*values.values()))
    else:
        print_table(("Setting", "Value"), [(name, _as_text(value)) for name, value in values.items()])
        say(f"\nThe config file is {config_path()}.", dim=True)


@config.command("set")
@_key_argument()
@click.argument("value")
@with_settings(despite_errors=True)
def set_(_: object, key: str, value: str) -> None:
    """Put a setting in the config file. A list has commas."""
    from lorebank_cli.setup.config_file import store_setting

    store_setting(name := _name_of(key), value)
    say(f"Set {key} in {config_path()}. What is running takes it up when it is restarted.")
    if os.environ.get(variable := variable_of(name)):
        say(f"{variable} is set here, and beats the file.", err=True)


@config.command()
@_key_argument()
@with_settings(despite_errors=True)
def unset(_: object, key: str) -> None:
    """Take a setting out of the config file."""
    from lorebank_cli.setup.config_file import store_setting

    store_setting(key.replace("-", "_"), None)
    say(f"{key} is not set in {config_path()}.")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script: `eval "$(lorebank completion bash)"`."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(
        completer(
            click.get_current_context().find_root().command, {}, "lorebank", "_LOREBANK_COMPLETE"
        ).source()
    )


def _name_of(key: str) -> str:
    name = key.lower().replace("-", "_")
    if name not in Settings.model_fields:
        near = [each.replace("_", "-") for each in difflib.get_close_matches(name, Settings.model_fields, 1)]
        advice = f"Did you mean {near[0]}?" if near else "`lorebank config get` lists them."
        raise InvalidInputError(f"There is no setting {key!r}. {advice}")
    return name


def _shown(value: object) -> object:
    if isinstance(value, list):
        return [_shown(item) for item in value]
    if isinstance(value, str):
        return without_secrets(value) if "://" in value else value
    return str(value) if isinstance(value, SecretStr | os.PathLike) else value


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
