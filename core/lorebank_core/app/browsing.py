"""Use cases: looking around in a project, as a person does. None of them changes anything."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.kind import ADDRESS_PREFIX, CommitKind
from lorebank_core.errors import IndexUnavailableError, UnreadableFileError
from lorebank_core.files.access import find_file
from lorebank_core.files.flagged_notes import NoteFlagger
from lorebank_core.files.kind import FileKind
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.values.browsing import Event, NoteInfo, NotePage, Outdated
from lorebank_core.values.call import Call
from lorebank_core.values.records import DECISION
from lorebank_core.values.scopes import with_private
from lorebank_core.values.times import seconds_of
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_CHECKED_RECORDS = 500
_CHECKING_SECONDS = 2.0


class Browsing:
    def __init__(
        self, store: Store, workspace: Workspace, files: FileKind, commits: CommitKind, timelines: Timelines
    ) -> None:
        self._store = store
        self._workspace = workspace
        self._files = files
        self._commits = commits
        self._timelines = timelines

    def notes(self, call: Call, containing: str, limit: int, offset: int) -> NotePage:
        """The files whose paths have a text in them, folder by folder, a bank's first."""
        flagger = self._flagger(call)
        found = [each for each in self._paths(call, flagger) if containing.lower() in each[1].lower()]
        return NotePage(list(_described(flagger, found[offset : offset + limit])), len(found))

    def note(self, call: Call, address: str) -> NoteInfo | None:
        file = find_file(self._workspace, call, address)
        return next(_described(self._flagger(call), [(file.source, file.relative)]), None)

    def outdated(self, call: Call, most: int) -> Outdated:
        """The first few records and notes that the code has left behind. `validate` finds all."""
        flagger, deadline = self._flagger(call), time.monotonic() + _CHECKING_SECONDS
        here = RecordQuery(_scopes_of(call), except_ids=flagger.hidden_ids(_scopes_of(call)))
        latest = self._store.records.last_changed(here, _CHECKED_RECORDS)
        records = [(each, flags) for each in latest if (flags := flagger.flagger.of_record(each))]
        notes: list[NoteInfo] = []
        try:
            for note in _described(flagger, self._paths(call, flagger)):
                if time.monotonic() > deadline or len(notes) == most:
                    return Outdated(records[:most], notes, is_all=False)
                if not all(flag.is_status for flag in note.flags):
                    notes.append(note)
        except IndexUnavailableError as error:
            call.notices.append(f"The notes could not be checked. {error}")
            return Outdated(records[:most], notes, is_all=False)
        return Outdated(records[:most], notes, len(records) <= most and len(latest) < _CHECKED_RECORDS)

    def events(self, call: Call, limit: int, offset: int) -> list[Event]:
        """The project's decisions and commits, and the caller's conversations, the latest first."""
        most, store = offset + limit, self._store
        found = [
            Event(seconds_of(each.created_at), DECISION, each.body.content, each.author, each.address)
            for each in store.records.newest(RecordQuery(_scopes_of(call), [DECISION]), most)
        ]
        for timeline in self._commits.timelines(call).values():
            kept = (each for each in reversed(timeline.past.commits) if each.subject)
            found += [
                Event(each.authored_at, "commit", each.subject, each.author, ADDRESS_PREFIX + each.id)
                for each in kept
            ]
        for stored in (
            store.conversations.latest_on(call.caller.author_id, call.project.id, None, most)
            if call.project
            else ()
        ):
            own = stored.conversation
            found.append(
                Event(own.ended_at, "conversation", own.title or own.id, own.client_label, own.address())
            )
        return list(islice(sorted(found, key=lambda each: -each.at), offset, most))

    def _flagger(self, call: Call) -> NoteFlagger:
        sources = self._workspace.sources_of(call)
        self._timelines.wait_or_tell(call, sources)
        self._timelines.look_again(sources)
        return self._files.note_flagger(call)

    def _paths(self, call: Call, flagger: NoteFlagger) -> list[tuple[Source, str]]:
        return [
            (source, path) for source in self._workspace.sources_of(call) for path in flagger.paths(source)
        ]


def _scopes_of(call: Call) -> list[str]:
    return with_private(call.caller, call.scope) if call.scope else []


def _described(flagger: NoteFlagger, files: list[tuple[Source, str]]) -> Iterator[NoteInfo]:
    for source, path in files:
        with suppress(FileNotFoundError, UnreadableFileError):  # The overview reports it.
            yield NoteInfo(str(Path(source.path, path)), path, *flagger.of_note(source, path))
