"""Making records of another product's items. An item keeps its record from one import to the next."""

import hashlib
from dataclasses import replace

import msgspec

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.records import checks
from lorebank_core.records.checks import project_tag
from lorebank_core.records.log import ChangeInfo, fingerprint
from lorebank_core.records.store import RecordStore
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem
from lorebank_core.values.caller import Caller
from lorebank_core.values.records import MEMORY, Action, Body
from lorebank_core.values.times import timestamp
from lorebank_core.values.transfer import ImportSummary


class ForeignImporter:
    """To be used inside one transaction."""

    def __init__(self, store: RecordStore, caller: Caller, batch: ImportBatch) -> None:
        self._store = store
        self._caller = replace(caller, client="import")
        self._batch = batch
        self._summary = ImportSummary(format=batch.format)
        self._sessions: dict[str, ChangeInfo] = {}

    def import_all(self) -> ImportSummary:
        summary, projects = self._summary, self._project_count()
        for item in self._batch.items:
            try:
                self._adopt(item)
            except (InvalidInputError, RefusedError) as error:
                summary.skipped.append(f"{item.label}: {error}")
        for session in self._sessions.values():
            self._store.snapshots.take(session, f"Imported from {summary.format}")
        summary.projects, summary.snapshots = self._project_count() - projects, len(self._sessions)
        summary.notes = self._batch.notes
        return summary

    def _adopt(self, item: ImportItem) -> None:
        log, tags = self._store.log, checks.normalize_tags(item.tags)
        kind = item.kind or checks.kind_of(None, tags) or MEMORY
        body = Body(kind, item.content, tags=tags, expires_at=item.expires_at)
        checks.check(body, allow_secrets=self._store.writer.allow_secrets)
        uid = _uid(self._batch.format, item.key)
        revision_uid = _uid(uid, body)
        known = next(iter(log.where("uid = ?", [uid])), None)
        if known:
            # What was deleted here stays deleted.
            if not known.body.is_active or log.revisions_where("uid = ?", [revision_uid]):
                self._summary.unchanged += 1
                return
            record_id, scope = known.id, known.scope
        else:
            scope = self._store.scopes.for_writing(self._caller, item.project or project_tag(tags))
            twins = log.where("fingerprint = ?", [fingerprint(scope, self._caller.author, body)])
            if any(set(tags) <= set(t.body.tags) and t.body.expires_at == body.expires_at for t in twins):
                self._summary.unchanged += 1
                return
            record_id = log.begin(scope, self._caller.author, item.created_at or timestamp(), uid)
            self._summary.records += 1
        if scope not in self._sessions:
            self._sessions[scope] = self._store.snapshots.open_session(self._caller, scope, apart=True)
        change = replace(self._sessions[scope], at=item.updated_at or item.created_at or timestamp())
        log.append(record_id, body, Action.UPDATED if known else Action.CREATED, change, revision_uid)
        self._summary.revisions += 1
        with log.database.write() as connection:
            connection.execute(
                "UPDATE records SET access_count = max(access_count, ?) WHERE id = ?",
                (item.access_count, record_id),
            )

    def _project_count(self) -> int:
        with self._store.log.database.read() as connection:
            return int(connection.execute("SELECT count(*) FROM projects").fetchone()[0])


def _uid(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:24]
