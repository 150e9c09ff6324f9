"""Sessions: one author's run of changes to one scope on one branch, which ends as a snapshot."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from lorebank_core.store.snapshots import SessionKey
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import Body, ChangeInfo, Record
from lorebank_core.values.scopes import shared_scope
from lorebank_core.values.times import timestamp


class Sessions:
    """Puts each change into its author's session.

    Going idle needs no timer and no running process: a session is a snapshot once its time has passed.
    """

    def __init__(self, store: Store, idle: timedelta) -> None:
        self._store = store
        self._idle = idle

    def open_session(self, call: Call, scope: str, *, separate: bool = False) -> ChangeInfo:
        """Joins the caller's session for a change about to be made. A `separate` one starts a new session."""
        now = timestamp()
        until = timestamp(datetime.fromisoformat(now) + self._idle)
        with self._store.write():
            if separate:
                self.end_session(call, scope)
            snapshot_id = self._store.snapshots.extend_session(_key_of(call, scope), now, until)
        return ChangeInfo(call.caller.author, call.caller.client, now, snapshot_id)

    def end_session(self, call: Call, scope: str) -> None:
        self._store.snapshots.end_session(_key_of(call, scope), timestamp())

    def append(self, record_id: int, body: Body, action: str, change: ChangeInfo) -> Record:
        """Adds a revision to the log and to its session."""
        with self._store.write():
            record = self._store.log.append(record_id, body, action, change)
            self._store.snapshots.set_position(change.snapshot_id, record.seq)
        return record

    def take_snapshot(self, change: ChangeInfo, summary: str, files: Sequence[str] = ()) -> Snapshot:
        """Ends a session now."""
        with self._store.write():
            return self._store.snapshots.take(change.snapshot_id, self._store.log.head(), summary, files)


def _key_of(call: Call, scope: str) -> SessionKey:
    branch = call.branch if shared_scope(scope) == call.scope or call.new_project else None
    return SessionKey(scope, call.caller.author, call.caller.client, branch)
