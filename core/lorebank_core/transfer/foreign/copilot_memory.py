"""Copilot Memory's `memory.db`. Its schema is not published, so columns are known by their names."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator

from lorebank_core.errors import InvalidInputError
from lorebank_core.records.checks import kind_of
from lorebank_core.text import count_of
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem, text_of, time_of

_MEANINGS = {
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
_MOST_ACCESSES = 2**31


def memory_table(tables: dict[str, list[str]]) -> str | None:
    fitting = [name for name, columns in tables.items() if "content" in _understood(columns)]
    named = [name for name in fitting if "memor" in name.lower() or "category" in _understood(tables[name])]
    return max(named, key=lambda name: len(_understood(tables[name])), default=None)


def read_copilot_memory(
    connection: sqlite3.Connection, tables: dict[str, list[str]], table: str
) -> ImportBatch:
    columns, notes = _understood(tables[table]), []
    if unknown := [name for name in tables[table] if name not in columns.values()]:
        notes.append(f"Not understood, and left out: the columns {', '.join(unknown)} of {table}.")
    if others := [name for name in tables if name != table]:
        notes.append(f"Not understood, and left out: the tables {', '.join(others)}.")
    rows = connection.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
    return ImportBatch("Copilot Memory", _items(rows, columns, notes), notes)


def _understood(columns: list[str]) -> dict[str, str]:
    spelt = {name.lower(): name for name in columns}
    found = {meaning: [spelt[n] for n in names if n in spelt] for meaning, names in _MEANINGS.items()}
    return {meaning: names[0] for meaning, names in found.items() if names}


def _items(rows: sqlite3.Cursor, columns: dict[str, str], notes: list[str]) -> Iterator[ImportItem]:
    odd: Counter[str] = Counter()
    for number, row in enumerate(rows, start=1):
        values = {meaning: row[columns[meaning]] if meaning in columns else None for meaning in _MEANINGS}
        if values["deleted"] not in (None, 0, "", "0", "false"):
            odd["Left out: {}, marked as deleted."] += 1
            continue
        content, tags, category = (
            text_of(values["content"]),
            _tags(values["tags"]),
            text_of(values["category"]),
        )
        try:
            kind = kind_of(category)
        except InvalidInputError:
            kind, tags = None, [*tags, category]
        created, accesses = time_of(values["created"]), values["accesses"]
        odd["The time of {} was not understood; it is now."] += bool(values["created"] and not created)
        yield ImportItem(
            f"memory {values['id'] or number}",
            f"{values['id']} {created}" if created and values["id"] else f"{category} {tags} {content}",
            content,
            kind,
            tags,
            text_of(values["project"]).strip() or None,
            created,
            time_of(values["updated"]),
            access_count=min(max(accesses, 0), _MOST_ACCESSES) if isinstance(accesses, int) else 0,
        )
    notes += [note.format(count_of(count, "row")) for note, count in odd.items() if count]


def _tags(value: object) -> list[str]:
    text = text_of(value)
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    return [text_of(tag) for tag in listed] if isinstance(listed, list) else text.split(",")
