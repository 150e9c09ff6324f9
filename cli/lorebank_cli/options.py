"""Flags, made from the settings so that each is declared once."""

import functools
import typing
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource
from pydantic.fields import FieldInfo

from lorebank_cli import logs
from lorebank_core.settings import Settings, load_settings

SOURCE_FLAGS = ("source_path", "exclude")
MODEL_FLAGS = ("model_path", "model_cache", "rerank", "rerank_model_path")
WATCH_FLAGS = ("watch", "poll", "rescan_seconds")
TOOL_FLAGS = ("toolsets", "read_only", "project", "host_root", "fusion")
RECORD_FLAGS = ("author", "idle_minutes", "allow_secrets")

QDRANT_FLAGS = ("qdrant_url", "qdrant_api_key", "qdrant_timeout", "qdrant_shards", "qdrant_replicas")
STACK_FLAGS = ("qdrant_url", "qdrant_api_key", "redis_url", "namespace")

_ALWAYS_SHOWN = ("data_dir", "debug")

Command = Callable[..., None]

json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
directory_argument = click.argument("directory", metavar="[DIR]", required=False)


def with_settings(*shown: str, but: str | None = None) -> Callable[[Command], Command]:
    """Passes the command its `settings`. Every flag is accepted; the help lists those that matter to it.

    `but` is a flag to which the command gives a meaning of its own.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            context = click.get_current_context()
            flags = {name: values.pop(name) for name in Settings.model_fields if name in values}
            given = [n for n in flags if context.get_parameter_source(n) is ParameterSource.COMMANDLINE]
            settings = load_settings({name: flags[name] for name in given})
            logs.configure(settings)
            command(settings, **values)

        for name, field in reversed(Settings.model_fields.items()):
            if name not in ("directory", but):
                _option(name, field, hidden=name not in shown + _ALWAYS_SHOWN)(run)
        return run

    return decorate


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def takes_value(flag: str) -> bool:
    field = Settings.model_fields.get(flag.removeprefix("--").replace("-", "_"))
    return field is not None and field.annotation is not bool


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
        details["metavar"] = (
            "N" if kind in (int, float, int | None) else "PATH" if "Path" in str(kind) else "TEXT"
        )
    if field.default_factory is None and field.default:
        default = ",".join(field.default) if isinstance(field.default, list) else field.default
        details["help"] += f" Default: {default}."
    return click.option(flag, name, multiple=typing.get_origin(kind) is list, **details)


yes_flag = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
