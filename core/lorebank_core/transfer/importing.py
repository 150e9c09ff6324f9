"""Reading our own export into a store, which may hold some or all of it already."""

import bisect
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from lorebank_core.errors import InvalidInputError
from lorebank_core.store.store import ConstraintError, Store
from lorebank_core.values.export_lines import (
    EXPORT_VERSION,
    EndLine,
    ExportLine,
    HeaderLine,
    ProjectLine,
    RecordLine,
    RevisionLine,
    SnapshotLine,
)
from lorebank_core.values.projects import GLOBAL, Project
from lorebank_core.values.records import LARGEST_ID, Action, ChangeInfo, Record
from lorebank_core.values.scopes import UNASSIGNED, project_id_of, project_scope
from lorebank_core.values.times import timestamp
from lorebank_core.values.transfer import ImportSummary
from lorebank_core.workspace.registry import ProjectRegistry

_LINE = msgspec.json.Decoder(ExportLine)


def import_export(store: Store, text_lines: Iterable[str]) -> ImportSummary:
    """Adds what an export has and the store lacks: all of it, or nothing."""
    with store.write():
        importer = _Importer(store)
        for number, line in _parsed(text_lines):
            try:
                importer.take(line)
            except (KeyError, ValueError, OverflowError, ConstraintError) as error:
                raise _damaged(f"line {number} does not fit the lines before it: {error}") from error
        importer.finish()
    return importer.summary


def _damaged(reason: str) -> InvalidInputError:
    return InvalidInputError(f"The export is damaged ({reason}). Nothing was imported.")


def _parsed(text_lines: Iterable[str]) -> Iterator[tuple[int, ExportLine]]:
    seen = None
    for number, text in enumerate(text_lines, start=1):
        if not text.strip():
            continue
        try:
            line = _LINE.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise _damaged(f"line {number}: {error}") from error
        if isinstance(line, HeaderLine) != (seen is None):
            raise _damaged(f"line {number} is out of place")
        if isinstance(line, HeaderLine) and line.version > EXPORT_VERSION:
            raise InvalidInputError(f"The export has format {line.version}, from a newer Lorebank. Upgrade.")
        if isinstance(line, EndLine):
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
    """Takes in an export's lines, one at a time.

    Ids are kept where they are free; all that refers to one that is not gets the new id."""

    def __init__(self, store: Store) -> None:
        self.summary = ImportSummary("Lorebank")
        self._store = store
        self._log = store.log
        self._head_before = store.log.head()
        self._projects: dict[str, str] = {}
        self._parents: dict[str, str] = {}
        """Of the projects that are new here, by the file's ids."""
        self._known_projects = {project.id for project in store.projects.all()}
        self._records: dict[int, int | None] = {}
        """None for a record that was purged here."""
        self._snapshots: dict[int, int] = {}
        self._positions: list[tuple[int, int]] = [(0, 0)]
        """The file's positions in its log, and ours."""
        self._unplaced: list[tuple[int, int]] = []
        """Snapshots, by our id, with their position in the file's log."""
        self._local: dict[int, Record] = {}
        """Records as they were here before the file added to them."""

    def take(self, line: ExportLine) -> None:
        if isinstance(line, HeaderLine):
            self.finish()  # Of an earlier export in the same file.
        elif isinstance(line, ProjectLine):
            project = Project(line.id, line.name, tuple(line.aliases))
            self._projects[line.id], is_new = ProjectRegistry(self._store).import_project(
                project, line.remotes
            )
            if is_new:
                self.summary.projects += 1
                if line.part_of:
                    self._parents[line.id] = line.part_of
        elif isinstance(line, RecordLine):
            self._take_record(line)
        elif isinstance(line, SnapshotLine):
            self._take_snapshot(line)
        elif isinstance(line, RevisionLine):
            self._take_revision(line)

    def finish(self) -> None:
        if self._store.rows.has_record_without_revision():
            raise _damaged("a record has no revision")
        for part, whole in self._parents.items():
            parent = self._projects.get(whole)
            # A project that was here already may have tokens, which must not reach further.
            if parent and parent not in self._known_projects:
                self._store.projects.set_origin(self._projects[part], parent, is_part=True)
        for snapshot_id, position in self._unplaced:
            ours = self._positions[bisect.bisect(self._positions, (position, LARGEST_ID)) - 1][1]
            self._store.snapshots.set_position(snapshot_id, ours)
        for local in self._local.values():
            # Changed in both stores: the later change stands, and both stay in the history.
            merged = self._store.records.get(local.id)
            if merged and merged.body != local.body and merged.updated_at < local.updated_at:
                self._log.append(
                    local.id, local.body, Action.MERGED, ChangeInfo(local.author, "import", local.updated_at)
                )
        self._positions, self._unplaced, self._local = [(0, 0)], [], {}

    def _take_record(self, line: RecordLine) -> None:
        rows = self._store.rows
        if known := rows.find_record(line.uid):
            record_id, is_purged = known
        else:
            scope, created_at = self._scope(line.scope), _stamp(line.created_at)
            kept_id = rows.id_if_unused("records", line.id)
            record_id, is_purged = (
                self._log.begin_record(scope, line.author, created_at, line.uid, kept_id),
                False,
            )
            self.summary.records += 1
        self._records[line.id] = None if is_purged else record_id
        self._store.records.raise_accesses(record_id, line.access_count, line.accessed_at)

    def _take_snapshot(self, line: SnapshotLine) -> None:
        rows, at = self._store.rows, _stamp(line.at)
        snapshot_id: int | None
        if known := rows.find_snapshot(line.uid):
            snapshot_id, known_at = known
            if known_at >= at:
                self._snapshots[line.id] = snapshot_id
                return
        else:
            snapshot_id = rows.id_if_unused("snapshots", line.id)
            self.summary.snapshots += 1
        open_until = line.open_until and _stamp(line.open_until)
        ours = replace(line, scope=self._scope(line.scope), at=at, open_until=open_until)
        self._snapshots[line.id] = saved_id = rows.save_snapshot(snapshot_id, ours)
        self._unplaced.append((saved_id, line.position))

    def _take_revision(self, line: RevisionLine) -> None:
        record_id = self._records[line.record_id]
        if record_id is None:
            return
        seq = self._log.seq_of(line.uid)
        if seq is None:
            local = self._store.records.get(record_id)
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
            self.summary.revisions += 1
        self._positions.append((line.seq, max(seq, self._positions[-1][1])))

    def _scope(self, scope: str) -> str:
        if project_id := project_id_of(scope):
            return project_scope(self._projects[project_id])
        if scope != GLOBAL and not scope.startswith(f"{UNASSIGNED}:"):
            raise ValueError(f"{scope[:60]!r} is no scope")
        return scope
