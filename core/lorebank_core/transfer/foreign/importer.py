"""Making records of another product's items. In each project, an item keeps its record across imports."""

import hashlib
from dataclasses import replace

import msgspec

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.records import checks
from lorebank_core.records.sessions import Sessions
from lorebank_core.store.store import Store
from lorebank_core.text import fold_name
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem
from lorebank_core.transfer.steps import write_in_steps
from lorebank_core.values.call import Call
from lorebank_core.values.records import MEMORY, Action, Body, ChangeInfo, Record
from lorebank_core.values.scopes import project_scope
from lorebank_core.values.times import timestamp
from lorebank_core.values.transfer import ImportSummary
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes

_CLIENT = "import"


class ForeignImporter:
    """Adds a batch's new items, and revises those that have changed."""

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
        self._caller = replace(call.caller, client=_CLIENT)
        self._call = replace(call, caller=self._caller)
        self._allow_secrets = allow_secrets
        self._open_sessions: dict[str, ChangeInfo] = {}
        self._names: dict[str, list[str]] = {}

    def import_all(self, batch: ImportBatch, *, is_shared: bool) -> ImportSummary:
        summary, projects_before = ImportSummary(batch.format), self._store.projects.count()

        def take(item: ImportItem) -> None:
            try:
                self._import(item, summary)
            except (InvalidInputError, RefusedError) as error:
                summary.skipped.append(f"{item.label}: {error}")

        def take_snapshots() -> None:
            for session in self._open_sessions.values():
                self._sessions.take_snapshot(session, f"Imported from {summary.format}")

        write_in_steps(self._store, batch.items, take, take_snapshots, take_snapshots, is_shared=is_shared)
        summary.projects = self._store.projects.count() - projects_before
        summary.snapshots = len(self._open_sessions)
        summary.notes = batch.notes
        return summary

    def _import(self, item: ImportItem, summary: ImportSummary) -> None:
        store, tags = self._store, checks.normalize_tags(item.tags)
        kind = item.kind or checks.kind_of(None, tags) or MEMORY
        body = Body(kind, item.content, tags=tags, expires_at=item.expires_at)
        checks.check(body, allow_secrets=self._allow_secrets)
        scope = self._scope_for(item.project or checks.project_tag(tags))
        uid, known = self._find(summary.format, item.key, scope)
        if known:
            # What was deleted here stays deleted, and an edit made here yields only to one made there.
            if not known.body.is_active or self._last_imported(known) == body:
                summary.unchanged += 1
                return
            record_id, scope = known.id, known.scope
        else:
            # A record that was imported before uids had the project in them was purged under that uid.
            is_purged = any(map(store.erasures.was_purged, (uid, _uid(summary.format, item.key))))
            if is_purged or self._has_repeat(scope, body):
                summary.unchanged += 1
                return
            record_id = store.log.begin_record(
                scope, self._caller.author, item.created_at or timestamp(), uid
            )
            summary.records += 1
        if scope not in self._open_sessions:
            self._open_sessions[scope] = self._sessions.open_session(self._call, scope, separate=True)
        change = replace(self._open_sessions[scope], at=item.updated_at or item.created_at or timestamp())
        # The same in every store that imports this text, unless the item has had it before.
        revision_uid = None if store.log.seq_of(_uid(uid, body)) else _uid(uid, body)
        store.log.append(record_id, body, Action.UPDATED if known else Action.CREATED, change, revision_uid)
        store.records.raise_accesses(record_id, item.access_count)
        summary.revisions += 1

    def _find(self, format_: str, key: str, scope: str) -> tuple[str, Record | None]:
        """An item's uid in a scope, and its record if it has been imported there."""
        if scope not in self._names:
            project = next(
                (each for each in self._store.projects.all() if project_scope(each.id) == scope), None
            )
            self._names[scope] = (
                list(map(fold_name, (project.name, *project.aliases))) if project else [scope]
            )
        # By name, which is the same in other stores. A renamed or merged project keeps its earlier ones.
        uids = [_uid(format_, key, name) for name in self._names[scope]]
        for uid in uids:
            if known := self._store.records.by_uid(uid):
                return uid, known
        # Earlier releases left the project out.
        known = self._store.records.by_uid(uid := _uid(format_, key))
        return (uid, known) if known and known.scope == scope else (uids[0], None)

    def _last_imported(self, record: Record) -> Body | None:
        imported = [
            each.body
            for each in self._store.log.of_record(record.id)
            if each.client == _CLIENT and each.action in (Action.CREATED, Action.UPDATED)
        ]
        return imported[-1] if imported else None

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
