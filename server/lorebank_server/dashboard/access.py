"""Signing in and out, and tokens."""

from starlette.responses import JSONResponse, Response

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.values.caller import Role
from lorebank_core.values.tokens import SIGN_IN_LIFETIME, NewToken
from lorebank_server.dashboard.page import Page, link
from lorebank_server.http.auth import SIGN_IN_COOKIE


def ask_for_token(page: Page) -> Response:
    is_signed_in = page.principal and not page.principal.is_anonymous
    if code := page.text("code"):
        if cookie := page.app.tokens.sign_in_with_code(code):
            return _signed_in(page, cookie, page.go())
        if not is_signed_in:
            error = "That link has been used, or has expired. Run `lorebank dashboard` again."
            return page.render("sign_in", 401, error=error)
    return page.go() if is_signed_in else page.render("sign_in", error=None)


def sign_in_link(page: Page) -> Response:
    """Returns a one-time sign-in link, so that `lorebank dashboard` keeps the token out of the address."""
    if not (page.principal and page.principal.has_bearer):
        raise RefusedError("This needs a token, as `Authorization: Bearer TOKEN`.")
    return JSONResponse({"path": link("/sign-in", code=page.app.tokens.new_sign_in_code(page.principal.key))})


def sign_in(page: Page) -> Response:
    if cookie := page.app.tokens.sign_in(page.form.get("token", "").strip()):
        return _signed_in(page, cookie, page.go())
    return page.render("sign_in", 401, error="That token is unknown, revoked or expired.")


def sign_out(page: Page) -> Response:
    page.app.tokens.sign_out(page.request.cookies.get(SIGN_IN_COOKIE, ""))
    response = page.go("/sign-in")
    response.delete_cookie(SIGN_IN_COOKIE)
    return response


def tokens(page: Page, made: NewToken | None = None) -> Response:
    listed = page.app.tokens.all(page.call)
    return page.render("tokens", tokens=listed[::-1], known=page.app.projects.visible(page.call), made=made)


def create_token(page: Page) -> Response:
    page.caller.require_full_access("Managing tokens")
    role = Role.__members__.get(page.text("role").upper())
    if role is None:
        raise InvalidInputError("Choose a role.")
    made = page.app.tokens.create(
        page.call, page.text("name"), role, page.form.getlist("projects"), page.text("expires")
    )
    response = tokens(page, made)
    # The first token would otherwise lock out the very person who made it.
    if made.is_first and not page.call.caller.is_owner and (cookie := page.app.tokens.sign_in(made.secret)):
        return _signed_in(page, cookie, response)
    return response


def revoke_token(page: Page) -> Response:
    page.app.tokens.revoke(page.call, page.text("name"))
    return page.go("/tokens")


def _signed_in(page: Page, cookie: str, response: Response) -> Response:
    page.set_cookie(response, SIGN_IN_COOKIE, cookie, int(SIGN_IN_LIFETIME.total_seconds()))
    return response
