"""Keeping out of the index what was erased while it was being embedded."""

from collections.abc import Sequence

from lorebank_core.code_history.points import commit_scope
from lorebank_core.conversations.points import POSITION_FIELD, conversation_document
from lorebank_core.files.indexed_files import scopes_of
from lorebank_core.index.protocol import Change, Point, Upsert
from lorebank_core.records.points import ID_FIELD
from lorebank_core.search.points import DOCUMENT_FIELD
from lorebank_core.store.store import Store
from lorebank_core.workspace.registry import ProjectRegistry


def without_erased(store: Store, changes: Sequence[Change]) -> list[Change]:
    points = [point for change in changes if isinstance(change, Upsert) for point in change.points]
    with store.read():
        erased = {
            point.id for find in (_of_records, _of_exchanges, _of_sources) for point in find(store, points)
        }
    kept = (
        Upsert([each for each in change.points if each.id not in erased])
        if isinstance(change, Upsert)
        else change
        for change in changes
    )
    return [change for change in kept if not isinstance(change, Upsert) or change.points]


def _of_records(store: Store, points: list[Point]) -> list[Point]:
    points = [each for each in points if ID_FIELD in each.payload]
    held = store.records.unpurged({each.payload[ID_FIELD] for each in points}) if points else set()
    return [each for each in points if each.payload[ID_FIELD] not in held]


def _of_exchanges(store: Store, points: list[Point]) -> list[Point]:
    points = [each for each in points if "conversation" in each.payload]
    if not points:
        return []
    rows = store.conversations.digests(
        {each.payload["conversation"] for each in points}, {each.payload[POSITION_FIELD] for each in points}
    )
    held = {(conversation_document(owner, id_), digest) for owner, id_, digest in rows}
    return [each for each in points if (each.payload[DOCUMENT_FIELD], each.payload["digest"]) not in held]


def _of_sources(store: Store, points: list[Point]) -> list[Point]:
    forgotten = store.sources.forgotten()
    scopes = {scope for id_, commits in forgotten.items() for scope in (*scopes_of(id_), commits)}
    if points := [each for each in points if each.payload["scope"] in scopes]:
        # Another checkout of the repository may still have the commits.
        scopes -= {commit_scope(each.source) for each in ProjectRegistry(store).sources()}
    return [each for each in points if each.payload["scope"] in scopes]
