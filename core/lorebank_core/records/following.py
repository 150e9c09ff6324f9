"""Storing the changes that follow from what has happened in git."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from lorebank_core.records.sessions import Sessions
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.records import Action, Body, ChangeInfo, Record, State

AUTHOR = "git"
"""Who the changes are by in the history. Each is a snapshot of its own, and so can be undone."""

_LOCK_SECONDS = 0.5


class Followed(NamedTuple):
    record: Record
    body: Body
    summary: str


class GitChanges:
    def __init__(self, store: Store, sessions: Sessions, on_change: Callable[[], None]) -> None:
        self._store = store.whole
        self._sessions = sessions
        self._on_change = on_change

    def store(self, call: Call, action: Action, followed: Iterable[Followed]) -> None:
        """Makes one snapshot of the changes that have the same summary."""
        groups: dict[tuple[str, str], list[Followed]] = {}
        for each in followed:
            if each.body != each.record.body and not self._was_undone(each, action):
                groups.setdefault((each.record.scope, each.summary), []).append(each)
        caller = dataclasses.replace(call.caller, author=AUTHOR, client="lorebank")
        call, table = dataclasses.replace(call, caller=caller, branch=None), self._store.records
        for (scope, summary), group in groups.items():
            with self._store.write(_LOCK_SECONDS):
                # Another process may have been quicker.
                if group := [each for each in group if (now := table.get(each[0].id)) and now.is_as(each[0])]:
                    change = self._sessions.open_session(call, scope, separate=True)
                    for record, body, _ in group:
                        self._sessions.append(record.id, body, action, change)
                    for record, body, _ in group:
                        if record.body.written_on and not body.written_on and body.is_active:
                            self._retire_for(record.id, body, change)
                    self._sessions.take_snapshot(change, summary)
            self._on_change()

    def _retire_for(self, record_id: int, body: Body, change: ChangeInfo) -> None:
        """Retires what a correction supersedes, once its branch is merged."""
        for old in map(self._store.records.get, body.superseded_ids):
            if old and old.body.is_active:
                retired = replace(old.body, state=State.SUPERSEDED, superseded_by=record_id)
                self._sessions.append(old.id, retired, Action.SUPERSEDED, change)

    def _was_undone(self, followed: Followed, action: Action) -> bool:
        """Whether a person has rolled back what was done here before, which must then not be done again."""
        revisions = self._store.log.of_record(followed.record.id)[-2:]
        if [each.action for each in revisions] != [action, Action.ROLLED_BACK]:
            return False
        return revisions[0].body.published == followed.body.published
