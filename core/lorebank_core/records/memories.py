"""Use cases: writing and listing records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.filters import RecordQueryBuilder
from lorebank_core.records.lookup import get_record
from lorebank_core.records.session_report import SessionReporter
from lorebank_core.records.write_reporter import (
    WriteReporter,
    listed_ids,
    note_deleted,
    note_unchanged_details,
)
from lorebank_core.records.writer import RecordWriter
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.records import NO_LIMIT
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.listings import RecordFilter, RecordPage, RecordStatistics, RecordTotals
from lorebank_core.values.records import ADDRESS_PREFIX, HANDOFF, Record, State
from lorebank_core.values.writes import Draft, RecordUpdate, SavedSession, SessionReport
from lorebank_core.workspace.scopes import Scopes

_MAX_IN_STATISTICS = 10


class Memories:
    """Records of every type. Each write stores, indexes, and reports in the call's notices."""

    def __init__(
        self,
        store: Store,
        scopes: Scopes,
        queries: RecordQueryBuilder,
        writer: RecordWriter,
        sessions: SessionReporter,
        accesses: AccessCounter,
        reporter: WriteReporter,
    ) -> None:
        self._store = store
        self._scopes = scopes
        self._queries = queries
        self._writer = writer
        self._sessions = sessions
        self._accesses = accesses
        self._reporter = reporter

    # Writing

    def add(self, call: Call, draft: Draft) -> Record:
        """Adds a record. If the call has no project it is unassigned."""
        self._reporter.begin(draft)
        result = self._writer.add(call, draft)
        self._reporter.finish(call, [result])
        return result.record

    def add_all(self, call: Call, drafts: Sequence[Draft]) -> list[Record]:
        """Adds all of a batch, or none of it."""
        results = self._writer.add_all(call, drafts)
        self._reporter.finish(call, results)
        return [each.record for each in results]

    def save_session(self, call: Call, report: SessionReport) -> SavedSession:
        """Stores all that a session reports, and takes a snapshot."""
        saved = self._sessions.save(call, report)
        self._reporter.finish(call, saved.written, saved.closed)
        return saved

    def update(self, call: Call, record_id: int, update: RecordUpdate) -> Record | None:
        """Changes a record. None if there is no such active one."""
        record = self._finished(call, self._writer.update(call, record_id, update))
        if record and update.content is not None:
            note_unchanged_details(call, record, update.details)
        return record

    def delete(self, call: Call, record_id: int, expected_revision: int | None = None) -> Record | None:
        """Deletes a record, which stays in history. None if there is no such active one."""
        record = self._finished(call, self._writer.delete(call, record_id, expected_revision))
        if record:
            note_deleted(call, record)
        return record

    def supersede(self, call: Call, record_id: int, successor_id: int) -> Record:
        """Retires a record in favour of one that exists already."""
        record = self._writer.supersede(call, record_id, successor_id)
        self._reporter.finish(call, changed=[record])
        return record

    def add_handoff(
        self, call: Call, content: str, ttl_days: float, branch: str, *, is_private: bool = False
    ) -> Record:
        result = self._writer.add_handoff(call, content, ttl_days, branch, is_private=is_private)
        self._reporter.finish(call, [result])
        return result.record

    def acknowledge(self, call: Call, handoff_id: int) -> Record | None:
        """Closes a handoff; None if there is no such open one. No handoff is in the index."""
        return self._writer.acknowledge(call, handoff_id)

    # Reading

    def get(self, call: Call, record_id: int) -> Record:
        """A record in any state."""
        return get_record(self._store, call.caller, record_id)

    def browse(
        self, call: Call, chosen: RecordFilter, limit: int, offset: int = 0, *, counts_as_use: bool = False
    ) -> RecordPage:
        """The newest records that the call covers. By id, superseded ones too."""
        query, table = self._queries.build(self._queries.reach(call, chosen), chosen), self._store.records
        query = replace(query, except_ids=chosen.except_ids)
        with self._store.read():
            records = table.newest(query, limit, offset)
            total = table.count(query)
            if query.ids is not None:
                retired = replace(query, state=State.SUPERSEDED)
                records += table.newest(retired, limit - len(records), max(offset - total, 0))
                total += table.count(retired)
                _note_unlisted(call, set(query.ids) - table.ids(query) - table.ids(retired))
        page = RecordPage(records, total)
        if counts_as_use:
            self._accesses.count(page.records)
        return page

    def kinds(self, call: Call, state: State) -> list[str]:
        """The types that `browse` has to choose from."""
        scopes = self._scopes.covered(call.for_search())
        return sorted({kind for _, kind in self._store.records.counts(scopes, state)})

    def handoffs(
        self, call: Call, limit: int = NO_LIMIT, offset: int = 0, state: State = State.ACTIVE
    ) -> list[Record]:
        """The handoffs that show in the call's project, the latest first."""
        call = call.for_search()
        call.note_unknown_project()
        query = RecordQuery(self._scopes.covered(call), [HANDOFF], state=state)
        return self._store.records.last_changed(query, limit, offset)

    def totals(self, call: Call) -> RecordTotals:
        """How many records all projects have."""
        scopes = self._scopes.visible(call.caller)
        counts = {state: self._store.records.count(RecordQuery(scopes, state=state)) for state in State}
        active = counts.pop(State.ACTIVE)
        del counts[State.PURGED]
        return RecordTotals(active, sum(counts.values()))

    def statistics(self, call: Call) -> RecordStatistics:
        """The active records that the call covers, counted in several ways."""
        records, scopes = self._store.records, self._scopes.covered(call.for_search())
        by_kind: Counter[str] = Counter()
        by_project: Counter[str | None] = Counter()
        for (scope, kind), count in records.counts(scopes).items():
            by_kind[kind] += count
            by_project[self._scopes.name_of(scope)] += count
        self._accesses.save()
        most_used = records.most_used(RecordQuery(scopes), _MAX_IN_STATISTICS)
        return RecordStatistics(by_kind, by_project, records.top_tags(scopes, _MAX_IN_STATISTICS), most_used)

    def _finished(self, call: Call, record: Record | None) -> Record | None:
        if record:
            self._reporter.finish(call, changed=[record])
        return record


def _note_unlisted(call: Call, ids: set[int]) -> None:
    if ids:
        can_open = "get_memory_file" in call.caller.tools
        advice = f"get_memory_file opens it as {ADDRESS_PREFIX}ID" if can_open else "it is not shown here"
        call.notices.append(
            f"Not listed: {listed_ids(sorted(ids))}. If one is deleted, closed, a handoff or another "
            f"project's, {advice}."
        )
