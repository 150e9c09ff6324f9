"""Reading our own export into a store, which may hold some or all of it already."""

import bisect
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from lorebank_core.conversations.transcripts.cleaning import clean_part
from lorebank_core.errors import InvalidInputError
from lorebank_core.store.store import ConstraintError, Store
from lorebank_core.transfer.ids import ImportedIds
from lorebank_core.transfer.steps import write_in_steps
from lorebank_core.values.caller import AUTHOR_ID, local_author_id
from lorebank_core.values.conversations import Forgotten
from lorebank_core.values.export_lines import (
    EXPORT_VERSION,
    ConversationLine,
    DismissalLine,
    EndLine,
    ExportLine,
    ForgottenLine,
    HeaderLine,
    ProjectLine,
    RecordLine,
    RevisionLine,
    SnapshotLine,
)
from lorebank_core.values.flags import Dismissal
from lorebank_core.values.projects import GLOBAL, Project
from lorebank_core.values.records import LARGEST_ID, Action, Body, ChangeInfo, Record
from lorebank_core.values.scopes import (
    is_unassigned,
    moved_to,
    private_author_of,
    project_id_of,
    shared_scope,
    sole_reader_of,
    unassigned_scope,
)
from lorebank_core.values.times import timestamp
from lorebank_core.values.transfer import ImportSummary
from lorebank_core.workspace.registry import ProjectRegistry

_LINE = msgspec.json.Decoder(ExportLine)


class ImportedExport(NamedTuple):
    summary: ImportSummary
    has_private: bool
    """Whether the export holds anything that is its author's alone."""
    owner: str | None
    """The author id of the exported store's owner, if the export says."""


def import_export(store: Store, text_lines: Iterable[str], *, is_shared: bool = False) -> ImportedExport:
    """Adds what an export has and the store lacks. If it is cut short, the same import goes on from there."""
    importer = _Importer(store)

    def take(numbered: tuple[int, ExportLine]) -> None:
        number, line = numbered
        try:
            importer.take(line)
        except (KeyError, ValueError, OverflowError, ConstraintError) as error:
            raise _damaged(f"line {number} does not fit the lines before it: {error}") from error

    write_in_steps(
        store,
        _parsed(text_lines),
        take,
        importer.keep_later_local_changes,
        importer.finish,
        is_shared=is_shared,
    )
    return ImportedExport(importer.summary, importer.has_private, importer.owner)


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

    Ids are kept where they are free; all that refers to one that is not gets the new id. Others may write
    between two steps, and must see no record without a revision: so a record or a snapshot only reserves
    its id, and is made with its first revision."""

    def __init__(self, store: Store) -> None:
        self.summary = ImportSummary("Lorebank")
        self._store = store
        self._log = store.log
        self._projects: dict[str, str] = {}
        self._parents: dict[str, str] = {}
        """The parent of each project that is new here. Keys and values are the file's ids."""
        self._known_projects = {project.id for project in store.projects.all()}
        self._records = ImportedIds(store, "records")
        self._snapshots = ImportedIds(store, "snapshots")
        self._purged: set[int] = set()
        """The file's ids of the records that were purged here."""
        self._new_records: dict[int, RecordLine] = {}
        self._new_snapshots: dict[int, SnapshotLine] = {}
        """The records and snapshots that are not created yet, keyed by the file's ids."""
        self._snapshot_positions: dict[int, int] = {}
        """Each snapshot's position in the file's log, by the file's id."""
        self._appended: dict[int, int] = {}
        """The position of the latest revision that the file has given each record, keyed by our id."""
        self._positions: list[tuple[int, int]] = [(0, 0)]
        """Pairs of a position in the file's log and the matching position in ours."""
        self._unplaced: set[int] = set()
        """The file's ids of the snapshots that are new or have changed."""
        self._local: dict[int, Record] = {}
        """Records as they were here before the file added to them."""
        self.owner: str | None = None
        self.has_private = False

    def take(self, line: ExportLine) -> None:
        if isinstance(line, HeaderLine):
            self.finish()  # Of an earlier export in the same file.
            if line.owner and not AUTHOR_ID.fullmatch(line.owner):
                raise ValueError("its owner is no author id")
            self.owner = self.owner or line.owner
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
        elif isinstance(line, DismissalLine):
            dismissal = Dismissal(line.key, line.description, line.author, _stamp(line.at))
            self.summary.dismissals += self._store.dismissals.add(self._projects[line.project_id], dismissal)
        elif isinstance(line, ForgottenLine):
            self._take_rule(line.rule)
        elif isinstance(line, ConversationLine):
            self._take_conversation(line)

    def finish(self) -> None:
        if self._new_records:
            raise _damaged("a record has no revision")
        for part, whole in self._parents.items():
            parent = self._projects.get(whole)
            # A project that was here already may have tokens, which must not reach further.
            if parent and parent not in self._known_projects:
                self._store.projects.set_origin(self._projects[part], parent, is_part=True)
        for file_id in self._unplaced:
            position = self._snapshot_positions[file_id]
            ours = self._positions[bisect.bisect(self._positions, (position, LARGEST_ID)) - 1][1]
            self._store.snapshots.set_position(self._snapshot(file_id), ours)
        self.keep_later_local_changes()
        self._positions, self._unplaced = [(0, 0)], set()

    def keep_later_local_changes(self) -> None:
        """Where a record has changed in both stores, the later change stands. Both stay in the history."""
        for local in self._local.values():
            merged = self._store.records.get(local.id)
            if merged and merged.body != local.body and merged.updated_at < local.updated_at:
                self._log.append(
                    local.id, local.body, Action.MERGED, ChangeInfo(local.author, "import", local.updated_at)
                )
        self._local = {}

    def _take_rule(self, rule: Forgotten) -> None:
        """Adds a rule to forget. An import only adds, so a rule that would erase something is left out."""
        if not rule.project_id or rule.project_id in self._projects:
            ours = replace(rule, project_id=self._projects.get(rule.project_id, ""))
            if not self._store.conversations.covered_by(ours):
                self._store.conversations.forget(ours)

    def _take_conversation(self, line: ConversationLine) -> None:
        table, part = self._store.conversations, clean_part(line.part)
        part = replace(part, exchanges=[each for each in part.exchanges if not each.is_rewound])
        self.has_private = True
        known = table.get(line.owner, part.conversation.id)
        project_id = known.project_id if known else self._projects[line.project_id]
        receipt = table.put(line.owner, project_id, part, is_checked=False)
        self.summary.conversations += receipt.has > receipt.had and not (known or part.skipped)

    def _take_record(self, line: RecordLine) -> None:
        self._purged.discard(line.id)  # It may have been another's id in an earlier export of the same file.
        if self._store.erasures.was_purged(line.uid):
            self._purged.add(line.id)
            return
        self.has_private |= bool(sole_reader_of(line.scope))
        if (record_id := self._store.rows.find_record(line.uid)) is None:
            self._records.ask_for(line.id)
            self._new_records[line.id] = replace(
                line, scope=self._scope(line.scope), created_at=_stamp(line.created_at)
            )
        else:
            self._store.records.raise_accesses(record_id, line.access_count, line.accessed_at)
            self._records[line.id] = record_id

    def _take_snapshot(self, line: SnapshotLine) -> None:
        rows, open_until = self._store.rows, line.open_until and _stamp(line.open_until)
        ours = replace(line, scope=self._scope(line.scope), at=_stamp(line.at), open_until=open_until)
        self._snapshot_positions[line.id] = line.position
        if known := rows.find_snapshot(line.uid):
            snapshot_id, known_at = known
            self._snapshots[line.id] = snapshot_id
            if known_at >= ours.at:
                return
            rows.save_snapshot(snapshot_id, ours)
        else:
            self._snapshots.ask_for(line.id)
            self._new_snapshots[line.id] = ours
        self._unplaced.add(line.id)

    def _take_revision(self, line: RevisionLine) -> None:
        if line.record_id in self._purged:
            return
        is_new = self._make_record(line.record_id)
        record_id = self._records[line.record_id]
        local = None if is_new else self._store.records.get(record_id)
        if local is None and not is_new:
            return  # It was purged here.
        seq = self._log.seq_of(line.uid)
        if seq is None:
            if local and local.seq != self._appended.get(record_id):
                self._local[record_id] = local
            snapshot_id = self._snapshot(line.snapshot_id) if line.snapshot_id else None
            change = ChangeInfo(line.author, line.client, _stamp(line.at), snapshot_id)
            seq = self._log.append(
                record_id, self._with_our_ids(line.body), line.action, change, line.uid
            ).seq
            self._appended[record_id] = seq
            if line.snapshot_id:
                self._store.snapshots.set_position(snapshot_id, seq)  # Until its own position is known.
                self._unplaced.add(line.snapshot_id)
            self.summary.revisions += 1
        self._positions.append((line.seq, max(seq, self._positions[-1][1])))

    def _make_record(self, file_id: int) -> bool:
        """Creates a record whose id was only reserved so far. Returns False if it exists already."""
        line = self._new_records.pop(file_id, None)
        if line is None:
            return False
        if (made_meanwhile := self._store.rows.find_record(line.uid)) is not None:
            self._records[file_id] = made_meanwhile
            return False
        record_id = self._records.for_making(file_id)
        if record_id != file_id:
            self.summary.changed_ids[file_id] = record_id
        self._log.begin_record(line.scope, line.author, line.created_at, line.uid, record_id)
        self._store.records.raise_accesses(record_id, line.access_count, line.accessed_at)
        self.summary.records += 1
        return True

    def _snapshot(self, file_id: int) -> int:
        """Returns our id for a snapshot, creating the snapshot if its id was only reserved so far."""
        if line := self._new_snapshots.pop(file_id, None):
            if made_meanwhile := self._store.rows.find_snapshot(line.uid):
                self._snapshots[file_id] = made_meanwhile[0]
            else:
                snapshot_id = self._snapshots.for_making(file_id)
                if snapshot_id != file_id:
                    self.summary.changed_snapshot_ids[file_id] = snapshot_id
                self._store.rows.save_snapshot(snapshot_id, line)
                self.summary.snapshots += 1
        return self._snapshots[file_id]

    def _with_our_ids(self, body: Body) -> Body:
        retired = list(filter(None, map(self._records.get, body.superseded_ids)))
        return replace(
            body.superseding(retired),
            superseded_by=self._records.get(body.superseded_by or 0),
            expires_at=body.expires_at and _stamp(body.expires_at),
        )

    def _scope(self, scope: str) -> str:
        if project_id := project_id_of(scope):
            return moved_to(scope, self._projects[project_id])
        if is_unassigned(scope):
            if private_author_of(scope):
                return scope
            # Formats 1 and 2 have the writer's name here, and later ones an author id.
            return unassigned_scope(local_author_id(scope.partition(":")[2]))
        if shared_scope(scope) != GLOBAL:
            raise ValueError(f"{scope[:60]!r} is no scope")
        return scope
