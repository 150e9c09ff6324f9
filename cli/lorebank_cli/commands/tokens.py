"""`token`."""

import click

from lorebank_cli.options import json_flag, with_settings
from lorebank_cli.output import local_time, print_json, print_table, say
from lorebank_cli.wiring import open_database, operator
from lorebank_core.settings import Settings
from lorebank_core.tokens import Tokens
from lorebank_core.values.caller import Role
from lorebank_core.workspace.registry import ProjectRegistry


@click.group()
def token() -> None:
    """Create, list and revoke the gateway's access tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice([role.name.lower() for role in Role]),
    default="write",
    help="read, write (the default) or admin.",
)
@click.option(
    "--project", "limits", metavar="NAME", multiple=True, help="Limit it to this project. Repeatable."
)
@click.option("--expires", metavar="WHEN", help="After a time such as 12h or 90d, or on a date.")
@with_settings(but="project")
def create(settings: Settings, name: str, role: str, limits: tuple[str, ...], expires: str | None) -> None:
    """Make a token and print it, this once. From the first one on, the gateway asks everyone for a token."""
    with open_database(settings) as database, database.write():
        registry = ProjectRegistry(database)
        unknown = [each for each in limits if not registry.find(each)]
        projects = [registry.ensure(each) for each in limits]
        secret = Tokens(database).create(operator(settings), name, Role[role.upper()], projects, expires)
    if unknown:
        say(f"There was no project {', '.join(unknown)} yet; there is now.", err=True)
    say(secret)


@token.command("list")
@json_flag
@with_settings()
def list_tokens(settings: Settings, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    with open_database(settings) as database:
        tokens, known = Tokens(database).listed(operator(settings)), ProjectRegistry(database).projects()
    if as_json:
        fields = ("name", "state", "created_at", "expires_at", "revoked_at")
        print_json(
            [
                {key: getattr(t, key) for key in fields}
                | {"role": t.role.name.lower(), "projects": t.names_among(known)}
                for t in tokens
            ]
        )
        return
    rows = [
        (
            t.name,
            t.role.name.lower(),
            t.reach(known),
            t.state,
            local_time(t.expires_at) if t.expires_at else "never",
        )
        for t in tokens
    ]
    print_table(("Name", "Role", "Projects", "State", "Expires"), rows)


@token.command()
@click.argument("name")
@with_settings()
def revoke(settings: Settings, name: str) -> None:
    """End a token at once, on open connections too."""
    with open_database(settings) as database:
        Tokens(database).revoke(operator(settings), name)
    say(f"Revoked {name}.")
