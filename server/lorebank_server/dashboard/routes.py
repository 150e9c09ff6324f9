"""The dashboard's addresses."""

from starlette.routing import Route

from lorebank_core.app.facade import Lorebank
from lorebank_server.dashboard import (
    access,
    api,
    conversations,
    documents,
    history,
    overview,
    project,
    records,
    review,
    search,
)
from lorebank_server.dashboard.page import route
from lorebank_server.gateway_address import SIGN_IN_LINK_PATH

VIEWS = [
    ("GET", "/dashboard", overview.show),
    ("GET", "/dashboard/search", search.show),
    ("GET", "/dashboard/project", project.show),
    ("GET", "/dashboard/files", documents.browse),
    ("GET", "/dashboard/file", documents.show_file),
    ("GET", "/dashboard/records", records.browse),
    ("GET", "/dashboard/records/new", records.blank),
    ("POST", "/dashboard/records/new", records.add),
    ("GET", "/dashboard/records/{id}", records.show),
    ("POST", "/dashboard/records/{id}", records.edit),
    ("POST", "/dashboard/records/{id}/delete", records.delete),
    ("POST", "/dashboard/records/{id}/restore", records.restore),
    ("POST", "/dashboard/records/{id}/supersede", records.supersede),
    ("GET", "/dashboard/handoffs", records.handoffs),
    ("POST", "/dashboard/handoffs/{id}/acknowledge", records.acknowledge),
    ("GET", "/dashboard/conversations", conversations.browse),
    ("GET", "/dashboard/conversations/{id}", conversations.show),
    ("POST", "/dashboard/conversations/{id}/forget", conversations.forget),
    ("GET", "/dashboard/conversations/{id}/{position}", conversations.show),
    ("GET", "/dashboard/review", review.show),
    ("POST", "/dashboard/review", review.settle),
    ("POST", "/dashboard/flags/dismiss", review.dismiss),
    ("POST", "/dashboard/flags/undo", review.undo_dismissal),
    ("GET", "/dashboard/commits/{id}", documents.show_commit),
    ("GET", "/dashboard/history", history.show),
    ("GET", "/dashboard/history/diff", history.compare),
    ("GET", "/dashboard/history/{id}/rollback", history.preview),
    ("POST", "/dashboard/history/{id}/rollback", history.roll_back),
    ("GET", "/dashboard/tokens", access.tokens),
    ("POST", "/dashboard/tokens", access.create_token),
    ("POST", "/dashboard/tokens/revoke", access.revoke_token),
    ("GET", "/dashboard/sign-in", access.ask_for_token),
    ("POST", "/dashboard/sign-in", access.sign_in),
    ("POST", "/dashboard/sign-out", access.sign_out),
    ("POST", SIGN_IN_LINK_PATH, access.sign_in_link),
    ("GET", "/api/dashboard/stats", api.stats),
    ("GET", "/api/dashboard/handoffs", api.handoffs),
    ("GET", "/api/dashboard/memories", api.memories),
]


def dashboard_routes(app: Lorebank) -> list[Route]:
    return [route(app, *view) for view in VIEWS]
