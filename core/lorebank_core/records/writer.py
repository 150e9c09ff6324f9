"""Adding and changing records."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from lorebank_core.credentials.detector import REDACTED
from lorebank_core.errors import ConflictError, InvalidInputError, LorebankError
from lorebank_core.records import checks
from lorebank_core.records.branches import BranchFollower
from lorebank_core.records.lookup import find_record, get_record
from lorebank_core.records.sessions import Sessions
from lorebank_core.records.superseding import NoteLinks, awaits_merge, superseded_by, with_triggers_of
from lorebank_core.store.store import Store
from lorebank_core.text import split_lines
from lorebank_core.values.branches import WrittenOn
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.records import (
    HANDOFF,
    MEMORY,
    OPEN_WORK_KINDS,
    PREFERENCE,
    Action,
    Body,
    Details,
    Record,
    State,
)
from lorebank_core.values.scopes import private_scope, require_writable, shared_scope
from lorebank_core.values.times import timestamp
from lorebank_core.values.writes import Draft, RecordUpdate, WriteResult
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes


class RecordWriter:
    """Checks a change against the caller's rights and the rules, and stores it. It does not index."""

    def __init__(
        self,
        store: Store,
        resolver: CallResolver,
        scopes: Scopes,
        sessions: Sessions,
        branches: BranchFollower,
        links_for: Callable[[Call], NoteLinks],
        *,
        allow_secrets: bool,
    ) -> None:
        self._store = store.whole
        self._showing = store.showing
        self._resolver = resolver
        self._scopes = scopes
        self._sessions = sessions
        self._branches = branches
        self._links_for = links_for
        self.allow_secrets = allow_secrets

    @contextmanager
    def transaction(self, caller: Caller) -> Iterator[None]:
        caller.require(Role.WRITE)
        with self._store.write():
            yield

    def add(self, call: Call, draft: Draft, scope: str | None = None) -> WriteResult:
        """Adds a record, or merges its tags into one that says exactly the same. `scope` overrides where."""
        tags = checks.normalize_tags(draft.tags)
        kind = checks.kind_of(draft.kind, tags)
        with self.transaction(call.caller):
            if scope is None:
                call = self._in_own_project(call, draft.project, tags)
            links = self._links_for(call)
            superseded, paths = superseded_by(self._store, self._scopes, links, call, draft)
            is_private = draft.is_private or any(old.is_private for old in superseded)
            if scope is None and superseded and not call.names_project:
                scope = superseded[0].scope  # A correction stays where what it corrects was.
            if scope is None:
                scope = self._scopes.for_writing(call, is_private=is_private)
            elif is_private:
                call.caller.require_own_identity("A private record")
                scope = private_scope(call.caller.author_id, scope)
            kind = kind or (superseded[0].body.kind if superseded else MEMORY)
            details = with_triggers_of(superseded, draft.details)
            body = checks.with_bug_status(
                Body(kind, draft.content, tags=tags, details=details), details.status
            )
            notes = dict.fromkeys(links.name_of(each, scope) for each in paths)
            body = replace(body, supersedes_notes=tuple(notes))
            result = self._insert(call, scope, body.superseding([old.id for old in superseded]))
            others = [old for old in superseded if old.id != result.record.id]
            waiting = [old for old in others if awaits_merge(old, result.record)]
            retired = [old for old in others if old not in waiting]
            for old in retired:
                self._retire(call, old, result.record)
        shown = (list(map(self._showing.record, each)) for each in (retired, waiting))
        return WriteResult(result.record, result.is_repeat, *shown)

    def add_all(self, call: Call, drafts: Sequence[Draft], scope: str | None = None) -> list[WriteResult]:
        """Adds all of a batch, or none of it."""
        if len(drafts) > checks.MAX_BATCH:
            raise InvalidInputError(f"A batch may hold {checks.MAX_BATCH:,} records. Split it.")
        if (
            len({each.project or checks.project_tag(each.tags) for each in drafts})
            > checks.MAX_PROJECTS_IN_BATCH
        ):
            raise InvalidInputError(f"A batch may name {checks.MAX_PROJECTS_IN_BATCH} projects. Split it.")
        results = []
        with self.transaction(call.caller):
            for number, draft in enumerate(drafts, start=1):
                try:
                    results.append(self.add(call, draft, scope))
                except LorebankError as error:
                    raise type(error)(f"Nothing was stored, because of item {number}: {error}") from error
        return results

    def add_handoff(
        self, call: Call, content: str, ttl_days: float, branch: str, *, is_private: bool = False
    ) -> WriteResult:
        if not 0 <= ttl_days <= checks.MAX_TTL_DAYS:
            raise InvalidInputError(f"ttlDays must be from 0 to {checks.MAX_TTL_DAYS:,}.")
        expiry = timestamp(datetime.now(UTC) + timedelta(days=ttl_days))
        branch = branch.strip() or call.branch or ""
        commit = call.commit if branch == call.branch else None
        details = Details(branch=branch, commit=commit or "")
        body = Body(HANDOFF, content, details=details, expires_at=expiry)
        with self.transaction(call.caller):
            return self._insert(call, self._scopes.for_writing(call, is_private=is_private), body)

    def update(self, call: Call, record_id: int, update: RecordUpdate) -> Record | None:
        """Changes a record. None if there is no such active one; a handoff cannot be changed."""
        kind = checks.kind_of(update.kind)
        with self.transaction(call.caller):
            record = self._active(call, record_id, is_handoff=False)
            if record is None:
                return None
            _require_revision(record, update.expected_revision)
            old = record.body
            update = _without_echoes(update, self._showing.body(old))
            tags = old.tags if update.tags is None else checks.normalize_tags(update.tags)
            added = [tag for tag in tags if tag not in old.tags]
            name = checks.project_tag(added)
            if name and self._scopes.for_writing(self._resolver.resolve(call.caller, name)) != shared_scope(
                record.scope
            ):
                raise InvalidInputError(
                    f"A tag cannot move a record. Write it anew in {name!r}, with supersedes={record_id}."
                )
            body = replace(
                old,
                content=old.content if update.content is None else update.content,
                tags=tags,
                kind=kind or checks.kind_of(None, added) or old.kind,
                details=replace(old.details, **update.details),
            )
            if body.content != old.content or update.confirms:
                body = replace(body, written_at_commit=self._resolver.commit_in(call, record.scope))
            body = checks.with_bug_status(body, _status_after(old, body, update))
            checks.check(body, allow_secrets=self.allow_secrets, earlier=old)
            is_edit = (body.text, body.bug_status) != (old.text, old.bug_status)
            if is_edit or body.kind != old.kind:
                body = self._past_its_note(call, record, body)
            body = replace(body, written_on=self._branch_after(call, record, body, update, is_edit=is_edit))
            if update.confirms:
                body = replace(body, confirmed_at=timestamp())
            action = Action.CONFIRMED if update.confirms and not is_edit else Action.UPDATED
            return self._retire_if_shared(call, record, self._revise(call, record, body, action))

    def delete(self, call: Call, record_id: int, expected_revision: int | None = None) -> Record | None:
        with self.transaction(call.caller):
            record = self._active(call, record_id, is_handoff=False)
            if record is None:
                return None
            _require_revision(record, expected_revision)
            return self._revise(call, record, replace(record.body, state=State.DELETED), Action.DELETED)

    def acknowledge(self, call: Call, handoff_id: int) -> Record | None:
        with self.transaction(call.caller):
            handoff = self._active(call, handoff_id, is_handoff=True)
            return self.close(call, handoff) if handoff else None

    def supersede(self, call: Call, record_id: int, successor_id: int) -> Record:
        """Retires a record in favour of one that exists already."""
        with self.transaction(call.caller):
            old = get_record(self._store, call.caller, record_id)
            return self._retire(call, old, get_record(self._store, call.caller, successor_id))

    def close(self, call: Call, record: Record) -> Record:
        """Ends a handoff, a task or a blocker."""
        whole = get_record(self._store, call.caller, record.id)
        return self._revise(call, whole, replace(whole.body, state=State.CLOSED), Action.CLOSED)

    def _in_own_project(self, call: Call, project: str | None, tags: Sequence[str]) -> Call:
        """The call for one record, which may name its own project. A tag yields to the call's argument."""
        if not project and not call.names_project:
            project = checks.project_tag(tags)
        return self._resolver.within(call, project) if project else call

    def _past_its_note(self, call: Call, record: Record, body: Body) -> Body:
        """A published record is edited through its note, unless that is unmerged and not in this checkout."""
        if not (published := body.published) or published.is_overtaken:
            return body
        if published.is_merged or self._links_for(call).note_of(record):
            raise ConflictError(
                f"Record {record.id} is published as {published.path}, so nothing was changed. Edit that "
                f"file, or write a new record with supersedes={record.id}."
            )
        return replace(body, published=replace(published, blobs=(*published.blobs, "")))

    def _branch_after(
        self, call: Call, record: Record, body: Body, update: RecordUpdate, *, is_edit: bool
    ) -> WrittenOn | None:
        """The branch whose merge a record awaits after an update. Confirming brings it to the caller's."""
        old = record.body.written_on
        if body.kind in OPEN_WORK_KINDS or not (update.confirms or is_edit or body.kind != record.body.kind):
            return old
        own = self._branches.written_on(call, record.scope, body.kind)
        if old is None or old.is_edit:
            return replace(own, is_edit=True) if own and (is_edit or old) else None
        return own if update.confirms or body.kind == PREFERENCE else old

    def _retire_if_shared(self, call: Call, before: Record, record: Record) -> Record:
        """Retires what a correction supersedes, if that has just stopped awaiting a merge."""
        if before.body.written_on and not record.body.written_on:
            for old in map(self._store.records.get, record.body.superseded_ids):
                if old and old.body.is_active:
                    self._retire(call, old, record)
        return record

    def _insert(self, call: Call, scope: str, body: Body) -> WriteResult:
        require_writable(call.caller, scope)
        if body.details.branch in ("", call.branch):
            body = replace(body, written_on=self._branches.written_on(call, scope, body.kind))
        checks.check(body, allow_secrets=self.allow_secrets)
        for repeated in self._store.records.repeats_of(scope, call.caller.author, body):
            if not repeated.body.has_expired:
                return WriteResult(self._merge_repeat(call, repeated, body), is_repeat=True)
        body = replace(body, written_at_commit=self._resolver.commit_in(call, scope))
        change = self._sessions.open_session(call, scope)
        record_id = self._store.log.begin_record(scope, call.caller.author, change.at)
        return WriteResult(self._sessions.append(record_id, body, Action.CREATED, change), is_repeat=False)

    def _merge_repeat(self, call: Call, record: Record, body: Body) -> Record:
        tags = checks.normalize_tags(record.body.tags + body.tags)
        merged = replace(record.body, tags=tags, details=body.details, expires_at=body.expires_at)
        superseded = dict.fromkeys(record.body.superseded_ids + body.superseded_ids)
        merged = merged.superseding([id_ for id_ in superseded if id_ != record.id])
        merged = replace(
            merged, supersedes_notes=tuple(dict.fromkeys(merged.supersedes_notes + body.supersedes_notes))
        )
        if record.body.written_on:  # What is said again on another branch now holds there.
            merged = replace(merged, written_on=body.written_on)
        checks.check(merged, allow_secrets=True)
        # A teammate's repeat is noted even if it adds nothing, so that undoing the first write spares it.
        if merged == record.body and self._store.log.of_record(record.id)[-1].author == call.caller.author:
            return self._showing.record(record)
        return self._retire_if_shared(call, record, self._revise(call, record, merged, Action.REPEATED))

    def _retire(self, call: Call, old: Record, new: Record) -> Record:
        if old.id == new.id or old.body.superseded_by == new.id:
            return self._showing.record(old)
        if old.is_private != new.is_private:
            # Teammates would lose a record and see no reason, or be pointed to one that they cannot read.
            raise InvalidInputError(
                f"A private record and a shared one cannot replace each other, and record {old.id} is "
                f"{'private' if old.is_private else 'shared'}. Write the new one without `supersedes`."
            )
        for record in (old, new):
            if not record.body.is_active:
                successor = f" by record {record.body.superseded_by}" if record.body.superseded_by else ""
                raise ConflictError(f"Record {record.id} is already {record.body.state}{successor}.")
        retired = replace(old.body, state=State.SUPERSEDED, superseded_by=new.id)
        return self._revise(call, old, retired, Action.SUPERSEDED)

    def _revise(self, call: Call, record: Record, body: Body, action: Action) -> Record:
        require_writable(call.caller, record.scope)
        if body == record.body and action is not Action.REPEATED:
            return self._showing.record(record)
        return self._sessions.append(record.id, body, action, self._sessions.open_session(call, record.scope))

    def _active(self, call: Call, record_id: int, *, is_handoff: bool) -> Record | None:
        record = find_record(self._store, call.caller, record_id)
        if not (record and record.body.is_active and (record.body.kind == HANDOFF) == is_handoff):
            return None
        if not call.caller.uses_original:
            self._scopes.require_in_reach(call, record)
        return record


def _require_revision(record: Record, expected: int | None) -> None:
    if expected not in (None, record.revision):
        raise ConflictError(
            f"Record {record.id} is at revision {record.revision}, not {expected}: "
            "it has changed since you read it. Read it again, and redo your change."
        )


def _without_echoes(update: RecordUpdate, shown: Body) -> RecordUpdate:
    """A form sends every field back. One that comes as it was shown keeps what its markers stand for."""
    details = {
        name: value
        for name, value in update.details.items()
        if name == "status" or value != getattr(shown.details, name)
    }
    is_same = update.content is not None and split_lines(update.content) == split_lines(shown.content)
    is_echo = is_same and REDACTED in shown.content
    return dataclasses.replace(update, content=None if is_echo else update.content, details=details)


def _status_after(old: Body, new: Body, update: RecordUpdate) -> str:
    """A bug's status after an edit. A new solution fixes it, unless the edit says otherwise."""
    if "status" in update.details:
        return new.details.status
    has_new_solution = new.details.solution not in ("", old.details.solution)
    return "" if has_new_solution or new.bug_status is None else old.details.status
