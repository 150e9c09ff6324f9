"""Writing the store out: losslessly, or as pages to read."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from lorebank_core.context.pages import MARK, PAGES, render_page
from lorebank_core.records.store import RecordStore
from lorebank_core.store.database import Database
from lorebank_core.transfer.output import replacing
from lorebank_core.values import export_lines as lines
from lorebank_core.values.records import Body
from lorebank_core.workspace.git import REMOTE_KEY_PREFIX
from lorebank_core.workspace.registry import ProjectRegistry

SIGNATURE = b'{"type":"lorebank-export"'

# JSON allows these as they are, but many readers of lines break at them.
_LINE_BREAK = re.compile("\x85|\u2028|\u2029".encode())


def export_to(database: Database, path: Path) -> Counter[str]:
    with replacing(path, SIGNATURE) as draft, draft.open("wb") as file:
        return write_export(database, file)


def write_export(database: Database, file: BinaryIO) -> Counter[str]:
    """Returns how many lines of each type it wrote."""
    counts: Counter[str] = Counter()
    with database.read() as connection:
        for line in _lines(database, connection):
            file.write(_LINE_BREAK.sub(_escaped, msgspec.json.encode(line)) + b"\n")
            counts[str(line.__struct_config__.tag)] += 1
    file.write(msgspec.json.encode(lines.End(counts.total())) + b"\n")
    return counts


def export_pages(store: RecordStore, scopes: list[str], folder: Path, *, flat: bool) -> list[Path]:
    """Three pages for each scope, in a subfolder each unless `flat`."""
    written: list[Path] = []
    for scope in scopes:
        name = store.scopes.name_of(scope) or scope.replace(":", "-")
        place = folder if flat else folder / re.sub(r"[^\w.-]+|^\.", "_", name)
        if any(path.parent == place for path in written):
            place = place.with_name(f"{place.name}-{len(written)}")
        for page in PAGES:
            with replacing(place / page, MARK.encode()) as draft:
                draft.write_bytes(render_page(store.queries, scope, name, page).encode())
            written.append(place / page)
    return written


def _escaped(match: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(match[0].decode())


def _lines(database: Database, connection: sqlite3.Connection) -> Iterator[lines.Line]:
    yield lines.Header(lines.VERSION)
    for project in ProjectRegistry(database).projects():
        marks = connection.execute(
            "SELECT mark FROM project_marks WHERE project_id = ? AND mark LIKE ? ORDER BY 1",
            (project.id, f"{REMOTE_KEY_PREFIX}%"),
        )
        yield lines.ProjectLine(project.id, project.name, list(project.aliases), [mark for (mark,) in marks])
    for row in connection.execute("SELECT * FROM records WHERE state != 'purged' ORDER BY id"):
        yield msgspec.convert(dict(row), lines.RecordLine)
    for row in connection.execute("SELECT * FROM snapshots ORDER BY id"):
        yield msgspec.convert({**row, "files": json.loads(row["files"])}, lines.SnapshotLine)
    for row in connection.execute(
        "SELECT revisions.* FROM revisions JOIN records ON id = record_id"
        " WHERE state != 'purged' ORDER BY revisions.seq"
    ):
        body = msgspec.json.decode(row["body"], type=Body)
        yield msgspec.convert({**row, "body": body}, lines.RevisionLine)
