"""The one known fix for an error: from a record, a note, a commit or the caller's past conversations."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from lorebank_core.analysis.analyser import query_terms
from lorebank_core.analysis.error_quotes import Quote, quote_of, weight_as_stated
from lorebank_core.analysis.error_words import own_words_of
from lorebank_core.analysis.triggers import error_term
from lorebank_core.conversations.corpus import ConversationCorpus
from lorebank_core.files.corpus import FileCorpus
from lorebank_core.index.protocol import Candidate, Index
from lorebank_core.recall import remedies
from lorebank_core.recall.candidates import Wanted, candidates_for
from lorebank_core.recall.items import is_retired
from lorebank_core.records.kind import RecordCorpus
from lorebank_core.search.kind import Corpus
from lorebank_core.text import one_line, quoted
from lorebank_core.values.flags import Label, flag_lines
from lorebank_core.values.hooks import HOOK_OPENING, MOST_AFTER_FAILURE, RecalledItem
from lorebank_core.values.records import OPEN, OPEN_WORK_KINDS
from lorebank_core.values.search import Hit, Query
from lorebank_core.values.times import day_of

_ROOM = MOST_AFTER_FAILURE - len(HOOK_OPENING) - 2
_LEAST_ROOM = 150
_FLAG_LENGTH = 110
_NEAR_START = 20
_DEPTH = 16
_MOST_TERMS = 48
_SURE_WEIGHT = 8.0
"""A longer quotation than this is no surer, so the kind of source decides."""
# What was written down as a fix beats what merely happened, and a changelog says the least.
_OF_RECORD, _OF_NOTE, _OF_PAST_NOTE, _IF_OUTDATED = 1.4, 1.2, 0.9, 0.6
_WORD = re.compile(r"\w+")
_BRINGS_ERROR = re.compile(
    r"\bnow (?:raise|throw|say|print|report|show)|(?:^|: )(?:raise|throw) ", re.IGNORECASE
)
_TENTATIVE = re.compile(r"\W*(?:wip|try|trying|attempt|debug|maybe)\b", re.IGNORECASE)


class _Fix(NamedTuple):
    worth: float
    hit: Hit
    """The hit with its date and flags."""
    about: str
    text: Callable[[int], str]
    """Returns the cause and the fix in at most so many characters."""
    changes: tuple[str, ...] = ()
    """What a conversation did differently. Two that did the same are one fix, which is told once."""


@dataclass(frozen=True)
class KnownFixes:
    """The search for one failure's fix."""

    index: Index
    files: FileCorpus
    records: RecordCorpus
    commits: Corpus
    conversations: ConversationCorpus
    messages: Sequence[str]
    """The lines that tell the error."""
    others: Sequence[str]
    """Further lines of the output, which count only for an error that someone has given as such."""

    def best(self, language: str) -> list[RecalledItem]:
        own = list(dict.fromkeys(word for each in self.messages for word in own_words_of(each)))
        terms = query_terms(" ".join(own), language)[:_MOST_TERMS]
        others = list(dict.fromkeys(own_words_of("\n".join(self.others))))
        self.files.await_index()
        self.conversations.prepare(Query("", [], None))
        wanted: Wanted = [
            ([self.files, self.records, self.commits], terms),
            ([self.files, self.records], list(map(error_term, [*own[:_MOST_TERMS], *others[:_MOST_TERMS]]))),
            ([self.conversations], list(map(error_term, own[:_MOST_TERMS]))),
        ]
        fixes = [
            fix._replace(
                worth=fix.worth * (_IF_OUTDATED if fix.hit.flags and corpus is not self.commits else 1)
            )
            for candidate, corpus in candidates_for(self.index, wanted, _DEPTH)
            if (hit := corpus.verify(candidate))
            for fix in self._fixes_in(hit, candidate, corpus)
        ]
        # Of several ways past one error, the one with the fewest changes has the least by chance.
        best = max(
            fixes,
            key=lambda each: (round(each.worth, 1), -len(each.changes), each.hit.changed or 0),
            default=None,
        )
        return [_item_of(best)] if best else []

    def _fixes_in(self, hit: Hit, candidate: Candidate, corpus: Corpus) -> Iterator[_Fix]:
        if corpus is self.conversations:
            return self._of_conversation(hit, candidate)
        if corpus is self.records:
            return self._of_record(hit)
        return self._of_note(hit) if corpus is self.files else self._of_commit(hit)

    def _of_conversation(self, hit: Hit, candidate: Candidate) -> Iterator[_Fix]:
        for failure in self.conversations.fixes_of(candidate):
            # Both are the output of one tool, so they end alike. What comes earlier may be noise in any run.
            error = "\n".join(failure.lines)
            if quote_of(self.messages[-1:], error) and (weight := _capped(quote_of(self.messages, error))):
                flags = self.conversations.flags_of(hit, remedies.of_failure(failure, 4 * _ROOM))
                added = sorted(set(_WORD.findall(failure.passed)) - set(_WORD.findall(failure.command)))
                about, changes = f"your conversation {hit.source}", (*failure.steps, *failure.edited, *added)
                yield _Fix(
                    weight, replace(hit, flags=flags), about, partial(remedies.of_failure, failure), changes
                )

    def _of_record(self, hit: Hit) -> Iterator[_Fix]:
        record = self.records.record_of(hit)
        body, quote = record.body, quote_of(self.messages, hit.text)
        weight = max(self._weight_of(body.details.error), _capped(quote))
        if not weight or body.bug_status == OPEN or body.kind in OPEN_WORK_KINDS or body.is_abandoned:
            return
        hit, text = self.records.assess(hit), partial(remedies.of_bug, body)
        if remedies.is_unproven(body.details.solution or hit.text):
            return
        if not body.details.solution:
            lines = hit.text.split("\n")
            text = partial(remedies.around, lines, quote)
            if not remedies.advises(text(_ROOM)):
                return
        # On another branch the fix is still worth knowing, but not once this branch has corrected it.
        if all(flag.label is Label.BRANCH for flag in hit.flags if flag.is_elsewhere):
            yield _Fix(
                _OF_RECORD * weight, hit, f"{body.kind} {record.id} by {one_line(record.author, 40)}", text
            )

    def _of_note(self, hit: Hit) -> Iterator[_Fix]:
        typed = self.files.typed_of(hit) if hit.is_typed else None
        stated = max(map(self._weight_of, typed.errors), default=0) if typed else 0
        if not (weight := max(stated, _capped(quote_of(self.messages, hit.text)))):
            return
        hit = self.files.whole(hit) if stated else hit
        first, lines = self.files.entry_of(hit)
        quote = quote_of(self.messages, "\n".join(lines))
        text = partial(remedies.around, lines, quote)
        if self.files.is_open(hit) or remedies.is_unproven(text(2 * _ROOM)):
            return
        self.files.await_history()
        if (stated or remedies.advises(text(_ROOM))) and not is_retired(hit := self.files.assess(hit)):
            place = f"{hit.short_source or hit.source}:{first + (quote.first_line if quote else 0)}"
            yield _Fix((_OF_PAST_NOTE if hit.history else _OF_NOTE) * weight, hit, one_line(place, 120), text)

    def _of_commit(self, hit: Hit) -> Iterator[_Fix]:
        if not (weight := _capped(quote_of(self.messages, hit.text))):
            return
        subject, *lines = hit.lines or hit.text.split("\n")
        files = one_line(lines.pop(), 100) if lines and lines[-1].startswith("Files: ") else ""
        quote, hit = quote_of(self.messages, "\n".join(lines)), self.commits.assess(hit)

        def text(room: int) -> str:
            title = one_line(subject, 120)
            body = remedies.around(
                lines, quote, room - len(title) - len(files) - 2, from_start_within=_NEAR_START
            )
            return "\n".join(filter(None, [title, body, files]))

        brings_error = _BRINGS_ERROR.search(lines[quote.first_line] if quote else subject)
        if not (
            is_retired(hit) or brings_error or _TENTATIVE.match(subject) or remedies.is_unproven(hit.text)
        ):
            yield _Fix(weight, hit, f"commit {one_line(hit.position, 50)}", text)

    def _weight_of(self, error: str) -> float:
        """How surely a text that is nothing but an error is this one."""
        if not error:
            return 0
        return min(
            max(
                weight_as_stated([*self.messages, *self.others], error),
                _capped(quote_of(self.messages, error)),
            ),
            _SURE_WEIGHT,
        )


def _capped(quote: Quote | None) -> float:
    return min(quote.weight, _SURE_WEIGHT) if quote else 0


def _item_of(fix: _Fix) -> RecalledItem:
    hit = fix.hit
    flags = (one_line(line, _FLAG_LENGTH) for line in flag_lines(hit.flags))
    head = "\n".join([f"This error is known from {fix.about}, {day_of(hit.changed or 0)}:", *flags])
    room = _ROOM - len(head) - 1
    # The marks of the quotation need room too, and how much is known only afterwards.
    texts = (quoted(fix.text(size)) for size in range(room - 2, _LEAST_ROOM, -10))
    text = next((each for each in texts if len(each) <= room), None) or quoted(fix.text(_LEAST_ROOM))
    return RecalledItem(f"fix {fix.changes or fix.about}", hit.source, f"{head}\n{text}")
