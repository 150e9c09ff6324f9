"""Saving all that a session has to report, at once."""

from collections.abc import Sequence

from lorebank_core.records import checks
from lorebank_core.records.sessions import Sessions
from lorebank_core.records.writer import RecordWriter
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.records import BLOCKER, COMPLETED, CURRENT_TASK, Details, Record
from lorebank_core.values.scopes import require_writable
from lorebank_core.values.writes import Draft, SavedSession, SessionReport
from lorebank_core.workspace.scopes import Scopes


class SessionReporter:
    """Stores a report's records, ends the tasks and blockers that are over, and takes a snapshot."""

    def __init__(self, store: Store, scopes: Scopes, sessions: Sessions, writer: RecordWriter) -> None:
        self._store = store
        self._scopes = scopes
        self._sessions = sessions
        self._writer = writer

    def save(self, call: Call, report: SessionReport) -> SavedSession:
        caller, writer = call.caller, self._writer
        checks.check_text(
            "\n".join([report.summary, *report.files_changed]), allow_secrets=writer.allow_secrets
        )
        with writer.transaction(caller):
            scope = self._scopes.for_writing(call, is_private=report.is_private)
            require_writable(caller, scope)
            standing = self._store.records.newest(RecordQuery([scope], [CURRENT_TASK, BLOCKER]))
            closed = [writer.close(call, record) for record in standing if _is_over(record, call, report)]
            written = writer.add_all(call, _drafts_of(report, call.branch or ""), scope)
            change = self._sessions.open_session(call, scope)
            snapshot = self._sessions.take_snapshot(
                change, report.summary.strip(), _not_blank(report.files_changed)
            )
        return SavedSession(snapshot, written, closed)


def _drafts_of(report: SessionReport, branch: str) -> list[Draft]:
    return [
        *report.drafts,
        *(Draft(text, kind=COMPLETED) for text in _not_blank(report.completed)),
        *(
            Draft(text, kind=CURRENT_TASK, details=Details(branch=branch))
            for text in _not_blank([report.current_task or ""])
        ),
        *(
            Draft(text, kind=BLOCKER, details=Details(branch=branch))
            for text in _not_blank(report.blockers or ())
        ),
    ]


def _is_over(record: Record, call: Call, report: SessionReport) -> bool:
    """Whether a report ends a current task or a blocker.

    It replaces its author's own on its branch, and those that were stored without one.
    """
    text, branch = record.body.content, record.body.details.branch
    is_own = record.author == call.caller.author and branch in ("", call.branch)
    # One that is repeated on a branch moves there.
    stays_as_it_is = branch == (call.branch or "")
    if record.body.kind == BLOCKER:
        return (
            is_own
            and report.blockers is not None
            and not (stays_as_it_is and text in _not_blank(report.blockers))
        )
    new_task = (report.current_task or "").strip()
    if is_own and new_task:
        return not (stays_as_it_is and text == new_task)
    # Anybody may finish a task, as after a handoff.
    return text.casefold() in map(str.casefold, _not_blank(report.completed))


def _not_blank(texts: Sequence[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]
