"""Use cases: reviewing a project's memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lorebank_core.context.use_cases import ProjectContext
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.errors import ConflictError, InvalidInputError, NotFoundError
from lorebank_core.files.kind import FileKind
from lorebank_core.files.record_links import prefix_of
from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.checks import MAX_BATCH
from lorebank_core.records.lookup import get_record
from lorebank_core.records.sessions import Sessions
from lorebank_core.records.write_reporter import WriteReporter, note_deleted
from lorebank_core.records.writer import RecordWriter
from lorebank_core.review.corrections import recent_corrections
from lorebank_core.review.queue import queue_of
from lorebank_core.store.store import Store
from lorebank_core.text import count_of
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Role
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import HANDOFF
from lorebank_core.values.review import Correction, ReviewItem, Verdict
from lorebank_core.values.writes import RecordUpdate
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace

_SUMMARIES = {Verdict.CONFIRM: "Confirmed {}", Verdict.RETIRE: "Deleted {}"}


@dataclass(frozen=True)
class Review:
    _store: Store
    _workspace: Workspace
    _scopes: Scopes
    _context: ProjectContext
    _files: FileKind
    _sessions: Sessions
    _writer: RecordWriter
    _reporter: WriteReporter
    _accesses: AccessCounter
    _reading: LocalReading

    def queue(self, call: Call) -> list[ReviewItem]:
        """The project's records and notes that need a look."""
        findings = self._context.validate(call).findings
        call, scope = self._scopes.narrowed(call)
        self._accesses.save()
        hidden = self._files.note_flagger(call).hidden_ids(self._scopes.covered(call))
        items = queue_of(self._store, call, scope, findings, set(hidden))
        return [replace(each, name=self._name_of(call, each.path)) if each.path else each for each in items]

    def corrections(self, call: Call) -> list[Correction]:
        self._reading.await_fresh(call.patience)
        return recent_corrections(self._store, self._scopes.narrowed(call)[0])

    def begin_pass(self, call: Call) -> str | None:
        """Makes the caller's next changes a snapshot of their own, and returns the name of their project."""
        call.caller.require(Role.WRITE)
        call, scope = self._scopes.narrowed(call)
        self._sessions.end_session(call, scope)
        return self._scopes.name_of(scope)

    def settle(
        self, call: Call, verdict: Verdict, ids: Sequence[int], paths: Sequence[str] = ()
    ) -> list[Snapshot]:
        """Confirms or retires all of these records, or none. Confirming a note dismisses its flags."""
        if len(ids) > MAX_BATCH:
            raise InvalidInputError(f"{MAX_BATCH:,} records can be settled at once. Choose fewer.")
        if paths and verdict is Verdict.RETIRE:
            raise InvalidInputError(
                f"{paths[0]} is a note, and Lorebank changes no note. Delete the file, or mark it "
                "as superseded."
            )
        notes = self._notes_among(call, paths, ids if verdict is Verdict.CONFIRM else ())
        with self._writer.transaction(call.caller):
            records = [get_record(self._store, call.caller, each) for each in dict.fromkeys(ids)]
            for record in records:
                if record.body.kind == HANDOFF:
                    raise InvalidInputError(
                        f"Record {record.id} is a handoff. Close it with `lorebank handoff --done`."
                    )
                if not record.body.is_active:
                    raise ConflictError(
                        f"Record {record.id} is already {record.body.state}, so nothing was changed."
                    )
            # Private records have snapshots of their own.
            scopes = [each.scope for each in records]
            changes = {each: self._sessions.open_session(call, each, separate=True) for each in set(scopes)}
            changed = [
                self._writer.delete(call, each.id)
                if verdict is Verdict.RETIRE
                else self._writer.update(call, each.id, RecordUpdate(confirms=True))
                for each in records
            ]
            snapshots = [
                self._sessions.take_snapshot(
                    change, _SUMMARIES[verdict].format(count_of(scopes.count(scope), "record"))
                )
                for scope, change in changes.items()
            ]
            for note in notes:
                for concern in note.concerns:
                    self._context.dismiss(call, concern.key or "", f"{note.name}: {concern.message}")
        self._reporter.finish_bulk(call, list(filter(None, changed)))
        for record in records if verdict is Verdict.RETIRE else ():
            note_deleted(call, record)
        return snapshots

    def _name_of(self, call: Call, path: str) -> str:
        for source in sorted(self._workspace.sources_of(call), key=lambda each: -len(each.path)):
            root = self._workspace.client_path(call.caller, source)
            if path.startswith(root) and path[len(root) :][:1] in "/\\":
                return prefix_of(source) + path[len(root) + 1 :].replace("\\", "/")
        return path

    def _notes_among(self, call: Call, paths: Sequence[str], ids: Sequence[int]) -> list[ReviewItem]:
        """The queue's notes at these paths, and those that stand for these records."""
        bodies = (get_record(self._store, call.caller, each).body for each in ids)
        published = {each.published.path for each in bodies if each.published}
        queue = [each for each in self.queue(call) if each.path] if paths or published else []
        found = [each for each in queue if each.name in published]
        for path in paths:
            if not (named := [each for each in queue if path in (each.path, each.name)]):
                raise NotFoundError(f"{path} is not in the queue, so nothing was changed.")
            found += named
        return found
