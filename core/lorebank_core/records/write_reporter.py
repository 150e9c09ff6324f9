"""What follows every change to records: indexing it, and telling the writer what it should know."""

from collections.abc import Callable, Collection, Sequence

from lorebank_core.analysis.error_lines import telling_lines
from lorebank_core.embedding.protocol import Embedder, Vector
from lorebank_core.errors import LorebankError, StoreUnavailableError, UnavailableError
from lorebank_core.index.protocol import Index, Point
from lorebank_core.index.spec import IndexSpec
from lorebank_core.records.conflicts import ConflictFinder
from lorebank_core.records.points import is_searchable, of_records, refused_by_model
from lorebank_core.records.similarity import first_vector, related_decisions, similar_records
from lorebank_core.store.store import Store
from lorebank_core.sync.sync import Sync
from lorebank_core.system.cancellation import time_limit
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.caller import ANONYMOUS
from lorebank_core.values.records import (
    BUG_KINDS,
    DECISION,
    EDITABLE_DETAILS,
    HANDOFF,
    MEMORY,
    PROGRESS_KINDS,
    Body,
    Record,
)
from lorebank_core.values.scopes import is_unassigned, shared_scope
from lorebank_core.values.typed_notes import TypedNote
from lorebank_core.values.writes import Draft, WriteResult
from lorebank_core.workspace.registry import choices_among
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace

_MAX_NAMED = 10
_MAX_AWAITED = 64
_AHEAD_CHARACTERS = 2000
_CONFLICT_SECONDS = 3.0


class WriteReporter:
    """Indexes a write and compares it with other records. The commit has succeeded whatever happens here.

    In a process that has not opened the index there is no `sync`, and it does nothing.
    """

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        scopes: Scopes,
        spec: IndexSpec,
        index: Index,
        embedder: Embedder,
        conflicts: ConflictFinder,
        sync: Sync | None,
        notes_near: Callable[[Call, Vector], list[TypedNote]],
    ) -> None:
        self._store = store
        self._workspace = workspace
        self._scopes = scopes
        self._spec = spec
        self._index = index
        self._embedder = embedder
        self._conflicts = conflicts
        self._sync = sync
        self._notes_near = notes_near

    def begin(self, draft: Draft) -> None:
        """Starts on a draft's vector. An endpoint is sent only what has passed the checks, and is stored."""
        if self._sync and not self._spec.is_remote and self._embedder.state().ready:
            text = Body(draft.kind or MEMORY, draft.content, details=draft.details).text
            if len(text) <= _AHEAD_CHARACTERS and text.replace("\n", "").isprintable():
                self._sync.embed_ahead(text)

    def finish(self, call: Call, written: Sequence[WriteResult] = (), changed: Sequence[Record] = ()) -> None:
        """Makes new and changed records searchable, and adds the notices about them to the call."""
        records = [*(each.record for each in written), *changed]
        if not (records and self._sync):
            return
        points, problem = self._index_now(self._sync, records)
        if problem:
            call.notices.append(problem)
        self._note_repeats(call, written)
        _note_common_errors(call, [each.record for each in written])
        _note_retired(call, "Retired in its favour", [old for each in written for old in each.retired])
        if notes := [path for each in written for path in each.record.body.supersedes_notes]:
            call.notices.append(
                f"Hits now say that it supersedes {one_line(', '.join(notes))}. No file was changed."
            )
        waiting = [old for each in written for old in each.retired_on_branch]
        _note_retired(call, "Retired on this branch, and everywhere once it is merged", waiting)
        try:
            self._note_missing_project(call, written)
            if not problem:
                self._compare(call, written, changed, points)
        except StoreUnavailableError:
            call.notices.append(
                "Saved, but not compared with other records: the database has gone away since."
            )

    def finish_bulk(self, call: Call, changed: Sequence[Record]) -> None:
        """Like `finish`, for any number of changed records. The caller waits only for the first few."""
        self.finish(call, changed=changed[:_MAX_AWAITED])

    def _index_now(self, sync: Sync, records: Sequence[Record]) -> tuple[list[Point], str | None]:
        """Returns the records' points, and what to tell the writer if they were not indexed in full."""
        try:
            points = sync.index_written(list({each.seq for each in records}))
            # Only an endpoint refuses a text.
            may_be_refused = points is not None and self._spec.is_remote
            refused = refused_by_model(self._index, of_records(records)) if may_be_refused else []
        except LorebankError as error:
            sync.task.wake()
            # The database's own message says that nothing was changed.
            cause = "The database has gone away since." if isinstance(error, StoreUnavailableError) else error
            return [], f"Saved, but not searchable yet; it will be indexed later. {cause}"
        if refused:
            return (
                [],
                f"Saved, but the model refuses the text of {listed_ids(refused)}, so only keywords find it.",
            )
        if points is None and any(map(is_searchable, records)):
            problem = self._embedder.state().problem or ""
            return (
                [],
                f"Saved, but found by keyword only; it will be indexed in full later. {problem}".strip(),
            )
        return points or [], None

    def _compare(
        self,
        call: Call,
        written: Sequence[WriteResult],
        changed: Sequence[Record],
        points: list[Point],
    ) -> None:
        new = [each.record for each in written if not each.is_repeat]
        lasting = [record for record in new if record.body.kind not in (HANDOFF, *PROGRESS_KINDS)]
        for record in lasting[:_MAX_NAMED]:
            named = self._note_conflicts(call, record, points)
            self._note_similar(call, record, points, named)
        for record in changed[:1]:
            if record.body.is_active and record.body.kind == DECISION and not record.body.published:
                self._note_conflicts(call, record, points)

    def _note_repeats(self, call: Call, written: Sequence[WriteResult]) -> None:
        repeats = [
            each.record for each in written if each.is_repeat and each.record.body.kind not in PROGRESS_KINDS
        ]
        if repeats:
            merged = (
                ""
                if any(x.retired or x.retired_on_branch or x.record.body.supersedes_notes for x in written)
                else ", so only tags were merged"
            )
            call.notices.append(f"Already stored{merged}: {listed_ids([record.id for record in repeats])}.")

    def _note_missing_project(self, call: Call, written: Sequence[WriteResult]) -> None:
        if not any(is_unassigned(each.record.scope) for each in written):
            return
        projects = list(call.also_covers) or self._workspace.projects(call.caller)
        alone = "" if call.caller.author_id == ANONYMOUS else ", for you alone"
        if projects:
            call.notices.append(
                f"Stored without a project{alone}; next time give `project`. {choices_among(projects)}"
            )
        elif call.is_outside:
            call.notices.append(f"Stored without a project{alone}: this folder is in none.")

    def _note_conflicts(self, call: Call, record: Record, points: list[Point]) -> set[int]:
        """Adds notices on the decisions that a record may conflict with, and returns their ids."""
        scopes = self._scopes.visible(call.caller, record.scope)
        if record.body.kind in BUG_KINDS:
            return set()
        has_decisions = any(kind == DECISION for _, kind in self._store.records.counts(scopes))
        related, notes = list[Record](), list[TypedNote]()
        try:
            vector = first_vector(self._index, record, points)
            if has_decisions:
                related = related_decisions(
                    self._store, self._index, record, vector, scopes, self._spec.language
                )
            if vector and shared_scope(record.scope) == call.scope and not call.caller.uses_original:
                notes = self._notes_near(call, vector)
            with time_limit(_CONFLICT_SECONDS):
                conflicts = self._conflicts.against(record.body, [each.body for each in related])
                with_notes = self._conflicts.with_notes([record.body], notes)
        except UnavailableError:
            call.notices.append(f"Record {record.id} could not be compared with the decisions.")
            return set()
        for _, note, reason in with_notes:
            call.notices.append(
                f"Record {record.id} may conflict with {note.source} ({reason}): {note.title!r}, which is "
                f"{one_line(note.status, 40) or 'in force'}. If yours replaces it, repeat yours with that "
                "path as supersedes."
            )
        for at, reason in conflicts:
            other = related[at]
            way = f"repeat yours with supersedes={other.id}" if record.revision == 1 else f"delete {other.id}"
            advice = f"; if yours replaces it, {way}"
            call.notices.append(
                f"Record {record.id} may conflict with decision {other.id} ({reason}): "
                f"{one_line(other.body.content, 120)!r}. Both are active"
                f"{advice if other.is_private == record.is_private else ''}."
            )
        return {related[at].id for at, _ in conflicts}

    def _note_similar(self, call: Call, record: Record, points: list[Point], named: set[int]) -> None:
        scopes = self._scopes.visible(call.caller, record.scope)
        try:
            vector = first_vector(self._index, record, points)
            similar = similar_records(self._store, self._index, record, vector, scopes)
        except UnavailableError:
            call.notices.append(f"Records similar to {record.id} could not be looked for.")
            return
        if similar := [
            other for other in similar if other.id not in named and other.is_private == record.is_private
        ]:
            listed = "; ".join(f"{other.id} ({one_line(other.body.content, 80)})" for other in similar)
            call.notices.append(
                f"Record {record.id} is similar to {listed}. If it corrects one, repeat it with `supersedes`."
            )


def _note_retired(call: Call, opening: str, retired: Sequence[Record]) -> None:
    """Adds a notice that quotes the retired records, so that the writer notices a wrong id."""
    if retired:
        named = "; ".join(f"{old.id} ({one_line(old.body.content, 80)})" for old in retired[:_MAX_NAMED])
        more = f"; and {len(retired) - _MAX_NAMED} more" if len(retired) > _MAX_NAMED else ""
        call.notices.append(f"{opening}: {named}{more}.")


def _note_common_errors(call: Call, records: Sequence[Record]) -> None:
    errors = {each.id: each.body.details.error for each in records}
    if common := [id_ for id_, error in errors.items() if error and not telling_lines(error, "")]:
        call.notices.append(
            f"The error of {listed_ids(common)} is a textbook one, so no failing command will bring it up. "
            "If the output has a line that is particular to this bug, give that as its error."
        )


def listed_ids(ids: Sequence[int]) -> str:
    more = f" and {len(ids) - _MAX_NAMED} more" if len(ids) > _MAX_NAMED else ""
    return ", ".join(map(str, ids[:_MAX_NAMED])) + more


def note_unchanged_details(call: Call, record: Record, changed: Collection[str]) -> None:
    """After a new text, names the fields that stay: they may contradict it."""
    details = record.body.details
    values = {name: getattr(details, name) for name in EDITABLE_DETAILS if name not in changed}
    staying = [
        f"{name} ({one_line('; '.join(value) if isinstance(value, tuple) else value, 80)})"
        for name, value in values.items()
        if value
    ]
    if staying:
        notice = f"Record {record.id} keeps its {', '.join(staying)}."
        if "memory_update" in call.caller.tools:
            notice += " If one no longer holds, pass it to memory_update; an empty value clears it."
        call.notices.append(notice)


def note_deleted(call: Call, record: Record) -> None:
    body = record.body
    if body.superseded_ids:
        call.notices.append(
            f"What it replaced stays retired: {listed_ids(body.superseded_ids)}. "
            "A person can bring one back with `lorebank rollback --record ID`."
        )
    if body.published:
        call.notices.append(
            f"Record {record.id} was published as {body.published.path}, which holds until it is deleted too."
        )
