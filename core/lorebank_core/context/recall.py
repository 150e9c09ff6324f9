"""Choosing the few things that are worth telling an agent which has not asked."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lorebank_core.analysis.analyser import query_words
from lorebank_core.files.corpus import FileCorpus
from lorebank_core.files.kind import FileKind
from lorebank_core.files.points import RULE_TERM
from lorebank_core.index.protocol import CandidateQuery, Index
from lorebank_core.records.kind import RecordCorpus, RecordKind
from lorebank_core.replies.passages import shown_range
from lorebank_core.search.kind import Corpus
from lorebank_core.search.newest import time_question
from lorebank_core.search.points import CURSORS
from lorebank_core.search.ranking import EXACT
from lorebank_core.search.searcher import Searcher
from lorebank_core.values.call import Call
from lorebank_core.values.conversations import RECALLED_PROMPT_LENGTH, RecalledItem
from lorebank_core.values.search import Hit, Query
from lorebank_core.workspace.registry import choices_among
from lorebank_core.workspace.workspace import Workspace

MOST_ITEMS = 3

# The score that a hit needs for a prompt of so many words. Each further word lowers all scores a little.
_STRONG_SCORE, _USUAL_WORDS, _LOSS_PER_LOG_OF_WORDS = 1.125, 7, 0.15
_LEAST_WORDS = 3
_PROMPT_ROOM = 1050
_FILE_ITEM_LENGTH = 450
_MOST_FOR_A_FILE = 6
_CANDIDATES = 200
_GIST_LENGTH = 60
# Many folders have a file of such a name, so the name alone says nothing.
_COMMON_NAMES = re.compile(
    r"(?:index|main|mod|lib|utils?|types|config|readme|page|route|tests?|__init__)\b", re.IGNORECASE
)


class Recall:
    """Picks what to tell an agent unasked. It keeps to the client's project, and is silent outside one."""

    def __init__(
        self,
        workspace: Workspace,
        searcher: Searcher,
        index: Index,
        files: FileKind,
        records: RecordKind,
        language: str,
    ) -> None:
        self._workspace = workspace
        self._searcher = searcher
        self._index = index
        self._files = files
        self._records = records
        self._language = language

    def in_place_of_briefing(self, call: Call) -> str | None:
        """A line for a folder above several projects, and nothing for one outside all. None in a project."""
        if call.scope or len(call.also_covers) == 1:
            return None
        # A home or root folder counts as above them all.
        below = self._workspace.projects(call.caller) if call.project_is_assumed else list(call.also_covers)
        if not below:
            return ""
        choices = choices_among(below)
        return f"This folder is above several projects; a tool's `project` chooses one. {choices}"

    def for_prompt(self, call: Call, prompt: str, conversation: str | None) -> list[RecalledItem]:
        if not (call.scope and call.projects):
            return []
        call = replace(call, conversation=conversation, with_unassigned=False)
        return about_prompt(self._searcher, call, prompt)

    def for_file(self, call: Call) -> list[RecalledItem]:
        """The rules and records that concern the call's file."""
        if not (call.scope and call.projects and (path := call.path_in_project)):
            return []
        call = replace(call, with_unassigned=False)
        return about_file(
            self._index, self._files.corpus(call), self._records.corpus(call), path, self._language
        )


def about_prompt(searcher: Searcher, call: Call, prompt: str) -> list[RecalledItem]:
    # A prompt says what it is about at its start. What follows is often a log or a listing.
    text = prompt.strip()[:RECALLED_PROMPT_LENGTH]
    words = query_words(text)
    count = sum(len(word.terms) // 2 if word.whole is None else 1 for word in words)
    if count < _LEAST_WORDS and not any(word.is_identifier for word in words):
        return []  # Such as "yes, go on", which has been said before, about anything.
    if (question := time_question(text)) and question.subject:
        return []
    results = searcher.search(call, text, MOST_ITEMS)
    least = _STRONG_SCORE - _LOSS_PER_LOG_OF_WORDS * math.log(max(count, _LEAST_WORDS) / _USUAL_WORDS)
    strong = [
        (hit, corpus)
        for hit, corpus in results.hits
        if _strength(hit, corpus) >= least and not hit.is_elsewhere
    ]
    return [
        _item(hit, corpus, results.query, _PROMPT_ROOM // len(strong) - len(hit.source) - 90)
        for hit, corpus in strong
    ]


def about_file(
    index: Index, files: FileCorpus, records: RecordCorpus, path: str, language: str
) -> list[RecalledItem]:
    """The notes whose globs cover a file, and then the records that name it, the newest first."""
    name = path.rpartition("/")[2]
    query = Query(
        name, [word.whole for word in query_words(name, language) if word.whole], None, language=language
    )
    files.prepare(query)
    searches = [
        CandidateQuery(files.scopes, None, [RULE_TERM], _CANDIDATES),
        CandidateQuery(records.scopes, None, query.terms, _CANDIDATES),
    ]
    searches = [each for each in searches if each.scopes and each.terms]
    answers = index.query(searches, CURSORS)
    records.compare_with(answers.looked_up)
    if records.catch_up():
        answers = index.query(searches)
    candidates = sorted(
        (each for found in answers.searches for each in found.found), key=lambda each: each.id
    )
    of_records = [each for each in candidates if each.payload["scope"] in records.scopes]
    of_files = [each for each in candidates if each.payload["scope"] in files.scopes]
    rules = filter(
        None,
        map(files.verify, filter(files.is_rule_for_current_file, of_files)),
    )
    verified = filter(None, map(records.verify, of_records))
    naming = {hit.address: hit for hit in verified if _names(path, "\n".join(hit.lines))}
    newest_first = sorted(naming.values(), key=lambda hit: records.record_of(hit).updated_at, reverse=True)
    found: Iterator[tuple[Hit, Corpus]] = iter(
        [*((hit, files) for hit in rules), *((hit, records) for hit in newest_first)]
    )
    assessed = ((corpus.assess(hit), corpus) for hit, corpus in found)
    here = (each for each in assessed if not each[0].is_elsewhere)
    return [_item(hit, corpus, query, _FILE_ITEM_LENGTH) for hit, corpus in islice(here, _MOST_FOR_A_FILE)]


def _strength(hit: Hit, corpus: Corpus) -> float:
    """Scores a hit for recall. An exact name match counts in a note, but not as a mention in history."""
    if corpus.is_history:  # Without its prior too, which orders the kinds and says nothing of the match.
        return sum(value for name, value in hit.score.parts.items() if name != EXACT)
    return hit.score.value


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


def _item(hit: Hit, corpus: Corpus, query: Query, length: int) -> RecalledItem:
    start, _ = shown_range(hit)
    key = hit.address if corpus.one_hit_per_document else f"{hit.address}:{start}"
    body = next(
        (line for line in hit.text.split("\n") if len(line) > _GIST_LENGTH // 3 and not line.startswith("#")),
        hit.text,
    )
    return RecalledItem(
        key, hit.source, corpus.cite(hit, query, max(length, _GIST_LENGTH)), body[:_GIST_LENGTH]
    )
