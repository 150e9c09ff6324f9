"""The `Changed since` flags of records, notes and commits. Each sort of text gets the rules that suit it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from lorebank_core.code_history.changes import Change, IsLater, Statement
from lorebank_core.code_history.dating import COMMITTED_WITHIN_SECONDS, Written
from lorebank_core.code_history.hashes import name_hash
from lorebank_core.code_history.mentions import is_file_name, names_named, paths_named
from lorebank_core.code_history.timeline import Timeline
from lorebank_core.text import one_line
from lorebank_core.values.flags import Flag, Label

_MOST_FLAGS = 2
_MOST_STATEMENTS = 12
_MOST_NAMESAKES = 3
_SUBJECT_LENGTH = 90

_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[A-Z`])|\n+")
_MAY_NAME_CODE = re.compile(r"[`_]|\(\)|[a-z][A-Z]")


class ChangedSince:
    """Compares texts with one timeline. Without `shows_subjects`, a commit is named only by its id."""

    def __init__(self, timeline: Timeline, *, shows_subjects: bool) -> None:
        self._timeline = timeline
        self._shows_subjects = shows_subjects

    def of_record(self, text: str, when: Written, *, is_open_bug: bool) -> list[Flag]:
        is_later = self._later_than(when)
        if not self._timeline.past.commits or not is_later(len(self._timeline.past.commits) - 1):
            return []
        if is_open_bug:
            fixes = Statement(text, self._timeline, is_later).possible_fixes(self._files_named(text))
            return self._flags(islice(fixes, 1))

        def is_not_its_own(change: Change) -> bool:
            # A record is often about the very work that is committed next, in that commit's words.
            committed_at = self._timeline.past.commits[change.position].committed_at
            return not 0 <= committed_at - int(when.at) <= COMMITTED_WITHIN_SECONDS

        def changes(statement: Statement) -> Iterator[Change]:
            yield from chain(statement.changed_values(), statement.filled_gaps())
            yield from chain(statement.changed_figures(), statement.changed_numbers())
            likely = chain(statement.changed_topics(), statement.rewritten(), statement.loosened())
            yield from (each for each in likely if is_not_its_own(each) and not statement.tells_of(each))

        # A long text has many names and values, of which only those in one sentence belong together.
        parts = _SENTENCE_END.split(text)[:_MOST_STATEMENTS]
        parts = [text] if len(parts) <= 2 else parts
        return self._flags(
            each for part in parts for each in changes(Statement(part, self._timeline, is_later))
        )

    def of_note(self, lines: Sequence[str], first: int, written: Callable[[int], Written]) -> list[Flag]:
        """A note speaks of much besides the code, so only a replaced value counts, on its name's line."""
        flags = []
        for number, line in enumerate(lines if self._timeline.past.edits else (), start=first):
            if _MAY_NAME_CODE.search(line):
                statement = Statement(line, self._timeline, self._later_than(written(number)))
                flags += self._flags(islice(statement.replaced_values(), 1), number)
        return flags

    def of_commit(self, subject: str, position: int) -> list[Flag]:
        """Names the commit that reverts one, or that takes back a name or a value which it has brought."""
        timeline, commit = self._timeline, self._timeline.past.commits[position]
        if commit.reverted_by is not None:
            reason = f"reverted in {self._described(commit.reverted_by)}"
            return [Flag("", reason, 1, timeline.past.commits[commit.reverted_by].id, is_status=True)]
        statement = Statement(subject, timeline, self._later_than(Written(commit.authored_at, position)))
        removals = (
            (name, timeline.removal_of_name(name_hash(name.encode())))
            for name in sorted(names_named(subject))
        )
        gone = (
            Change(f"`{name}` was removed", removal.removed)
            for name, removal in removals
            if removal and removal.born == position and removal.removed and removal.removed != position
        )
        return self._flags(islice(chain(gone, statement.replaced_values()), 1))

    def _later_than(self, when: Written) -> IsLater:
        timeline, position = self._timeline, when.position
        if position is None:  # It is uncommitted, or from a branch that was squashed or is not here.
            return lambda other: timeline.past.commits[other].committed_at >= int(when.at)
        return lambda other: not timeline.includes(position, other)

    def _files_named(self, text: str) -> list[str]:
        root = f"/{self._timeline.root.rpartition('/')[2]}/"
        endings = (
            path.rpartition(root)[2].removeprefix("./") for path in paths_named(text) if is_file_name(path)
        )
        found = map(self._timeline.paths_ending_in, sorted(endings))
        return [path for paths in found if len(paths) <= _MOST_NAMESAKES for path in paths]

    def _flags(self, changes: Iterable[Change], line: int = 1) -> list[Flag]:
        by_commit: dict[int, str] = {}
        for subject, position in changes:
            if subject not in by_commit.values():
                by_commit.setdefault(position, subject)
            if len(by_commit) == _MOST_FLAGS:
                break
        commits = self._timeline.past.commits
        return [
            Flag(
                subject.strip("`"),
                f"{subject}, in {self._described(position)}",
                line,
                commits[position].id,
                commits[position].committed_at,
                label=Label.CHANGED,
            )
            for position, subject in by_commit.items()
        ]

    def _described(self, position: int) -> str:
        commit = self._timeline.past.commits[position]
        subject = f' "{one_line(commit.subject, _SUBJECT_LENGTH)}"' * bool(
            commit.subject and self._shows_subjects
        )
        return commit.description + subject
