"""What every page has in common: its guards, its headers, and its errors."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from importlib import resources
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import jinja2
from markupsafe import Markup
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from lorebank_core import errors
from lorebank_core.app.facade import Lorebank
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.projects import EVERY_PROJECT
from lorebank_core.values.scopes import UNASSIGNED
from lorebank_core.values.times import age_of, day_of
from lorebank_server.dashboard.excerpts import render_excerpt, render_prose
from lorebank_server.http.auth import MAX_BODY_BYTES, Principal
from lorebank_server.threads import run_for

ROOT = "/dashboard"

OWN_SCHEME = "lorebank://"
_CSRF_COOKIE = "lorebank_csrf"
_STATUSES = {
    errors.NotFoundError: 404,
    errors.RefusedError: 403,
    errors.ConflictError: 409,
    errors.UnavailableError: 503,
}
_STYLE = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def link(path: str = "", /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{ROOT}{path}?{urlencode(given)}" if given else f"{ROOT}{path}"


def link_to(address: str, line: int | None = None, end: int | None = None, project: str = "") -> str:
    """`lorebank://X` has its page at `/dashboard/X`; a path opens in the file viewer."""
    if address.startswith(OWN_SCHEME):
        return link(f"/{address.removeprefix(OWN_SCHEME)}", project=project)
    return link("/file", path=address, line=line, end=end, project=project) + ("#hit" if line else "")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "age": age_of,
        "day": day_of,
        "line": one_line,
        "prose": render_prose,
        "lead": partial(render_excerpt, in_one_line=True),
        "count": count_of,
        "number": "{:,}".format,
    }
    environment.globals |= {"link": link, "link_to": link_to, "style": Markup(_STYLE)}
    return environment


@dataclass
class Page:
    """One request to the dashboard: its input, and the ways to answer it."""

    app: Lorebank
    request: Request
    principal: Principal | None
    """Who is signed in. None only on the sign-in page."""
    csrf: str
    form: ImmutableMultiDict[str, str]

    @property
    def caller(self) -> Caller:
        if self.principal is None:
            raise errors.RefusedError("Sign in first.")
        return replace(self.principal.caller, client="dashboard")

    @cached_property
    def call(self) -> Call:
        """This request's call, about the project that its form or address names, or else about all."""
        return self.app.resolve(self.caller, self.text("project") or None).widened()

    @property
    def filtered_call(self) -> Call:
        """This request's call, for a page that is filtered by project. Fails if the project is unknown."""
        self.call.require_known_project()
        return self.call

    def chosen_project(self) -> str:
        """Returns the project that the request names, or else the only project, or else ""."""
        if named := self.text("project"):
            return named
        known = self._project_names()
        return known[0] if len(known) == 1 else ""

    def project_call(self) -> Call:
        """The call for a page about one project. It has no scope if the user has yet to choose."""
        call = self.app.resolve(self.caller, self.chosen_project() or EVERY_PROJECT)
        call.require_known_project()
        return call

    def text(self, name: str) -> str:
        """A field of the form, or else of the address. Browsers send every line break as CRLF."""
        value = self.form.get(name, self.request.query_params.get(name, ""))
        return value.replace("\r\n", "\n")

    def number(self, name: str, default: int | None = None) -> int:
        text = str(self.request.path_params.get(name, self.text(name))).strip()
        if text.removeprefix("-").isdecimal() and len(text) < 19:
            return int(text)
        if text or default is None:
            raise errors.InvalidInputError(f"`{name}` must be a whole number.")
        return default

    def project_name(self, scope: str) -> str | None:
        return self.app.projects.name_of(scope)

    def project_label(self, scope: str) -> str:
        return self.project_name(scope) or UNASSIGNED

    def render(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        caller = self.principal.caller if self.principal else None
        common = {
            "page": self,
            "project": self.text("project"),
            "projects": self._project_names() if caller and template != "error" else [],
            "may_write": bool(caller and caller.role >= Role.WRITE),
            "is_admin": bool(caller and caller.role is Role.ADMIN),
            "manages_tokens": bool(caller and caller.has_full_access),
        }
        html = _templates().get_template(f"{template}.html").render(common | values)
        return HTMLResponse(html.encode(errors="replace"), status)

    def _project_names(self) -> list[str]:
        return [each.name for each in self.app.projects.visible(self.app.resolve(self.caller))]

    def go(self, path: str = "", /, **query: object) -> RedirectResponse:
        """Redirects after a change: to the page that the form named, if it is one of ours, or else to
        `path`."""
        back = self.text("back")
        is_ours = back.startswith(f"{ROOT}/") and back.isprintable()
        return RedirectResponse(back if is_ours else link(path, **query), 303)

    def set_cookie(self, response: Response, name: str, value: str, max_age: int | None = None) -> None:
        is_tls = "https" in (self.request.url.scheme, self.request.headers.get("x-forwarded-proto"))
        # Lax, so that a link from elsewhere opens signed in; no GET changes anything.
        response.set_cookie(name, value, max_age, secure=is_tls, httponly=True, samesite="lax")


def route(app: Lorebank, method: str, path: str, view: Callable[[Page], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        csrf = request.cookies.get(_CSRF_COOKIE) or secrets.token_urlsafe(24)
        page = Page(app, request, request.state.principal, csrf, ImmutableMultiDict())
        try:
            if method == "POST":
                page.form = await _form_of(request)
                _check_origin(page)
            caller = page.principal.caller if page.principal else Caller(author="")
            response = await run_for(caller, f"{method} {path}", partial(view, page))
        except errors.LorebankError as error:
            status = status_for(error)
            is_api = not path.startswith(ROOT)
            response = (
                JSONResponse({"error": str(error)}, status)
                if is_api
                else page.render("error", status, error=error)
            )
        response.headers.update(_HEADERS)
        if csrf != request.cookies.get(_CSRF_COOKIE):
            page.set_cookie(response, _CSRF_COOKIE, csrf)
        return response

    return Route(path, endpoint, methods=[method])


def status_for(error: errors.LorebankError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


async def _form_of(request: Request) -> ImmutableMultiDict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise errors.InvalidInputError(f"A form may have {MAX_BODY_BYTES >> 20} MiB.")
    try:
        return ImmutableMultiDict(
            parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=1000)
        )
    except ValueError as error:
        raise errors.InvalidInputError("The form has too many fields.") from error


def _check_origin(page: Page) -> None:
    """Refuses a form that another site made a browser post. So could another port of this host, which shares
    our cookies."""
    if page.principal and page.principal.has_bearer:
        return
    headers = page.request.headers
    if site := headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    else:
        is_ours = "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host")
    if not (
        is_ours
        and hmac.compare_digest(page.form.get("csrf", "").encode(), page.csrf.encode(errors="replace"))
    ):
        raise errors.RefusedError("This form did not come from the dashboard. Reload the page and try again.")
