"""The `lorebank` command."""

import click

from lorebank_cli import aliases
from lorebank_cli.commands import (
    config,
    configure,
    doctor,
    history,
    hook,
    indexing,
    model,
    projects,
    reindex,
    searching,
    service,
    serving,
    stack,
    tokens,
    transfer,
)
from lorebank_cli.output import say
from lorebank_core import __version__
from lorebank_core.errors import LorebankError

_SECTIONS: dict[str, list[click.Command]] = {
    "Set up": [
        configure.configure,
        doctor.doctor,
        config.config,
        service.service,
        tokens.token,
        model.model,
        config.completion,
    ],
    "Serve": [serving.stdio, serving.serve, hook.hook, stack.indexer, stack.worker],
    "Files and search": [
        searching.search,
        indexing.index,
        indexing.status,
        reindex.reindex,
        projects.project,
        projects.source,
    ],
    "Records": [
        history.history,
        history.rollback,
        history.purge,
        transfer.export,
        transfer.import_,
        transfer.backup,
        transfer.restore,
    ],
}


class _CommandLine(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(each.name or "", each.get_short_help_str(200)) for each in commands])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Flags may come before the command, and with no command it is `stdio`."""
        at = 0
        while at < len(args) and args[at].startswith("-"):
            at += 2 if aliases.takes_value(args[at]) else 1
        if at < len(args) and (command := self.commands.get(args[at])):
            end = at + (2 if isinstance(command, click.Group) else 1)
            args = args[at:end] + args[:at] + args[end:]
        elif not ctx.resilient_parsing and args[:1] not in (["--help"], ["-h"], ["--version"]):
            args = [*aliases.implied_command(args), *args]
        # A hook must not fail, whatever it is given.
        is_verbatim = ctx.resilient_parsing or args[:1] == ["hook"]
        return super().parse_args(ctx, args if is_verbatim else aliases.translated(args))


@click.group(
    cls=_CommandLine, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="lorebank")
def lorebank() -> None:
    """Memory for coding agents. `lorebank DIR` serves the markdown in DIR over MCP on stdio."""


for _commands in _SECTIONS.values():
    for _command in _commands:
        lorebank.add_command(_command)


def run() -> int:
    """Returns the exit status."""
    try:
        lorebank()
    except LorebankError as error:
        say(f"Error: {error}", err=True)
        return 1
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 1
    return 0
