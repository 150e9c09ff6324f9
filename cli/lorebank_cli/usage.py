"""The flags and refusals that have nothing to do with the settings, which are slow to import."""

from collections import Counter
from collections.abc import Collection

import click
from click.core import ParameterSource

from lorebank_core.errors import InvalidInputError

json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_flag = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
dry_run_flag = click.option("--dry-run", is_flag=True, help="Only show what would change.")
directory_argument = click.argument(
    "directory", metavar="[DIR]", required=False, type=click.Path(readable=False)
)


def refuse_given(names: Collection[str], reason: str) -> None:
    """Raises if the command line has any of these parameters, which would have no effect for that reason."""
    context = click.get_current_context()
    given = [
        param.opts[0] if isinstance(param, click.Option) else param.human_readable_name.strip("[]")
        for param in context.command.params
        if param.name in names and context.get_parameter_source(param.name) is ParameterSource.COMMANDLINE
    ]
    if given:
        raise InvalidInputError(f"{', '.join(given)} would have no effect {reason}.")


def refuse_unknown_and_repeated(context: click.Context, args: list[str]) -> None:
    """Click would name no known flag, and would keep only the last value of a flag that is given twice."""
    try:
        _, _, given = context.command.make_parser(context).parse_args(list(args))
    except click.NoSuchOption as error:
        raise click.UsageError(
            f"No such option: {error.option_name}. {known_flags(context)}.", context
        ) from error
    for param, count in Counter(given).items():
        if count > 1 and isinstance(param, click.Option) and not (param.multiple or param.is_flag):
            raise click.UsageError(f"{param.opts[0]} can be given only once.", context)


def known_flags(context: click.Context) -> str:
    options = [each for each in context.command.get_params(context) if isinstance(each, click.Option)]
    flags = [max(each.opts, key=len) for each in options if not each.hidden]
    return f"This command's flags are {', '.join(flags)}"
