"""Finding the later commit that changed the very thing which a text speaks of.

That a file or a definition has changed is noise. A commit counts only if it took a word of the text out of
a definition or a setting that the text names, or put in one that the text denies.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from lorebank_core.analysis.stop_words import STOP_WORDS
from lorebank_core.code_history.edit_keys import (
    ANY_WORD,
    TOKEN,
    file_subject,
    is_number,
    number_subject,
    replaced_word,
    subject_of,
    word_of,
    words_of,
)
from lorebank_core.code_history.mentions import is_file_name, names_named, paths_named
from lorebank_core.code_history.timeline import Edit, Timeline

_MOST_NAMES = 12
_MOST_TOKENS = 80
_WORDS_BEFORE, _WORDS_AFTER = 4, 2
"""How far from a number the words that say what it is may stand."""

_MEMBER = re.compile(r"\b[A-Z]\w+[.#]([a-z_]\w+)")
_DASHED = re.compile(r"(?<![\w/.-])[a-z]\w+(?:-\w+)+")
_CONSTANTS = frozenset({"true", "false", "none", "null", "nil"})
_DENIED = re.compile(r"(?:\b(?:no|not|never|cannot|without|lacks)|n['’]t)((?: \w+){1,3})", re.IGNORECASE)
_EXCLUSIVE = re.compile(r"\b(?:only|always|exactly|rejects?|regardless)\b", re.IGNORECASE)
_FIX = re.compile(r"\b(?:fix\w*|bug|hotfix|resolve[sd]?|closes)\b|修复|修正", re.IGNORECASE)
_DIGIT = re.compile(r"\d")

IsLater = Callable[[int], bool]
"""Tells whether the commit at a position came after a text was written."""


class Change(NamedTuple):
    subject: str
    """What has changed, in the text's own words."""
    position: int


class Statement:
    """A sentence or a few, as they are compared with the edits that came after them."""

    def __init__(self, text: str, timeline: Timeline, is_later: IsLater) -> None:
        self._text = text
        self._timeline = timeline
        self._is_later = is_later
        self._tokens = TOKEN.findall(text)[:_MOST_TOKENS]
        names = names_named(text) | set(_MEMBER.findall(text))
        self._names = sorted(names | {each.rpartition(".")[2] for each in names if each[0].isupper()})[
            :_MOST_NAMES
        ]
        self._edited = {
            name: edit.position
            for name in self._names
            if (edit := timeline.last_edit(subject_of(name), ANY_WORD)) and is_later(edit.position)
        }

    def changed_values(self) -> Iterator[Change]:
        """The named definitions and settings that have lost a value or a name which the text gives them."""
        for name in self._edited:
            if (position := self._loss(subject_of(name), self._apart_from(name, self._values))) is not None:
                yield Change(f"`{name}`", position)

    def replaced_values(self) -> Iterator[Change]:
        """The named definitions and settings whose own line has got another value in place of the text's."""
        for name in self._edited:
            # A plain word may name many things, so only a number counts for it.
            values = (
                each
                for each in self._tokens
                if not name.isalpha() or not name.islower() or (each[:2].isdigit() and len(each) > 1)
            )
            found = (self._timeline.last_edit(subject_of(name), replaced_word(each)) for each in values)
            edits = [edit for edit in found if edit and self._is_later(edit.position)]
            if edits and not any(edit.is_added for edit in edits):
                yield Change(f"`{name}`", max(edits).position)

    def changed_numbers(self) -> Iterator[Change]:
        """The numbers that another has replaced on a line with the words around them: a version, a limit."""
        if not _DIGIT.search(self._text):
            return
        telling = [each for each in self._tokens if each.lower() not in STOP_WORDS]
        numbers = [each for each in telling if is_number(each)]
        for at, number in enumerate(telling):
            if not is_number(number):
                continue
            near = telling[max(at - _WORDS_BEFORE, 0) : at + 1 + _WORDS_AFTER]
            losses = {
                word: position
                for word in near
                if not is_number(word)
                and (position := self._loss(number_subject(word_of(word)), [number], numbers)) is not None
            }
            for word, position in reversed(losses.items()):
                # A short number is on many lines, so it needs the word right before it, or two words.
                is_its_name = at > 0 and word == telling[at - 1] and len(number) > 1
                words = [each for each in losses if losses[each] == position]
                if is_its_name or "." in number or len(words) > 1:
                    yield Change(" ".join(each for each in near if each in (*words, number)), position)

    def changed_figures(self) -> Iterator[Change]:
        """The named files, folders and classes that have lost a number or a constant of the text's."""
        figures = [each for each in self._values if len(each) > 1 and (is_number(each) or each.isupper())]
        classes = [*(each for each in self._names if each[0].isupper()), *_DASHED.findall(self._text)]
        for name in [*filter(is_file_name, paths_named(self._text)), *classes] if figures else ():
            if (position := self._loss(file_subject(name), figures)) is not None:
                yield Change(f"`{name}`", position)

    def filled_gaps(self) -> Iterator[Change]:
        """The named definitions that have gained what the text says they lack."""
        denied = " ".join(_DENIED.findall(self._text)).split() if self._edited else []
        for name in self._edited:
            for edit in self._edits(subject_of(name), self._apart_from(name, _telling(denied))).values():
                if edit.is_added:
                    yield Change(f"`{name}`", edit.position)

    def changed_topics(self) -> Iterator[Change]:
        """The named definitions in which a commit edited a word that both its subject and the text have."""
        for name in self._edited:
            for word, edit in self._edits(
                subject_of(name), self._apart_from(name, _telling(self._tokens))
            ).items():
                if word_of(word) in self._subject_words(edit.position):
                    yield Change(f"`{name}`", edit.position)

    def rewritten(self) -> Iterator[Change]:
        """The named definitions from which one commit took several of the text's words."""
        for name in self._edited:
            edits = self._edits(subject_of(name), self._apart_from(name, _telling(self._tokens))).values()
            lost = Counter(edit.position for edit in edits if not edit.is_added)
            yield from (Change(f"`{name}`", position) for position, count in lost.items() if count > 1)

    def loosened(self) -> Iterator[Change]:
        """The named definitions that were edited at all, if the text says what they alone or never do."""
        if _EXCLUSIVE.search(self._text):
            yield from (Change(f"`{name}`", position) for name, position in self._edited.items())

    def tells_of(self, change: Change) -> bool:
        """Whether the text has a value that the change put in, and so knows of it."""
        edits = self._edits(subject_of(change.subject), self._apart_from(change.subject, self._values))
        return Edit(change.position, is_added=True) in edits.values()

    def possible_fixes(self, paths: Iterable[str]) -> Iterator[Change]:
        """For an open bug in these files: the commits there that speak of it, edit its code, or fix a bug."""
        own = {word for token in _telling(self._tokens) for word in words_of(token)}
        touches = [
            Change(f"`{path}`", position)
            for path in paths
            for position in self._timeline.latest_changes_of(path)
            if self._is_later(position)
        ]
        shared = {each: len(own & self._subject_words(each.position)) for each in touches}
        yield from sorted(filter(shared.get, touches), key=lambda each: -shared[each])
        yield from (Change(f"`{name}`", position) for name, position in self._edited.items())
        commits = self._timeline.past.commits
        # Where the bug names its code, a fix of other code in the file is another bug's.
        if not self._names:
            yield from (each for each in touches if _FIX.search(commits[each.position].subject))

    @cached_property
    def _values(self) -> list[str]:
        return [
            token
            for token in self._tokens
            if is_number(token)
            or token in self._names
            or token.lower() in _CONSTANTS
            or (token.isupper() and len(token) > 2)
        ]

    def _apart_from(self, name: str, tokens: list[str]) -> list[str]:
        own = {word for token in TOKEN.findall(name) for word in words_of(token)}
        return [token for token in tokens if word_of(token) not in own]

    def _subject_words(self, position: int) -> set[int]:
        subject = self._timeline.past.commits[position].subject
        return {word for token in _telling(TOKEN.findall(subject)) for word in words_of(token)}

    def _edits(self, subject: int, tokens: Iterable[str]) -> dict[str, Edit]:
        found = ((token, self._timeline.last_edit(subject, word_of(token))) for token in tokens)
        return {token: edit for token, edit in found if edit and self._is_later(edit.position)}

    def _loss(self, subject: int, values: list[str], others: Iterable[str] = ()) -> int | None:
        """The commit that took one of the values out, unless the text also has one that it put in."""
        edits = list(self._edits(subject, values).values())
        if not edits:
            return None
        told = {each.position for each in [*edits, *self._edits(subject, others).values()] if each.is_added}
        return max((each.position for each in edits if each.position not in told), default=None)


def _telling(tokens: Iterable[str]) -> list[str]:
    return [
        each for each in tokens if len(each) > 2 and each.lower() not in STOP_WORDS and not _FIX.match(each)
    ]
