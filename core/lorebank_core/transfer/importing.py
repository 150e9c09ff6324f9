"""Reading our own export into a store, which may hold some or all of it already."""

import bisect
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from lorebank_core.errors import InvalidInputError
from lorebank_core.records.log import ChangeInfo, RecordLog
from lorebank_core.values import export_lines as lines
from lorebank_core.values.projects import GLOBAL, Project
from lorebank_core.values.records import LARGEST_ID, Action, Record, State
from lorebank_core.values.scopes import UNASSIGNED, project_id_of, project_scope
from lorebank_core.values.times import timestamp
from lorebank_core.workspace.registry import ProjectRegistry

_LINE = msgspec.json.Decoder(lines.Line)
# An id near the end of the range would leave no room for new ones.
_LARGEST_KEPT_ID = LARGEST_ID >> 16


def import_export(log: RecordLog, text_lines: Iterable[str]) -> Counter[str]:
    """All or nothing. Returns how many of each type of line were new."""
    with log.database.write() as connection:
        importer = _Importer(log, connection)
        for number, line in _parsed(text_lines):
            try:
                importer.take(line)
            except (KeyError, ValueError, OverflowError, sqlite3.IntegrityError) as error:
                raise _damaged(f"line {number} does not fit the lines before it: {error}") from error
        importer.finish()
    return importer.added


def _damaged(reason: str) -> InvalidInputError:
    return InvalidInputError(f"The export is damaged ({reason}). Nothing was imported.")


def _parsed(text_lines: Iterable[str]) -> Iterator[tuple[int, lines.Line]]:
    seen = None
    for number, text in enumerate(text_lines, start=1):
        if not text.strip():
            continue
        try:
            line = _LINE.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise _damaged(f"line {number}: {error}") from error
        if isinstance(line, lines.Header) != (seen is None):
            raise _damaged(f"line {number} is out of place")
        if isinstance(line, lines.Header) and line.version > lines.VERSION:
            raise InvalidInputError(f"The export has format {line.version}, from a newer Lorebank. Upgrade.")
        if isinstance(line, lines.End):
            if line.lines != seen:
                raise _damaged(f"it should have {line.lines} lines before its last, and has {seen}")
            seen = None
        else:
            seen = (seen or 0) + 1
            yield number, line
    if seen is not None:
        raise _damaged("its end is missing")


def _stamp(text: str) -> str:
    return timestamp(datetime.fromisoformat(text))


class _Importer:
    """Ids are kept where they are free; all that refers to one that is not gets the new id."""

    def __init__(self, log: RecordLog, connection: sqlite3.Connection) -> None:
        self.added: Counter[str] = Counter()
        self._log = log
        self._connection = connection
        self._head_before = log.head()
        self._projects: dict[str, str] = {}
        self._records: dict[int, int | None] = {}
        """None for a record that was purged here."""
        self._snapshots: dict[int, int] = {}
        self._positions: list[tuple[int, int]] = [(0, 0)]
        """The file's positions in its log, and ours."""
        self._unplaced: list[tuple[int, int]] = []
        self._local: dict[int, Record] = {}
        """Records as they were here before the file added to them."""

    def take(self, line: lines.Line) -> None:
        if isinstance(line, lines.Header):
            self.finish()  # Of an earlier export in the same file.
        elif isinstance(line, lines.ProjectLine):
            project = Project(line.id, line.name, tuple(line.aliases))
            self._projects[line.id], is_new = ProjectRegistry(self._log.database).adopt(project, line.marks)
            self.added["project"] += is_new
        elif isinstance(line, lines.RecordLine):
            self._take_record(line)
        elif isinstance(line, lines.SnapshotLine):
            self._take_snapshot(line)
        elif isinstance(line, lines.RevisionLine):
            self._take_revision(line)

    def finish(self) -> None:
        if self._connection.execute("SELECT 1 FROM records WHERE seq = 0").fetchone():
            raise _damaged("a record has no revision")
        for snapshot_id, position in self._unplaced:
            ours = self._positions[bisect.bisect(self._positions, (position, LARGEST_ID)) - 1][1]
            self._connection.execute("UPDATE snapshots SET position = ? WHERE id = ?", (ours, snapshot_id))
        for local in self._local.values():
            # Changed in both stores: the later change stands, and both stay in the history.
            merged = self._log.get(local.id)
            if merged and merged.body != local.body and merged.updated_at < local.updated_at:
                self._log.append(
                    local.id, local.body, Action.MERGED, ChangeInfo(local.author, "import", local.updated_at)
                )
        self._positions, self._unplaced, self._local = [(0, 0)], [], {}

    def _take_record(self, line: lines.RecordLine) -> None:
        row = self._connection.execute("SELECT id, state FROM records WHERE uid = ?", (line.uid,)).fetchone()
        if row:
            record_id = row["id"]
        else:
            scope, created_at = self._scope(line.scope), _stamp(line.created_at)
            record_id = self._log.begin(
                scope, line.author, created_at, line.uid, self._if_free("records", line.id)
            )
            self.added["record"] += 1
        self._records[line.id] = None if row and row["state"] == State.PURGED else record_id
        self._connection.execute(
            "UPDATE records SET access_count = ?1, accessed_at = ?2 WHERE id = ?3 AND access_count < ?1",
            (line.access_count, line.accessed_at, record_id),
        )

    def _take_snapshot(self, line: lines.SnapshotLine) -> None:
        row = self._connection.execute("SELECT id, at FROM snapshots WHERE uid = ?", (line.uid,)).fetchone()
        snapshot_id = row["id"] if row else self._if_free("snapshots", line.id)
        if not row or row["at"] < _stamp(line.at):
            [[snapshot_id]] = self._connection.execute(
                "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
                " SET (at, open_until, summary, files) = (excluded.at, excluded.open_until, excluded.summary,"
                " excluded.files) RETURNING id",
                (
                    *(
                        snapshot_id,
                        line.uid,
                        self._scope(line.scope),
                        line.author,
                        line.client,
                        _stamp(line.at),
                    ),
                    *(line.open_until and _stamp(line.open_until), line.summary, json.dumps(line.files)),
                ),
            ).fetchall()
            self._unplaced.append((snapshot_id, line.position))
            self.added["snapshot"] += not row
        self._snapshots[line.id] = snapshot_id or 0

    def _take_revision(self, line: lines.RevisionLine) -> None:
        record_id = self._records[line.record_id]
        row = self._connection.execute("SELECT seq FROM revisions WHERE uid = ?", (line.uid,)).fetchone()
        if record_id is None:
            return
        if row:
            seq = row["seq"]
        else:
            local = self._log.get(record_id)
            if local and local.seq <= self._head_before:
                self._local[record_id] = local
            body = replace(
                line.body,
                supersedes=self._records.get(line.body.supersedes or 0),
                superseded_by=self._records.get(line.body.superseded_by or 0),
                expires_at=line.body.expires_at and _stamp(line.body.expires_at),
            )
            snapshot_id = self._snapshots[line.snapshot_id] if line.snapshot_id else None
            change = ChangeInfo(line.author, line.client, _stamp(line.at), snapshot_id)
            seq = self._log.append(record_id, body, line.action, change, line.uid).seq
            self.added["revision"] += 1
        self._positions.append((line.seq, max(seq, self._positions[-1][1])))

    def _scope(self, scope: str) -> str:
        if project_id := project_id_of(scope):
            return project_scope(self._projects[project_id])
        if scope != GLOBAL and not scope.startswith(f"{UNASSIGNED}:"):
            raise ValueError(f"{scope[:60]!r} is no scope")
        return scope

    def _if_free(self, table: str, id_: int) -> int | None:
        """Ids come in rising order, so one above all that were ever given out cannot meet a later one's."""
        row = self._connection.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
        return id_ if (row[0] if row else 0) < id_ <= _LARGEST_KEPT_ID else None
