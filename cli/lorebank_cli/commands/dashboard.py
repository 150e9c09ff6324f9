"""`dashboard`."""

import threading
import webbrowser

import click

from lorebank_cli.flag_groups import ENGINE, LOG, RANKING, SERVER, SOURCES, WRITING
from lorebank_cli.options import given_flags, with_settings
from lorebank_cli.output import say
from lorebank_cli.signals import end_on_sigterm
from lorebank_cli.usage import directory_argument
from lorebank_core.settings import Settings, secret_of
from lorebank_core.values.mode import Mode

_SECONDS = 20


@click.command()
@directory_argument
@with_settings(
    *ENGINE, *SOURCES, *RANKING, *WRITING, "port", at_server=(*SERVER, "data_dir"), as_terminal=True
)
def dashboard(settings: Settings) -> None:
    """Open the dashboard, signed in. If no gateway runs, serve it until Ctrl-C."""
    from lorebank_cli.setup.connections import local_gateway
    from lorebank_cli.setup.owner import as_owner, refuse_idle_data_dir

    flags = given_flags(click.get_current_context())
    # A gateway that runs already has its own folders and model.
    is_own = bool(flags.keys() - {*LOG, "port", "data_dir"})
    if settings.url:
        refuse_idle_data_dir(settings)
        _open(as_owner(settings, settings.url), settings.url)
        return
    url = None if is_own else local_gateway(settings.port)
    if url and (owners := as_owner(settings, url)).token:
        _open(owners, url)
    else:
        # The usual port stays free: clients that took this for their gateway would lose it again.
        _serve(settings.model_copy(update={"port": settings.port if "port" in flags and not url else 0}))


def _open(settings: Settings, url: str) -> None:
    from lorebank_server.gateway_address import endpoint, root_of
    from lorebank_server.http_client import HttpTransport

    token = secret_of(settings.token)
    transport = HttpTransport(endpoint(settings, url), token, settings.ca_file, _SECONDS)
    if token:
        _show(transport.sign_in_link())
    else:
        transport.check_alive()
        say("You are not signed in, for LOREBANK_TOKEN is not set.", err=True)
        _show(f"{root_of(url.partition('?')[0])}/dashboard")


def _serve(settings: Settings) -> None:
    from lorebank_cli.wiring import open_app
    from lorebank_server.dashboard.page import link
    from lorebank_server.http.gateway import bind, serve_http

    end_on_sigterm()
    settings = settings.model_copy(update={"host": "127.0.0.1"})
    with bind(settings, has_tokens=True) as listener, open_app(settings, Mode.EVERY_SOURCE) as app:
        path = link("/sign-in", code=app.tokens.owners_sign_in_code())
        # The socket listens already, so a quick browser only waits.
        address = f"http://{settings.host}:{listener.getsockname()[1]}{path}"
        threading.Thread(target=_show, args=(address,), daemon=True).start()
        say("Serving the dashboard to you alone, until Ctrl-C.", err=True)
        serve_http(app, settings, listener, admits_anonymous=False)


def _show(address: str) -> None:
    say(address)
    if not webbrowser.open(address):
        say("Open that in a browser, within five minutes. It signs in once.", err=True)
