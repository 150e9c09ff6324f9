"""Changing records, as a caller who may or may not."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from lorebank_core.errors import ConflictError, InvalidInputError, LorebankError
from lorebank_core.records import checks
from lorebank_core.records.checks import project_tag
from lorebank_core.records.log import RecordLog, fingerprint
from lorebank_core.records.queries import Queries
from lorebank_core.records.snapshots import Snapshots
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.records import HANDOFF, MEMORY, Action, Body, Details, Record, State
from lorebank_core.values.scopes import require_writable
from lorebank_core.values.times import timestamp
from lorebank_core.values.writes import Draft, WriteResult
from lorebank_core.workspace.scopes import Scopes


class Writer:
    def __init__(
        self, log: RecordLog, queries: Queries, scopes: Scopes, snapshots: Snapshots, *, allow_secrets: bool
    ) -> None:
        self._log = log
        self._queries = queries
        self._scopes = scopes
        self._snapshots = snapshots
        self.allow_secrets = allow_secrets

    @contextmanager
    def transaction(self, caller: Caller) -> Iterator[None]:
        caller.require(Role.WRITE)
        with self._log.database.write():
            yield

    def add_all(self, caller: Caller, drafts: Sequence[Draft], scope: str | None = None) -> list[WriteResult]:
        """All or none."""
        if len(drafts) > checks.MAX_BATCH:
            raise InvalidInputError(f"A batch may hold {checks.MAX_BATCH:,} records. Split it.")
        written = []
        with self.transaction(caller):
            for number, draft in enumerate(drafts, start=1):
                try:
                    written.append(self.add(caller, draft, scope))
                except LorebankError as error:
                    raise type(error)(f"Nothing was stored, because of item {number}: {error}") from error
        return written

    def add(self, caller: Caller, draft: Draft, scope: str | None = None) -> WriteResult:
        tags = checks.normalize_tags(draft.tags)
        with self.transaction(caller):
            old = self._superseded_by(caller, draft)
            name = draft.project or project_tag(tags)
            # A correction stays where what it corrects was.
            scope = scope or (old.scope if old and not name else self._scopes.for_writing(caller, name))
            require_writable(caller, scope)
            kind = draft.kind or checks.kind_of(None, tags) or (old.body.kind if old else MEMORY)
            body = Body(kind, draft.content, tags=tags, details=draft.details, expires_at=draft.expires_at)
            checks.check(body, allow_secrets=self.allow_secrets)
            body = replace(body, supersedes=draft.supersedes)
            if twin := self._twin(scope, caller, body):
                record = self._repeat(caller, twin, body)
            else:
                change = self._snapshots.open_session(caller, scope)
                record_id = self._log.begin(scope, caller.author, change.at)
                record = self._snapshots.append(record_id, body, Action.CREATED, change)
            if old:
                self._retire(caller, old, record)
        return WriteResult(record, twin is not None)

    def update(
        self,
        caller: Caller,
        record_id: int,
        *,
        content: str | None = None,
        tags: Sequence[str] | None = None,
        kind: str | None = None,
        details: Details | None = None,
        expected_revision: int | None = None,
    ) -> Record | None:
        """None if there is no such active memory."""
        with self.transaction(caller):
            record = self._active(caller, record_id, is_handoff=False)
            if record is None:
                return None
            if expected_revision not in (None, record.revision):
                raise ConflictError(
                    f"Record {record_id} is at revision {record.revision}, not {expected_revision}: it has "
                    "changed since you read it. Read it again, and redo your change."
                )
            old = record.body
            new_tags = old.tags if tags is None else checks.normalize_tags(tags)
            added = [tag for tag in new_tags if tag not in old.tags]
            if (name := project_tag(added)) and self._scopes.for_writing(caller, name) != record.scope:
                raise InvalidInputError(
                    f"A tag cannot move a record. Write it anew in {name!r}, with supersedes={record_id}."
                )
            body = replace(
                old,
                content=old.content if content is None else content,
                tags=new_tags,
                kind=kind or checks.kind_of(None, added) or old.kind,
                details=old.details if details is None else details,
            )
            checks.check(body, allow_secrets=self.allow_secrets)
            return self.revise(caller, record, body, Action.UPDATED)

    def delete(self, caller: Caller, record_id: int) -> Record | None:
        with self.transaction(caller):
            record = self._active(caller, record_id, is_handoff=False)
            if record is None:
                return None
            return self.revise(caller, record, replace(record.body, state=State.DELETED), Action.DELETED)

    def acknowledge(self, caller: Caller, handoff_id: int) -> Record | None:
        with self.transaction(caller):
            handoff = self._active(caller, handoff_id, is_handoff=True)
            return self.close(caller, handoff) if handoff else None

    def retire(self, caller: Caller, record_id: int, successor_id: int) -> Record:
        """Supersedes a record by one that exists already."""
        with self.transaction(caller):
            old, new = self._queries.get(caller, record_id), self._queries.get(caller, successor_id)
            return self._retire(caller, old, new)

    def _retire(self, caller: Caller, old: Record, new: Record) -> Record:
        if old.id == new.id or old.body.superseded_by == new.id:
            return old
        for record in (old, new):
            if not record.body.is_active:
                successor = f" by record {record.body.superseded_by}" if record.body.superseded_by else ""
                raise ConflictError(f"Record {record.id} is already {record.body.state}{successor}.")
        retired = replace(old.body, state=State.SUPERSEDED, superseded_by=new.id)
        return self.revise(caller, old, retired, Action.SUPERSEDED)

    def close(self, caller: Caller, record: Record) -> Record:
        return self.revise(caller, record, replace(record.body, state=State.CLOSED), Action.CLOSED)

    def revise(self, caller: Caller, record: Record, body: Body, action: Action) -> Record:
        require_writable(caller, record.scope)
        if body == record.body and action is not Action.REPEATED:
            return record
        return self._snapshots.append(
            record.id, body, action, self._snapshots.open_session(caller, record.scope)
        )

    def _active(self, caller: Caller, record_id: int, *, is_handoff: bool) -> Record | None:
        record = self._queries.find(caller, record_id)
        fits = record and record.body.is_active and (record.body.kind == HANDOFF) == is_handoff
        return record if fits else None

    def _superseded_by(self, caller: Caller, draft: Draft) -> Record | None:
        if draft.supersedes is None:
            return None
        old = self._queries.get(caller, draft.supersedes)
        if old.body.kind == HANDOFF:
            raise InvalidInputError(f"Record {old.id} is a handoff. Acknowledge it instead.")
        return old

    def _twin(self, scope: str, caller: Caller, body: Body) -> Record | None:
        twins = self._log.where(
            "fingerprint = ? AND (expires_at IS NULL OR expires_at > ?) LIMIT 1",
            [fingerprint(scope, caller.author, body), timestamp()],
        )
        return twins[0] if twins else None

    def _repeat(self, caller: Caller, twin: Record, body: Body) -> Record:
        merged = replace(
            twin.body, tags=checks.normalize_tags(twin.body.tags + body.tags), expires_at=body.expires_at
        )
        if body.supersedes not in (None, twin.id):
            merged = replace(merged, supersedes=body.supersedes)
        checks.check(merged, allow_secrets=True)
        # A teammate's repeat is noted even if it adds nothing, so that undoing the first write spares it.
        if merged == twin.body and self._log.revisions(twin.id)[-1].author == caller.author:
            return twin
        return self.revise(caller, twin, merged, Action.REPEATED)
