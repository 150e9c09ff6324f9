"""The `lorebank` command."""

from importlib import import_module
from typing import Any

import click

from lorebank_cli.flag_groups import BRIDGE, STDIO
from lorebank_cli.output import say
from lorebank_cli.quick_hook import QuickHook
from lorebank_cli.usage import refuse_unknown_and_repeated
from lorebank_core import __version__
from lorebank_core.errors import InvalidInputError, LorebankError

# Each command's module. Only the one that is run is imported, for a client is waiting for `stdio`.
_SECTIONS = {
    "Every day": {
        "search": "searching",
        **dict.fromkeys(("add", "list", "context", "handoff"), "records"),
        "publish": "publish",
        **dict.fromkeys(("review", "delete"), "review"),
        "check": "check",
        "dashboard": "dashboard",
    },
    "Set up": {
        "configure": "configure",
        "doctor": "doctor",
        "config": "config",
        "service": "service",
        "token": "tokens",
        "model": "model",
        "completion": "config",
    },
    "Serve": {
        "stdio": "serving",
        "serve": "serving",
        "hook": "hook",
        "indexer": "stack",
        "worker": "stack",
        "mirror": "mirror",
    },
    "Files": {
        "index": "indexing",
        "status": "indexing",
        "reindex": "reindex",
        "project": "projects",
        "source": "projects",
    },
    "Records": {
        **dict.fromkeys(("history", "rollback", "purge"), "history"),
        **dict.fromkeys(("export", "import", "backup", "restore"), "transfer"),
        "conversation": "conversation",
    },
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}


def _command(name: str) -> click.Command:
    members = vars(import_module(f"lorebank_cli.commands.{_MODULES[name]}")).values()
    return next(each for each in members if isinstance(each, click.Command) and each.name == name)


class _CommandLine(click.Group):
    """The top-level group, which imports commands on demand and lists them in sections."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, _command(name).get_short_help_str(200)) for name in names])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = _in_order(args, is_completing=ctx.resilient_parsing)
        if not ctx.resilient_parsing:
            _check_flags(ctx, args)
        return super().parse_args(ctx, args)


def _check_flags(context: click.Context, args: list[str]) -> None:
    while isinstance(group := context.command, click.Group):
        if not (command := group.get_command(context, args[0]) if args else None):
            return
        context, args = click.Context(command, context, args[0], **command.context_settings), args[1:]
    refuse_unknown_and_repeated(context, args)


def _in_order(args: list[str], *, is_completing: bool = False) -> list[str]:
    """Moves the command to the front: flags may come before it, and with no command it is `stdio`."""
    if args[:1] == ["check"]:  # It has no settings, and importing them would double its time.
        return args
    from lorebank_cli import aliases

    at = 0
    while at < len(args) and args[at].startswith("-"):
        at += 2 if aliases.takes_value(args[at]) else 1
    if at < len(args) and args[at] in _MODULES:
        end = at + (2 if isinstance(_command(args[at]), click.Group) else 1)
        args = args[at:end] + args[:at] + args[end:]
    elif not is_completing and args[:1] not in (["--help"], ["-h"], ["--version"]):
        args = [*aliases.implied_command(args), *args]
    # A hook must not fail, whatever it is given.
    return args if is_completing or args[:1] == ["hook"] else aliases.translated(args)


def stdio_flags(args: list[str]) -> dict[str, Any] | None:
    """The settings that a command line gives, if it runs `stdio`."""
    from lorebank_cli.options import given_flags
    from lorebank_cli.refusals import Takes, refuse_settings

    name, *rest = _in_order(args)
    try:
        if name != "stdio":
            return None
        context = _command(name).make_context(name, rest)
        refuse_settings(context, Takes(STDIO, BRIDGE), flags := given_flags(context), None)
        return flags
    except click.ClickException as error:
        raise InvalidInputError(f"Its arguments are wrong: {error.format_message()}") from error


@click.group(
    cls=_CommandLine, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="lorebank")
def lorebank() -> None:
    """Memory for coding agents. `lorebank DIR` serves the notes in DIR over MCP on stdio."""


def run(quick_hook: QuickHook | None = None) -> int:
    """Runs the command line, and returns the exit status."""
    try:
        lorebank(obj=quick_hook)
    except LorebankError as error:
        say(f"Error: {error}", err=True)
        return 1
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 1
    return 0
