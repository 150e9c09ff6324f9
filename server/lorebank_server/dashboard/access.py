"""Signing in and out, and tokens."""

from starlette.responses import Response

from lorebank_core.errors import InvalidInputError
from lorebank_core.tokens import Tokens
from lorebank_core.values.caller import Role
from lorebank_core.values.tokens import SIGN_IN_LIFETIME, Token, require_token_manager
from lorebank_server.dashboard.page import Page
from lorebank_server.http.auth import SIGN_IN_COOKIE


def ask_for_token(page: Page) -> Response:
    return page.go() if page.principal else page.render("sign_in", error=None)


def sign_in(page: Page) -> Response:
    if token := Tokens(page.services.database).by_secret(page.form.get("token", "").strip()):
        return _signed_in(page, token, page.go())
    return page.render("sign_in", 401, error="That token is unknown, revoked or expired.")


def sign_out(page: Page) -> Response:
    Tokens(page.services.database).sign_out(page.request.cookies.get(SIGN_IN_COOKIE, ""))
    response = page.go("/sign-in")
    response.delete_cookie(SIGN_IN_COOKIE)
    return response


def tokens(page: Page, secret: str | None = None) -> Response:
    listed = Tokens(page.services.database).listed(page.caller)
    return page.render(
        "tokens", tokens=listed[::-1], known=page.services.workspace.projects(page.caller), secret=secret
    )


def create_token(page: Page) -> Response:
    require_token_manager(page.caller)
    store, registry = Tokens(page.services.database), page.services.workspace.registry
    role, is_first = Role.__members__.get(page.text("role").upper()), not store.are_required()
    projects = [registry.get(name) for name in page.form.getlist("projects")]
    if role is None or (is_first and (role is not Role.ADMIN or projects)):
        raise InvalidInputError("Choose a role. The first token must be an admin's, for all projects.")
    secret = store.create(page.caller, page.text("name"), role, projects, page.text("expires"))
    response = tokens(page, secret)
    # The first token would otherwise lock out the very person who made it.
    return _signed_in(page, token, response) if is_first and (token := store.by_secret(secret)) else response


def revoke_token(page: Page) -> Response:
    Tokens(page.services.database).revoke(page.caller, page.text("name"))
    return page.go("/tokens")


def _signed_in(page: Page, token: Token, response: Response) -> Response:
    cookie = Tokens(page.services.database).sign_in(token)
    page.set_cookie(response, SIGN_IN_COOKIE, cookie, int(SIGN_IN_LIFETIME.total_seconds()))
    return response
