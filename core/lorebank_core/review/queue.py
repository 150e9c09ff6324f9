"""What needs a look: the findings of the checks, and what time and teammates have brought."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.system.reading import digest_of
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.context import Finding
from lorebank_core.values.records import PROGRESS_KINDS, RULE_KINDS, Record
from lorebank_core.values.review import Concern, Reason, ReviewItem
from lorebank_core.values.scopes import project_id_of, with_private
from lorebank_core.values.times import age_of, timestamp

UNUSED_DAYS = 30
NEW_DAYS = 14

_MOST_RECORDS = 2000
_QUOTED_LENGTH = 160
_REASONS = {"changed": Reason.CHANGED, "conflict": Reason.CONFLICTING, "duplicate": Reason.DOUBLED}


def queue_of(
    store: Store, call: Call, scope: str, findings: Sequence[Finding], left_out: set[int]
) -> list[ReviewItem]:
    """The most pressing first, and records before notes. `left_out` has the records that do not show here."""
    scopes = with_private(call.caller, scope)
    abandoned = [each for each in store.records.on_branches(scopes) if each.body.is_abandoned]
    shown = store.records.newest(RecordQuery(scopes, except_ids=list(left_out)), _MOST_RECORDS)
    records = {each.id: each for each in [*shown, *abandoned]}
    of_records: dict[int, list[Concern]] = {id_: list(_of_age(call, each)) for id_, each in records.items()}
    of_notes: dict[str, list[Concern]] = {}
    dismissed = {each.key for each in store.dismissals.of(project_id_of(scope) or "")}
    for finding in findings:
        for record in filter(None, map(records.get, finding.ids)):
            others = [each for id_ in finding.ids if id_ != record.id and (each := store.records.get(id_))]
            of_records[record.id] += _of_finding(finding, record, next(iter(others), None))
        # A note that says it is superseded has been seen to.
        if finding.path and not finding.ids and finding.kind != "superseded":
            key = finding.key or digest_of(f"{finding.path}\0{finding.message}".encode())[:16]
            if key not in dismissed:
                concern = Concern(_reason_of(finding), finding.message, line=finding.line, key=key)
                of_notes.setdefault(finding.path, []).append(concern)
    order = list(Reason)
    items = [
        *(ReviewItem(records[id_], None, each) for id_, each in sorted(of_records.items()) if each),
        *(ReviewItem(None, path, each) for path, each in of_notes.items()),
    ]
    for item in items:
        item.concerns.sort(key=lambda each: order.index(each.reason))
    return sorted(items, key=lambda each: (order.index(each.reasons[0]), each.record is None))


def _reason_of(finding: Finding) -> Reason:
    return _REASONS.get(finding.kind, Reason.FLAGGED)


def _of_finding(finding: Finding, record: Record, other: Record | None) -> Iterator[Concern]:
    """Confirming a record clears its flags by itself. Here it also settles what the other checks find."""
    reason, confirmed_at = _reason_of(finding), record.body.confirmed_at or ""
    if other and confirmed_at < other.created_at:
        verb = "may conflict with" if reason is Reason.CONFLICTING else "says nearly the same as"
        text = one_line(other.body.content, _QUOTED_LENGTH)
        yield Concern(reason, f"It {verb} {other.body.kind} {other.id}: {text}", other.id)
    elif finding.kind == "old_blocker":
        yield Concern(reason, "This blocker is still open. If it is solved, retire it.")
    elif not other and (finding.key or not confirmed_at):
        message = finding.message.removeprefix(f"Record {record.id} may be outdated: ")
        message = message.replace(f"Record {record.id} names", "It names", 1)
        place = f" The note is {finding.path}." if reason is Reason.CONFLICTING else ""
        yield Concern(reason, message[:1].upper() + message[1:] + place, key=finding.key)


def _of_age(call: Call, record: Record) -> Iterator[Concern]:
    body = record.body
    if body.written_on and body.is_abandoned:
        branch = one_line(body.written_on.name, 100)
        yield Concern(Reason.ABANDONED, f"Its branch {branch} was deleted, and no merge of it was found.")
    if body.confirmed_at or body.is_abandoned or body.kind in PROGRESS_KINDS:
        return
    if record.author != call.caller.author and record.created_at > _days_ago(NEW_DAYS):
        yield Concern(Reason.NEW, f"{one_line(record.author, 60)} wrote it {age_of(record.created_at)}.")
    # A rule for no particular file or command is in every briefing, which counts no uses.
    is_always_told = body.kind in RULE_KINDS and not (body.details.applies_to or body.details.commands)
    if not (record.access_count or is_always_told or body.published) and record.updated_at < _days_ago(
        UNUSED_DAYS
    ):
        yield Concern(Reason.UNUSED, "No search or hook has brought it up.")


def _days_ago(days: int) -> str:
    return timestamp(datetime.now(UTC) - timedelta(days=days))
