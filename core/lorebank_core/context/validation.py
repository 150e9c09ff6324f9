"""Looking over a project's records and bank for what has gone wrong with time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from lorebank_core.context.file_checks import bank_faults, missing_files
from lorebank_core.errors import UnavailableError
from lorebank_core.files.bank import banks_in
from lorebank_core.files.flagged_notes import NoteFlagger
from lorebank_core.index.protocol import Index
from lorebank_core.records.conflicts import ConflictFinder
from lorebank_core.records.similarity import chunk_vectors
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.sync.sync import Sync
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.context import Finding
from lorebank_core.values.flags import Flag, Label
from lorebank_core.values.records import BLOCKER, COMPLETED, DECISION, PROGRESS_KINDS, Record
from lorebank_core.values.scopes import with_private
from lorebank_core.values.times import age_of, timestamp
from lorebank_core.values.typed_notes import TypedNote
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

# The checks of pairs grow with the square of these.
_MAX_RECORDS = 2000
_MAX_DECISIONS = 1000

_MAX_NOTES = 2000

OLD_BLOCKER_DAYS = 14

_SAME_MEANING = 0.93


@dataclass(frozen=True)
class Validator:
    """Runs every check on one scope."""

    store: Store
    workspace: Workspace
    index: Index
    conflicts: ConflictFinder
    sync: Sync

    def findings(self, call: Call, scope: str, visible: list[str], notes: NoteFlagger) -> list[Finding]:
        """Decisions are compared with those of all `visible` scopes; the rest keeps to `scope`."""
        table = self.store.records
        own = with_private(call.caller, scope)
        elsewhere = notes.hidden_ids(visible)
        records = table.newest(RecordQuery(own, except_ids=elsewhere), _MAX_RECORDS)[::-1]
        decisions = table.newest(RecordQuery(visible, [DECISION], except_ids=elsewhere), _MAX_DECISIONS)[::-1]
        if len(records) == _MAX_RECORDS or len(decisions) == _MAX_DECISIONS:
            call.notices.append(
                f"Only the newest {_MAX_RECORDS:,} records and {_MAX_DECISIONS:,} decisions were checked."
            )
        findings: list[Finding] = []
        sources = self.workspace.sources_of(call)
        try:
            findings += conflicting_decisions(decisions, self.conflicts)
            typed = [each for each in notes.typed(sources) if each.kind == DECISION and not each.is_retired]
            findings += conflicts_with_notes(decisions, typed, self.conflicts)
            conflicting = {tuple(finding.ids) for finding in findings}
            self.sync.catch_up(own)
            raise_if_cancelled()
            findings += [
                each for each in duplicate_records(records, self.index) if tuple(each.ids) not in conflicting
            ]
        except UnavailableError as error:
            call.notices.append(f"The search for conflicts and duplicates is incomplete. {error}")
        findings += old_blockers(table.newest(RecordQuery(own, [BLOCKER])))
        raise_if_cancelled()
        flags = {record.id: notes.flagger.of_record(record) for record in records}
        # Finished work names old files on purpose, and a flag says more of a file than that it is gone.
        unflagged = [each for each in records if each.body.kind != COMPLETED and not flags[each.id]]
        findings += missing_files(self.workspace, call.caller, unflagged, sources)
        for bank in banks_in(call.caller, sources):
            raise_if_cancelled()
            findings += bank_faults(self.workspace, call.caller, bank)
        findings += _outdated_records(flags)
        try:
            for source in sources:
                findings += self._outdated_notes(call, source, notes)
        except UnavailableError as error:
            call.notices.append(f"The search for outdated notes is incomplete. {error}")
        return findings

    def _outdated_notes(self, call: Call, source: Source, flagger: NoteFlagger) -> Iterator[Finding]:
        notes = flagger.of_source(source)
        for path, flags in islice(notes, _MAX_NOTES):
            for flag in flags:
                for_client = self.workspace.client_path(call.caller, source, path)
                message = f"It is {flag.reason}." if flag.is_status else f"{_told(flag)}."
                yield Finding(_kind_of(flag), [], message, _advice_for(flag), for_client, flag.line, flag.key)
        if next(notes, None):
            call.notices.append(f"Only {_MAX_NOTES:,} notes were compared with the code.")


def _outdated_records(flags_by_id: dict[int, tuple[Flag, ...]]) -> Iterator[Finding]:
    for id_, flags in flags_by_id.items():
        for flag in (each for each in flags if each.label is not Label.BRANCH):
            message = f"Record {id_} may be outdated: {_told(flag)}."
            advice = f"Update or delete {id_}, or confirm it if it still holds."
            yield Finding(_kind_of(flag), [id_], message, advice, key=flag.key)


def _kind_of(flag: Flag) -> str:
    return "superseded" if flag.is_status else "changed" if flag.label is Label.CHANGED else "outdated"


def _told(flag: Flag) -> str:
    return f"the code has changed since: {flag.reason}" if flag.label is Label.CHANGED else flag.reason


def _advice_for(flag: Flag) -> str:
    if flag.is_status:
        return (
            "Part of it still holds: see what replaces the rest." if flag.is_partial else "Do not rely on it."
        )
    if flag.label is Label.CHANGED:
        return "Read that commit, and correct the note if it no longer holds."
    return (
        f"Write `{flag.replacement}` there, if the rest still holds."
        if flag.replacement
        else "Correct the note."
    )


def conflicting_decisions(decisions: list[Record], finder: ConflictFinder) -> Iterator[Finding]:
    for first, second, reason in finder.among([each.body for each in decisions]):
        earlier, later = decisions[first], decisions[second]
        yield Finding(
            "conflict",
            [earlier.id, later.id],
            f"These decisions may conflict ({reason}): {_pair(earlier, later)}.",
            f"Delete the one that no longer holds, or record what does with supersedes={earlier.id}.",
        )


def conflicts_with_notes(
    decisions: list[Record], notes: list[TypedNote], finder: ConflictFinder
) -> Iterator[Finding]:
    for at, note, reason in finder.with_notes([each.body for each in decisions], notes):
        record = decisions[at]
        yield Finding(
            "conflict",
            [record.id],
            f"Decision {record.id} may conflict with a note ({reason}): "
            f"{one_line(record.body.content, 120)!r} and {note.title!r}.",
            f"Mark the note as superseded, or delete {record.id}.",
            note.source,
            note.lines[0],
        )


def duplicate_records(records: list[Record], index: Index) -> Iterator[Finding]:
    """Pairs that mean the same and have the same figures. The records come oldest first."""
    import numpy

    records = [record for record in records if record.body.kind not in PROGRESS_KINDS]
    chunks = chunk_vectors(index, records)
    records = [record for record in records if record.id in chunks]
    if len(records) < 2:
        return
    vectors = numpy.array([numpy.mean(chunks[record.id], axis=0) for record in records], dtype=numpy.float32)
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
    is_alike = numpy.tril(vectors @ vectors.T, -1) >= _SAME_MEANING
    for later, row in zip(records, is_alike, strict=True):
        alike = (records[at] for at in numpy.flatnonzero(row) if records[at].is_private == later.is_private)
        if earlier := next((each for each in alike if _figures(each) == _figures(later)), None):
            yield Finding(
                "duplicate",
                [earlier.id, later.id],
                f"These say nearly the same: {_pair(earlier, later)}.",
                f"Delete {earlier.id}, once {later.id} has all that it says.",
            )


def old_blockers(blockers: list[Record]) -> Iterator[Finding]:
    cutoff = timestamp(datetime.now(UTC) - timedelta(days=OLD_BLOCKER_DAYS))
    for blocker in blockers:
        if blocker.updated_at < cutoff:
            text = one_line(blocker.body.content, 120)
            message = f"A blocker from {age_of(blocker.updated_at)} is still open: {text!r}."
            yield Finding("old_blocker", [blocker.id], message, f"If it is solved, delete {blocker.id}.")


def _pair(earlier: Record, later: Record) -> str:
    return f"{one_line(earlier.body.content, 120)!r} and {one_line(later.body.content, 120)!r}"


def _figures(record: Record) -> set[str]:
    """The numbers in a record. The model takes texts that differ only in a number for the same."""
    return set(re.findall(r"\d+", record.body.content))
