"""What has happened in a project since an author's last briefing."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.kind import ADDRESS_PREFIX, CommitKind, commit_line
from lorebank_core.code_history.timeline import PastCommit, Timeline
from lorebank_core.errors import IndexUnavailableError, UnavailableError
from lorebank_core.files.flagged_notes import NoteFlagger
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.store.visits import Visit
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.context import BriefingSection, Origin
from lorebank_core.values.flags import Flag, reasons_of
from lorebank_core.values.records import DECISION, Record
from lorebank_core.values.times import age_of, seconds_of, timestamp
from lorebank_core.workspace.sources import Source

_LATEST_COMMITS = 5
_MOST_OF_EACH = 15
_MOST_RECORDS = 200
_NOTES_SECONDS = 0.5
_LOCK_SECONDS = 0.05


@dataclass(frozen=True)
class News:
    """What has changed in a project since the caller's last visit. `source` holds the project's code."""

    store: Store
    call: Call
    source: Source | None
    timelines: Timelines
    commits: CommitKind
    notes: NoteFlagger
    is_visit: bool
    listed: list[str] = field(default_factory=list)
    """The addresses of the commits that `sections` begins with."""

    def sections(
        self, everything: RecordQuery, lines_of: Callable[[list[Record]], list[str]], *, with_latest: bool
    ) -> list[BriefingSection]:
        """Returns the news and records this visit. `with_latest` shows the latest commits if none is new."""
        if self.call.project is None:
            return []
        timeline = self.timelines.of(self.source) if self.source else None
        last = self.store.visits.last(self.call.project.id, self.call.caller.author)
        if self.is_visit and (self.source is None or self.timelines.is_current(self.source)):
            self._note_visit(self.call.project.id, last, timeline)
        has_commits = self.source is not None and self.commits.covers(self.call, self.source)
        with_latest = with_latest and has_commits
        if last is None:
            return [self._latest_commits(timeline)] if timeline and with_latest else []
        title = f"Since you were last here ({age_of(last.at)})"
        commits = timeline.commits_since(last.head, seconds_of(last.at)) if timeline else []
        kept = [each for each in commits if each.subject and has_commits]
        decided = self.store.records.newest(
            replace(everything, kinds=[DECISION], since=last.at), _MOST_RECORDS
        )
        decisions = [each for each in decided if each.author != self.call.caller.author]
        decision_lines = lines_of(decisions[:_MOST_OF_EACH])
        outdated = self._outdated(timeline, commits, last, everything, lines_of) if timeline else []
        return [
            BriefingSection(
                f"{title}: teammates' decisions",
                decision_lines,
                len(decision_lines) + len(decisions[_MOST_OF_EACH:]),
                3.4,
                Origin.RECORDS,
            ),
            BriefingSection(
                f"{title}: now outdated", outdated[:_MOST_OF_EACH], len(outdated), 2.8, Origin.CHECKS
            ),
            BriefingSection(
                f"{title}: commits", self._commit_lines(kept[:_MOST_OF_EACH]), len(kept), 2.2, Origin.SEARCH
            )
            if kept or not (timeline and with_latest)
            else self._latest_commits(timeline),
        ]

    def _note_visit(self, project_id: str, last: Visit | None, timeline: Timeline | None) -> None:
        head = (timeline and timeline.past.head) or (last.head if last else "")
        # Reading must neither wait for the disk nor fail with it. The news is then only told again.
        with suppress(UnavailableError), self.store.write(wait_seconds=_LOCK_SECONDS):
            self.store.visits.note(project_id, self.call.caller.author, Visit(timestamp(), head))

    def _outdated(
        self,
        timeline: Timeline,
        commits: list[PastCommit],
        last: Visit,
        everything: RecordQuery,
        lines_of: Callable[[list[Record]], list[str]],
    ) -> list[str]:
        ids, since, tree = {each.id for each in commits}, seconds_of(last.at), timeline.tree
        if not (
            ids or any(each.at > since for each in [*tree.gone_names.values(), *tree.gone_paths.values()])
        ):
            return []

        def is_new(flag: Flag) -> bool:
            return flag.commit in ids if flag.commit else (flag.since or 0) > since

        records = self.store.records.last_changed(everything, _MOST_RECORDS)
        entries = lines_of([each for each in records if any(map(is_new, self.notes.flagger.of_record(each)))])
        for path, flags in self._flagged_notes():
            if new := list(filter(is_new, flags)):
                entries.append(f"- {one_line(path, 150)}:{new[0].line}: {reasons_of(new)}")
        return entries

    def _flagged_notes(self) -> Iterator[tuple[str, tuple[Flag, ...]]]:
        deadline = time.monotonic() + _NOTES_SECONDS
        with suppress(IndexUnavailableError):
            for each in self.notes.of_source(self.source) if self.source else ():
                yield each
                if time.monotonic() > deadline:
                    break
            else:
                return
        advice = "; validate_context does that" if "validate_context" in self.call.caller.tools else ""
        self.call.notices.append(f"Not every note was compared with the new code{advice}.")

    def _latest_commits(self, timeline: Timeline) -> BriefingSection:
        kept = (each for each in reversed(timeline.past.commits) if each.subject)
        lines = self._commit_lines(list(islice(kept, _LATEST_COMMITS)))
        return BriefingSection("Latest commits", lines, len(lines), 1.3, Origin.SEARCH)

    def _commit_lines(self, commits: list[PastCommit]) -> list[str]:
        self.listed.extend(ADDRESS_PREFIX + each.id for each in commits[:_LATEST_COMMITS])
        return list(map(commit_line, commits))
