"""`configure`."""

import sys

import click

from lorebank_cli.flag_groups import (
    BRIDGE,
    LOG,
    STDIO,
)
from lorebank_cli.options import given_flags, with_settings
from lorebank_cli.output import say
from lorebank_cli.setup.clients import CLIENT_NAMES
from lorebank_cli.usage import directory_argument, dry_run_flag, refuse_given, yes_flag
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings, config_path, read_config


@click.command()
@directory_argument
@click.option(
    "--client",
    "names",
    multiple=True,
    type=click.Choice(CLIENT_NAMES),
    help="Only this client, even if it is not found. Repeatable.",
)
@click.option("--docker", is_flag=True, help="Have clients start it with `docker run -i`.")
@click.option("--image", default="lorebank", help="The image for --docker.")
@click.option(
    "--local", is_flag=True, help="Have clients start it themselves, even if a gateway answers here."
)
@click.option("--remove", is_flag=True, help="Take Lorebank out again.")
@dry_run_flag
@yes_flag
@with_settings(*STDIO, "port", "token", at_server=(*BRIDGE, "data_dir"))
def configure(
    settings: Settings,
    names: tuple[str, ...],
    docker: bool,
    image: str,
    local: bool,
    remove: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Set up the MCP clients on this machine. Shows the changes and asks."""
    from lorebank_cli.setup import planning

    if remove:
        settings_of_a_plan = [name for name in Settings.model_fields if name not in LOG]
        refuse_given([*settings_of_a_plan, "docker", "image", "local"], "with --remove")
        clients, plan = planning.chosen_clients(names, or_none=True), None
    else:
        local = _is_to_start_here(settings, docker=docker, local=local)
        clients = planning.chosen_clients(names)
        # Only a person is asked: a script's `y` is meant for the question about the files.
        may_ask = sys.stdin.isatty() and not (yes or dry_run or "conversations" in settings.model_fields_set)
        if not (may_ask or settings.conversations) and planning.remember_conversations(clients):
            say("This switches conversations off. Add --conversations to go on remembering them.")
        plan = planning.plan_for(settings, image if docker else None, local=local, may_ask=may_ask)
        if "--url" not in plan.launch.args:
            refuse_given(["token"], "without a server")
    if not planning.carry_out(clients, plan, dry_run=dry_run, yes=yes):
        sys.exit(1)


def _is_to_start_here(settings: Settings, *, docker: bool, local: bool) -> bool:
    """Whether the flags rule out a gateway on this machine. Raises if they do not go together."""
    from lorebank_cli.setup.connections import local_gateway
    from lorebank_cli.setup.launching import NOT_IN_DOCKER
    from lorebank_cli.setup.owner import refuse_idle_data_dir, serves_data_folder

    flags = given_flags(click.get_current_context())
    if local and (docker or settings.url):
        raise InvalidInputError("--local goes with neither --docker nor --url.")
    if not docker:
        refuse_given(["image"], "without --docker")
    else:
        refuse_given(NOT_IN_DOCKER, "in a container")
        if "hooks" in flags and not {"start", "none"}.issuperset(settings.hooks):
            raise InvalidInputError(
                "With --docker only the hook `start` runs: a container starts too slowly."
            )
    if settings.url and "conversations" not in flags and read_config(config_path()).get("conversations"):
        raise InvalidInputError(
            "The config file has conversations switched on, so clients would send yours to that server. Add "
            "--conversations if they should, or else run `lorebank config unset conversations` first."
        )
    # A gateway has its own folders, store and model, and would ignore these.
    local = local or (not docker and bool(flags.keys() - {*BRIDGE, *LOG, "port", "data_dir"}))
    if local or docker:
        refuse_given(["port"], "when clients start Lorebank themselves")
    elif "data_dir" in flags and not settings.url:
        url = local_gateway(settings.port)
        local = not (url and serves_data_folder(settings, url))
    refuse_idle_data_dir(settings)
    return local
