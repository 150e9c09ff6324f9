"""Records as a kind of document."""

from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from lorebank_core.code_history.flagging import Flagger
from lorebank_core.index.protocol import Candidate
from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.lookup import get_record
from lorebank_core.records.points import LINES_FIELD, current_record, record_document
from lorebank_core.records.summary import record_line
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.sync.kind import StoredCorpus, StoredKind
from lorebank_core.sync.sync import Sync
from lorebank_core.text import split_lines
from lorebank_core.values.call import Call
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.records import ADDRESS_PREFIX, BUG_KINDS, DECISION, Record, record_id_in
from lorebank_core.values.search import Document, Hit, Query, Subject
from lorebank_core.values.times import Period, local_date, seconds_of
from lorebank_core.workspace.scopes import Scopes

_KINDS = {
    Subject.ANYTHING: None,
    Subject.DECISIONS: (DECISION,),
    Subject.BUGS: BUG_KINDS,
    Subject.COMMITS: (),
}


class RecordKind(StoredKind):
    """The store's active records, without handoffs."""

    name = "record"

    def __init__(
        self,
        store: Store,
        scopes: Scopes,
        sync: Sync,
        accesses: AccessCounter,
        flagger_for: Callable[[Call], Flagger],
        has_note_for: Callable[[Call], Callable[[Record], bool]],
    ) -> None:
        self._has_note_for = has_note_for
        self._flagger_for = flagger_for
        self._store = store
        self._scopes = scopes
        self.sync = sync
        self._accesses = accesses

    def corpus(self, call: Call) -> "RecordCorpus":
        return RecordCorpus(
            call,
            self._store,
            self._scopes,
            self.sync,
            self._accesses,
            self._flagger_for(call),
            self._has_note_for(call),
        )

    def read(self, call: Call, address: str) -> Document | None:
        record_id = record_id_in(address)
        if record_id is None:
            return None
        record = get_record(self._store, call.caller, record_id)
        body = record.body
        successor = f" by {ADDRESS_PREFIX}{body.superseded_by}" if body.superseded_by else ""
        status = f" The bug is {body.bug_status}." if body.bug_status else ""
        state = "expired" if body.is_active and body.has_expired else body.state
        call.notices.append(f"This record is {state}{successor}, at revision {record.revision}.{status}")
        if body.published:
            call.notices.append(f"It is published as {body.published.path}.")
        flags = self._flagger_for(call).of_record(record)
        call.notices.extend(f"{line}." for line in flag_lines(flags))
        return Document(
            record.address, f"{body.kind} {record.id}", self._scopes.name_of(record.scope), body.text
        )


class RecordCorpus(StoredCorpus):
    """The records that show in a call's scope. Each hit is read from the database."""

    one_hit_per_document = True

    def __init__(
        self,
        call: Call,
        store: Store,
        scopes: Scopes,
        sync: Sync,
        accesses: AccessCounter,
        flagger: Flagger,
        has_note: Callable[[Record], bool],
    ) -> None:
        super().__init__(call, sync, scopes.covered(call))
        self._flagger = flagger
        self._has_note = has_note
        self._store = store
        self._project_name = cache(scopes.name_of)
        self._accesses = accesses
        self._verified: dict[str, Record] = {}

    def verify(self, candidate: Candidate) -> Hit | None:
        record = current_record(self._store, candidate.payload)
        if record is None or (record.body.published and self._call.reads_notes and self._has_note(record)):
            return None
        self._verified[record.address] = record
        body, lines, project = record.body, split_lines(record.body.text), self._project_name(record.scope)
        day, privacy = local_date(record.updated_at), ", private" if record.is_private else ""
        start, end = candidate.payload[LINES_FIELD]
        return Hit(
            address=record.address,
            source=record.address,
            project=project,
            label=body.kind,
            title=body.content,
            position=f"#{record.id} by {record.author}{privacy}",
            headings=(f"{body.kind} {record.id}",),
            text="\n".join(lines[start - 1 : end]),
            start_line=start,
            end_line=end,
            byline=f"({project or 'no project'}){privacy}, by {record.author} on {day}",
            status=body.bug_status or "",
            lines=lines,
            sections=((1, len(lines)),),
            tags=body.tags,
        )

    def assess(self, hit: Hit) -> Hit:
        record = self.record_of(hit)
        return replace(
            hit,
            changed=seconds_of(record.updated_at),
            created=seconds_of(record.created_at),
            flags=self._flagger.of_record(record),
        )

    def changed_in(self, period: Period, subject: Subject, most: int) -> list[str]:
        ids = self._store.records.changed_in(RecordQuery(self.scopes, _KINDS[subject]), period, most)
        return list(map(record_document, ids))

    def cite(self, hit: Hit, query: Query, length: int) -> str:
        return record_line(self.record_of(hit), self._call.caller, length, hit.flags, query)

    def finish(self, hits: list[Hit], corpus_size: int) -> list[str]:
        used = [hit for hit in hits if hit.address in self._verified and not hit.score.is_weak]
        self._accesses.count(map(self.record_of, used))
        return super().finish(hits, corpus_size)

    def record_of(self, hit: Hit) -> Record:
        """The record behind one of this corpus's hits."""
        return self._verified[hit.address]
