"""The reader for ContextBridge's `memories.db`."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from lorebank_core.text import count_of
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem, text_of, time_of
from lorebank_core.values.records import HANDOFF


def is_context_bridge(tables: dict[str, list[str]]) -> bool:
    return "is_deleted" in tables.get("memories", ()) and "tag_id" in tables.get("memory_tags", ())


def read_context_bridge(connection: sqlite3.Connection, tables: dict[str, list[str]]) -> ImportBatch:
    [deleted] = connection.execute("SELECT count(*) FROM memories WHERE is_deleted").fetchone()
    notes = [f"Left out: {count_of(deleted, 'deleted row')}."] if deleted else []
    return ImportBatch("ContextBridge", _items(connection, "handoffs" in tables), notes)


def _items(connection: sqlite3.Connection, has_handoffs: bool) -> Iterator[ImportItem]:
    tags = defaultdict(list)
    query = "SELECT memory_id, name FROM memory_tags JOIN tags ON tags.id = tag_id ORDER BY tag_id"
    for memory_id, name in connection.execute(query):
        tags[memory_id].append(text_of(name))
    query = "SELECT id, content, created_at, updated_at FROM memories WHERE NOT coalesce(is_deleted, 0)"
    for id_, content, created, updated in connection.execute(f"{query} ORDER BY id"):
        yield ImportItem(
            f"memory {id_}",
            f"memory {id_} {created}",
            text_of(content),
            tags=tags[id_],
            created_at=time_of(created),
            updated_at=time_of(updated),
        )
    if not has_handoffs:
        return
    query = "SELECT id, content, project, created_at, expires_at FROM handoffs ORDER BY id"
    for id_, content, project, created, expires in connection.execute(query):
        yield ImportItem(
            f"handoff {id_}",
            f"handoff {id_} {created}",
            text_of(content),
            HANDOFF,
            project=text_of(project).strip() or None,
            created_at=time_of(created),
            expires_at=time_of(expires),
        )
