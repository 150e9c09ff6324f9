"""The rules for a file or a command, and the records that name a file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from lorebank_core.analysis.analyser import query_words
from lorebank_core.analysis.shell import Command, start_in
from lorebank_core.analysis.triggers import RULE_TERM, program_term
from lorebank_core.files.corpus import FileCorpus
from lorebank_core.index.protocol import Index
from lorebank_core.recall.candidates import Wanted, candidates_for
from lorebank_core.recall.items import ROOM, is_retired, item_of
from lorebank_core.records.kind import RecordCorpus
from lorebank_core.replies.sentences import opening_of
from lorebank_core.search.currency import Found
from lorebank_core.text import one_line, quoted
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.hooks import RecalledItem
from lorebank_core.values.search import Hit, Query
from lorebank_core.values.times import day_of
from lorebank_core.workspace.globs import covers_file

_CANDIDATES = 200
_MOST_RULES = 10
_RULE_ROOM = ROOM - 150
"""A rule leaves room in its message for the names of others."""
_MENTION_ROOM = 500
# Many folders have a file of such a name, so the name alone says nothing.
_COMMON_NAMES = re.compile(
    r"(?:index|main|mod|lib|utils?|types|config|readme|page|route|tests?|__init__)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Rules:
    """The rules that one call may see."""

    index: Index
    files: FileCorpus
    records: RecordCorpus

    def for_file(self, path: str, language: str) -> list[RecalledItem]:
        """The notes and records whose globs cover a file, and then the records that name it."""
        name = path.rpartition("/")[2]
        terms = [word.whole for word in query_words(name, language) if word.whole]
        self.files.await_index()
        wanted: Wanted = [([self.files], [RULE_TERM]), ([self.records], [RULE_TERM]), ([self.records], terms)]
        found = [
            (hit, corpus)
            for candidate, corpus in candidates_for(self.index, wanted, _CANDIDATES)
            if (corpus is self.records or self.files.is_rule_for_current_file(candidate))
            and (hit := corpus.verify(candidate))
        ]
        rules = {
            hit.address: (hit, corpus)
            for hit, corpus in found
            if corpus is self.files or covers_file(self.records.record_of(hit).body.details.applies_to, path)
        }
        naming = {
            hit.address: (hit, corpus)
            for hit, corpus in found
            if hit.address not in rules and _names(path, "\n".join(hit.lines))
        }
        # A rule is told from its start, whatever the file is called.
        whole, query = Query("", [], None), Query(name, terms, None, language=language)
        return [
            *(item_of(*each, whole, _RULE_ROOM, is_rule=True) for each in self._in_force(rules.values())),
            *(item_of(*each, query, _MENTION_ROOM) for each in self._in_force(naming.values())),
        ]

    def for_commands(self, commands: Sequence[Command]) -> list[RecalledItem]:
        """The notes and records that name one of these commands."""
        terms = list({program_term(name) for command in commands for name in command.programs})
        self.files.await_index()
        found = [
            (hit, corpus)
            for candidate, corpus in candidates_for(
                self.index, [([self.files, self.records], terms)], _CANDIDATES
            )
            if (hit := corpus.verify(candidate))
            and any(command.starts_with(start) for start in self._starts_of(hit) for command in commands)
        ]
        return [self._signed(hit) for hit, _ in self._in_force(found)]

    def _starts_of(self, hit: Hit) -> Iterator[tuple[str, ...]]:
        if hit.label == "file":
            typed = self.files.typed_of(hit)
            texts = typed.commands if typed else ()
        else:
            texts = self.records.record_of(hit).body.details.commands
        return filter(None, map(start_in, texts))

    def _in_force(self, found: Iterable[Found]) -> Iterator[Found]:
        """Yields those that hold on the caller's branch: notes first, and then the newest records."""
        notes = sorted((each for each in found if each[1] is self.files), key=lambda each: each[0].address)
        records = [each for each in found if each[1] is self.records]
        records.sort(key=lambda each: self.records.record_of(each[0]).updated_at, reverse=True)
        if notes:
            self.files.await_history()
        assessed = (
            (self.files.assess(self.files.whole(hit)), corpus)
            for hit, corpus in notes
            if not self.files.is_draft(hit) and hit.history != "archived"
        )
        others = ((corpus.assess(hit), corpus) for hit, corpus in records)
        return islice(
            (
                each
                for group in (assessed, others)
                for each in group
                if not (each[0].is_elsewhere or is_retired(each[0]))
            ),
            _MOST_RULES,
        )

    def _signed(self, hit: Hit) -> RecalledItem:
        """A rule with its author, which an agent needs to weigh what stops it."""
        if hit.label == "file":
            author = self.files.author_of(hit)
            text = self.files.answer_in(hit, Query("", [], None), _RULE_ROOM - 300).text
        else:
            record = self.records.record_of(hit)
            details = record.body.details
            said = [record.body.content, details.context, details.cause, details.solution]
            author, text = record.author, opening_of("\n".join(said).split("\n"), _RULE_ROOM - 300)
        whose = f"A note by {one_line(author, 60)}" if author else "A note of this repository"
        about = f"{whose}, {day_of(hit.changed or 0)}, in {one_line(hit.source)}:"
        return RecalledItem(
            hit.address, hit.source, "\n".join([about, *flag_lines(hit.flags), quoted(text)]), is_rule=True
        )


def _names(path: str, text: str) -> bool:
    """Whether a text names this file, and not a namesake in another folder."""
    folder, _, name = path.rpartition("/")
    for word in re.findall(r"[\w./\\@+-]+", text):
        named = word.replace("\\", "/").rstrip(".").removeprefix("./")
        if named == name:
            if not folder or not _COMMON_NAMES.match(name):
                return True
        elif f"/{path}".endswith(f"/{named}") or (named.startswith("/") and named.endswith(f"/{path}")):
            return True
    return False
