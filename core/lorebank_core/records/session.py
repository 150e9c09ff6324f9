"""Saving all that a session has to report, at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from lorebank_core.caller import Caller
from lorebank_core.records import checks
from lorebank_core.records.model import BLOCKER, COMPLETED, CURRENT_TASK, Record
from lorebank_core.records.queries import Selection
from lorebank_core.records.scopes import require_writable
from lorebank_core.records.snapshots import Snapshot
from lorebank_core.records.store import RecordStore
from lorebank_core.records.writer import Draft, Written


@dataclass(frozen=True)
class Report:
    drafts: Sequence[Draft] = ()
    completed: Sequence[str] = ()
    current_task: str | None = None
    blockers: Sequence[str] | None = None
    """None leaves them as they are; a list replaces the author's own."""
    files_changed: Sequence[str] = ()
    summary: str = ""


@dataclass(frozen=True)
class Saved:
    snapshot: Snapshot
    written: list[Written]
    closed: list[Record]


def save_session(store: RecordStore, caller: Caller, project: str | None, report: Report) -> Saved:
    writer = store.writer
    checks.check_text("\n".join([report.summary, *report.files_changed]), allow_secrets=writer.allow_secrets)
    completed, blockers = _filled(report.completed), _filled(report.blockers or ())
    task = _filled([report.current_task or ""])
    drafts = [
        *report.drafts,
        *(Draft(text, kind=COMPLETED) for text in completed),
        *(Draft(text, kind=CURRENT_TASK) for text in task),
        *(Draft(text, kind=BLOCKER) for text in blockers),
    ]

    def is_over(record: Record) -> bool:
        text, is_own = record.body.content, record.author == caller.author
        if record.body.kind == BLOCKER:
            return is_own and report.blockers is not None and text not in blockers
        if is_own and task:
            return text not in task
        # Anybody may finish a task, as after a handoff.
        return text.casefold() in map(str.casefold, completed)

    with writer.transaction(caller):
        scope = store.scopes.required(caller, project, create=True)
        require_writable(caller, scope)
        standing = store.queries.newest(Selection([scope], [CURRENT_TASK, BLOCKER]))
        closed = [writer.close(caller, record) for record in standing if is_over(record)]
        written = writer.add_all(caller, drafts, scope)
        signature = store.snapshots.sign(caller, scope)
        snapshot = store.snapshots.take(signature, report.summary.strip(), _filled(report.files_changed))
    return Saved(snapshot, written, closed)


def _filled(texts: Sequence[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]
