"""Making records of another product's items. An item keeps its record from one import to the next."""

import hashlib
from dataclasses import replace

import msgspec

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.records import checks
from lorebank_core.records.sessions import Sessions
from lorebank_core.store.store import Store
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem
from lorebank_core.values.call import Call
from lorebank_core.values.records import MEMORY, Action, Body, ChangeInfo
from lorebank_core.values.times import timestamp
from lorebank_core.values.transfer import ImportSummary
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes


class ForeignImporter:
    """Adds a batch's new items, and revises those that have changed. Use it inside one transaction."""

    def __init__(
        self,
        store: Store,
        resolver: CallResolver,
        scopes: Scopes,
        sessions: Sessions,
        call: Call,
        *,
        allow_secrets: bool,
    ) -> None:
        self._store = store
        self._resolver = resolver
        self._scopes = scopes
        self._sessions = sessions
        self._caller = replace(call.caller, client="import")
        self._call = replace(call, caller=self._caller)
        self._allow_secrets = allow_secrets
        self._open_sessions: dict[str, ChangeInfo] = {}

    def import_all(self, batch: ImportBatch) -> ImportSummary:
        summary, projects_before = ImportSummary(batch.format), self._store.projects.count()
        for item in batch.items:
            try:
                self._import(item, summary)
            except (InvalidInputError, RefusedError) as error:
                summary.skipped.append(f"{item.label}: {error}")
        for session in self._open_sessions.values():
            self._sessions.take_snapshot(session, f"Imported from {summary.format}")
        summary.projects = self._store.projects.count() - projects_before
        summary.snapshots = len(self._open_sessions)
        summary.notes = batch.notes
        return summary

    def _import(self, item: ImportItem, summary: ImportSummary) -> None:
        store, tags = self._store, checks.normalize_tags(item.tags)
        kind = item.kind or checks.kind_of(None, tags) or MEMORY
        body = Body(kind, item.content, tags=tags, expires_at=item.expires_at)
        checks.check(body, allow_secrets=self._allow_secrets)
        uid = _uid(summary.format, item.key)
        revision_uid = _uid(uid, body)
        known = store.records.by_uid(uid)
        if known:
            # What was deleted here stays deleted.
            if not known.body.is_active or store.log.seq_of(revision_uid):
                summary.unchanged += 1
                return
            record_id, scope = known.id, known.scope
        else:
            scope = self._scope_for(item.project or checks.project_tag(tags))
            if self._has_repeat(scope, body):
                summary.unchanged += 1
                return
            record_id = store.log.begin_record(
                scope, self._caller.author, item.created_at or timestamp(), uid
            )
            summary.records += 1
        if scope not in self._open_sessions:
            self._open_sessions[scope] = self._sessions.open_session(self._call, scope, separate=True)
        change = replace(self._open_sessions[scope], at=item.updated_at or item.created_at or timestamp())
        store.log.append(record_id, body, Action.UPDATED if known else Action.CREATED, change, revision_uid)
        store.records.raise_accesses(record_id, item.access_count)
        summary.revisions += 1

    def _scope_for(self, project: str | None) -> str:
        return self._scopes.for_writing(
            self._resolver.resolve(self._caller, project) if project else self._call
        )

    def _has_repeat(self, scope: str, body: Body) -> bool:
        """Whether a record here says the same already, with all the same tags."""
        return any(
            set(body.tags) <= set(each.body.tags) and each.body.expires_at == body.expires_at
            for each in self._store.records.repeats_of(scope, self._caller.author, body)
        )


def _uid(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:24]
