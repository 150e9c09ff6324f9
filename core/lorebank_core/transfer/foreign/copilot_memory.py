"""The reader for Copilot Memory's `memory.db`. Its schema is not published, so columns are known by name."""

import json
import sqlite3
from collections.abc import Iterator

from lorebank_core.errors import InvalidInputError
from lorebank_core.records.checks import kind_of
from lorebank_core.text import count_of
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem, text_of, time_of

_COLUMN_NAMES = {
    "id": ("id", "memory_id", "uuid"),
    "content": ("content", "text", "memory", "body"),
    "category": ("category", "type", "kind"),
    "tags": ("tags",),
    "project": ("project",),
    "created": ("created_at", "created", "timestamp"),
    "updated": ("updated_at", "updated", "modified_at"),
    "accesses": ("access_count", "accesses", "use_count"),
    "deleted": ("is_deleted", "deleted", "deleted_at"),
}
_MAX_ACCESS_COUNT = 2**31


def memory_table(tables: dict[str, list[str]]) -> str | None:
    """Returns the table that most likely holds the memories, if any does."""
    fitting = [name for name, columns in tables.items() if "content" in _known_columns(columns)]
    named = [
        name for name in fitting if "memor" in name.lower() or "category" in _known_columns(tables[name])
    ]
    return max(named, key=lambda name: len(_known_columns(tables[name])), default=None)


def read_copilot_memory(
    connection: sqlite3.Connection, tables: dict[str, list[str]], table: str
) -> ImportBatch:
    columns = _known_columns(tables[table])
    notes = []
    if unknown := [name for name in tables[table] if name not in columns.values()]:
        notes.append(f"Not understood, and left out: the columns {', '.join(unknown)} of {table}.")
    if others := [name for name in tables if name != table]:
        notes.append(f"Not understood, and left out: the tables {', '.join(others)}.")
    rows = connection.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
    return ImportBatch("Copilot Memory", _items(rows, columns, notes), notes)


def _known_columns(columns: list[str]) -> dict[str, str]:
    """Maps each field that we know to the column that holds it, where there is one."""
    by_lower_case = {name.lower(): name for name in columns}
    found = {
        field: [by_lower_case[n] for n in names if n in by_lower_case]
        for field, names in _COLUMN_NAMES.items()
    }
    return {field: names[0] for field, names in found.items() if names}


def _items(rows: sqlite3.Cursor, columns: dict[str, str], notes: list[str]) -> Iterator[ImportItem]:
    deleted = unknown_times = 0
    for number, row in enumerate(rows, start=1):
        values = {field: row[columns[field]] if field in columns else None for field in _COLUMN_NAMES}
        if values["deleted"] not in (None, 0, "", "0", "false"):
            deleted += 1
            continue
        content = text_of(values["content"])
        tags = _tags(values["tags"])
        category = text_of(values["category"])
        try:
            kind = kind_of(category)
        except InvalidInputError:
            kind, tags = None, [*tags, category]
        created, accesses = time_of(values["created"]), values["accesses"]
        if values["created"] and not created:
            unknown_times += 1
        yield ImportItem(
            label=f"memory {values['id'] or number}",
            key=f"{values['id']} {created}" if created and values["id"] else f"{category} {tags} {content}",
            content=content,
            kind=kind,
            tags=tags,
            project=text_of(values["project"]).strip() or None,
            created_at=created,
            updated_at=time_of(values["updated"]),
            access_count=min(max(accesses, 0), _MAX_ACCESS_COUNT) if isinstance(accesses, int) else 0,
        )
    if unknown_times:
        notes.append(f"The time of {count_of(unknown_times, 'row')} was not understood; it is now.")
    if deleted:
        notes.append(f"Left out: {count_of(deleted, 'row')}, marked as deleted.")


def _tags(value: object) -> list[str]:
    text = text_of(value)
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    return [text_of(tag) for tag in listed] if isinstance(listed, list) else text.split(",")
