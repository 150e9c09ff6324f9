"""`token`."""

import click

from lorebank_cli.options import with_store
from lorebank_cli.output import local_time, print_json, print_table, say
from lorebank_cli.usage import json_flag
from lorebank_cli.wiring import command_call
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Role

_expires_option = click.option(
    "--expires", metavar="WHEN", help="After a time such as 12h or 90d, or on a date."
)


@click.group()
def token() -> None:
    """Create, list, renew and revoke the gateway's access tokens."""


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
@_expires_option
@click.option("--author-id", metavar="ID", help="It is for this earlier author, or for you with `owner`.")
@with_store("author", but="project")
def create(
    settings: Settings,
    name: str,
    role: str,
    limits: tuple[str, ...],
    expires: str | None,
    author_id: str | None,
) -> None:
    """Make a token and print it, this once. From the first one on, the gateway asks everyone for a token."""
    with command_call(settings) as (app, call):
        made = app.tokens.create(call, name, Role[role.upper()], limits, expires, author_id)
    if made.new_projects:
        say(f"There was no project {', '.join(made.new_projects)} yet; there is now.", err=True)
    if made.namesake_id:
        say(
            f"This is a new author, without the other {name}'s private records and conversations. For the "
            f"same person, revoke it and create it again with --author-id {made.namesake_id}.",
            err=True,
        )
    elif made.is_owners:
        say("This token is yours: it reaches your private records and conversations.", err=True)
    elif made.is_first:
        say("This is a new author. A token for yourself takes --author-id owner.", err=True)
    say(made.secret)


@token.command()
@click.argument("name")
@_expires_option
@with_store()
def renew(settings: Settings, name: str, expires: str | None) -> None:
    """Replace a token with one for the same person, who keeps their private records and conversations."""
    with command_call(settings) as (app, call):
        say(app.tokens.renew(call, name, expires))


@token.command()
@with_store()
def owner(settings: Settings) -> None:
    """Print your secret, with which a gateway on this data folder knows you. `configure` passes it on."""
    with command_call(settings) as (app, _):
        say(app.tokens.owners_secret())


@token.command("list")
@json_flag
@with_store()
def list_tokens(settings: Settings, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    with command_call(settings) as (app, call):
        tokens, known = app.tokens.all(call), app.projects.visible(call)
    if as_json:
        fields = ("name", "state", "created_at", "expires_at", "revoked_at", "author_id")
        print_json(
            [
                {key: getattr(each, key) for key in fields}
                | {"role": each.role.name.lower(), "projects": each.names_among(known)}
                for each in tokens
            ]
        )
        return
    rows = [
        (
            each.name,
            each.role.name.lower(),
            each.reach(known),
            each.state,
            local_time(each.expires_at) if each.expires_at else "never",
            each.author_id,
        )
        for each in tokens
    ]
    print_table(("Name", "Role", "Projects", "State", "Expires", "Author id"), rows)


@token.command()
@click.argument("name")
@with_store()
def revoke(settings: Settings, name: str) -> None:
    """End a token at once, on open connections too."""
    with command_call(settings) as (app, call):
        app.tokens.revoke(call, name)
    say(f"Revoked {name}.")
