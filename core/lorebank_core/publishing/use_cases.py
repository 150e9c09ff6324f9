"""Use cases: choosing records to publish, and noting that they are. The files are the command's to write."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lorebank_core.credentials.detector import REDACTED, find_secret
from lorebank_core.errors import ConflictError, InvalidInputError, RefusedError
from lorebank_core.files.kind import FileKind
from lorebank_core.files.record_links import prefix_of
from lorebank_core.publishing.follower import NoteFollower
from lorebank_core.records.lookup import get_record
from lorebank_core.records.sessions import Sessions
from lorebank_core.records.write_reporter import WriteReporter
from lorebank_core.store.store import Store
from lorebank_core.text import count_of
from lorebank_core.values.branches import TRUNK_NAMES
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Role
from lorebank_core.values.flags import Label, flag_lines
from lorebank_core.values.publishing import Published
from lorebank_core.values.records import OPEN_WORK_KINDS, PROGRESS_KINDS, Action, Body, Record
from lorebank_core.values.review import Publication, Publishable, WrittenNote
from lorebank_core.values.scopes import project_id_of, require_writable, with_private
from lorebank_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Publishing:
    _store: Store
    _workspace: Workspace
    _files: FileKind
    _sessions: Sessions
    _reporter: WriteReporter
    notes: NoteFollower

    def plan(self, call: Call, ids: Sequence[int]) -> Publication:
        """These records, or else all that were made on the call's branch. Each may have a refusal."""
        scope = self._scope_of(call)
        records = [get_record(self._store.whole, call.caller, each) for each in dict.fromkeys(ids)]
        flagger = self._files.note_flagger(call).flagger
        found = []
        for record in records or self._of_branch(call, scope):
            if refusal := _refusal(record, scope):
                # The record may hold a secret, or be private, so none of its text leaves the store.
                found.append(Publishable(replace(record, body=Body(record.body.kind, "")), refusal=refusal))
            else:
                flags = [each for each in flagger.of_record(record) if each.label is not Label.BRANCH]
                found.append(
                    Publishable(record, self._key_of(record), self._replaced_by(record), flag_lines(flags))
                )
        source = self._workspace.main_source(call, project_id_of(scope) or "")
        folder = prefix_of(replace(source, path=str(source.project_folder))) if source else ""
        return Publication(folder, found)

    def note_written(self, call: Call, notes: Sequence[WrittenNote]) -> None:
        """Links records to the notes that are about to be written: all of them, in one snapshot, or none."""
        scope, store, changed = self._scope_of(call), self._store.whole, []
        with store.write():
            change = self._sessions.open_session(call, scope, separate=True)
            for note in notes:
                record = get_record(store, call.caller, note.record_id)
                if record.revision != note.revision:
                    raise ConflictError(
                        f"Record {record.id} has just changed, so nothing was written. Try again."
                    )
                if refusal := _refusal(record, scope):
                    raise RefusedError(f"Record {record.id} cannot be published: {refusal}.")
                earlier = record.body.published.blobs if record.body.published else ()
                blobs = (*(each for each in earlier if each not in ("", note.blob)), note.blob)
                body = replace(record.body, published=Published(self._key_of(record), note.path, blobs))
                changed.append(self._sessions.append(record.id, body, Action.PUBLISHED, change))
            self._sessions.take_snapshot(change, f"Published {count_of(len(notes), 'record')}")
        self._reporter.finish_bulk(call, changed)

    def _scope_of(self, call: Call) -> str:
        call.caller.require(Role.WRITE)
        call.require_known_project()
        if not (call.project and call.scope):
            raise InvalidInputError("This folder is in no project. Run the command in a project's checkout.")
        if call.folder_scope not in (None, call.scope):
            raise RefusedError(f"This checkout is not one of {call.project.name}, so nothing was written.")
        require_writable(call.caller, call.scope)
        return call.scope

    def _of_branch(self, call: Call, scope: str) -> list[Record]:
        if not call.branch or call.branch in TRUNK_NAMES:
            raise InvalidInputError(
                "This is no branch for a task, so give the ids of the records. `lorebank list` shows them."
            )
        table = self._store.whole.records
        made = table.on_branches(with_private(call.caller, scope), call.branch)
        # A preference holds on every branch from the start, and so only its history tells where it was made.
        made += [each for each in table.first_written_on(scope, call.branch) if not each.body.written_on]
        return [
            each
            for each in sorted(made, key=lambda each: each.id)
            if each.body.kind not in (*PROGRESS_KINDS, *OPEN_WORK_KINDS)
            and not (each.body.is_abandoned or (each.body.published and each.body.published.is_merged))
        ]

    def _key_of(self, record: Record) -> str:
        return hashlib.sha256(self._store.records.uid_of(record.id).encode()).hexdigest()[:8]

    def _replaced_by(self, record: Record) -> list[str]:
        olds = filter(None, map(self._store.records.get, record.body.superseded_ids))
        return [*record.body.supersedes_notes, *(x.body.published.path for x in olds if x.body.published)]


def _refusal(record: Record, scope: str) -> str:
    body = record.body
    texts = [body.text, *body.tags, record.author, *body.supersedes_notes]
    if record.is_private:
        return "it is private"
    if record.scope != scope:
        return "it is not of this checkout's project"
    if not body.is_active:
        return f"it is {body.state}"
    if body.kind in (*PROGRESS_KINDS, *OPEN_WORK_KINDS):
        return f"a {body.kind} record tells of work under way, and would soon be out of date"
    if what := next(filter(None, map(find_secret, texts)), "a secret" * (REDACTED in body.text)):
        return f"it holds what looks like {what}"
    if body.published and body.published.is_merged:
        return f"it is on the trunk already, as {body.published.path}"
    return ""
