"""Saving all that a session has to report, at once."""

from collections.abc import Sequence

from lorebank_core.records import checks
from lorebank_core.records.queries import RecordQuery
from lorebank_core.records.store import RecordStore
from lorebank_core.values.caller import Caller
from lorebank_core.values.records import BLOCKER, COMPLETED, CURRENT_TASK, Record
from lorebank_core.values.scopes import require_writable
from lorebank_core.values.writes import Draft, SavedSession, SessionReport


def save_session(
    store: RecordStore, caller: Caller, project: str | None, report: SessionReport
) -> SavedSession:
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
        standing = store.queries.newest(RecordQuery([scope], [CURRENT_TASK, BLOCKER]))
        closed = [writer.close(caller, record) for record in standing if is_over(record)]
        written = writer.add_all(caller, drafts, scope)
        change = store.snapshots.open_session(caller, scope)
        snapshot = store.snapshots.take(change, report.summary.strip(), _filled(report.files_changed))
    return SavedSession(snapshot, written, closed)


def _filled(texts: Sequence[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]
