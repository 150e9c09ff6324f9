"""Questions for what is newest, which are answered by date."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from lorebank_core.analysis.analyser import query_terms
from lorebank_core.index.protocol import Candidate, Index
from lorebank_core.search.currency import Found
from lorebank_core.search.kind import Corpus
from lorebank_core.search.points import DOCUMENT_FIELD, of_documents
from lorebank_core.values.flags import Flag
from lorebank_core.values.search import Hit, Score, Subject
from lorebank_core.values.times import Period, day_of

_NEWEST = re.compile(
    r"\b(?:latest|newest|most recent(?:ly)?)\b"
    r"|\blast(?= (?:few |\d+ )?(?:commit|decision|adr|change|bug|fix|thing))|最新|\bпоследн\w+",
    re.IGNORECASE,
)
_RECENT = re.compile(
    r"\b(?:recent(?:ly)?|lately|what(?:['’]s| is) new|what (?:has )?changed(?=\W*$))\b"
    r"|最近|直近|近期|\bнедавн\w+",
    re.IGNORECASE,
)
_SUBJECTS = {
    Subject.DECISIONS: re.compile(
        r"\b(?:decisions?|decided?|adrs?|решени\w+)\b|决策|决定|決定", re.IGNORECASE
    ),
    Subject.BUGS: re.compile(r"\b(?:bugs?|fix(?:es|ed)?)\b", re.IGNORECASE),
    Subject.COMMITS: re.compile(r"\b(?:commit(?:s|ted)?|коммит\w*)\b|提交|コミット", re.IGNORECASE),
}
_FILLER = re.compile(
    r"\b(?:chang\w+|updat\w+|happen\w*|work\w*|do(?:ne|ing)|made|make|went|going|news?|activity|things?"
    r"|few|\d{1,2}|show|list|tell|give|team|project|repo(?:sitory)?|code(?:base)?|here|recorded|what's"
    r"|architectur\w+|design|измен\w+)\b|[改做了有是哪些的什么の何は]|变[化更]|変更|更新|内容|项目",
    re.IGNORECASE,
)
_DECISIONS = re.compile(r"^\D*\b(?:decisions|adrs|decision records)\b\D*$", re.IGNORECASE)
_ALL = re.compile(r"\b(?:list|all|every|which|what|records|exist)\b", re.IGNORECASE)
_IN_FORCE = ("accepted", "approved", "active", "current")
_STATUS = re.compile(rf"\b(?:{'|'.join(_IN_FORCE)}|proposed|superseded|deprecated|rejected)\b", re.IGNORECASE)
_UNDECIDED = re.compile(r"propos|draft|pending", re.IGNORECASE)
_STATED_DAY = re.compile(r"\b(20\d\d)[-/.](\d\d)[-/.](\d\d)(?!\d)")
_DATE_LINE = re.compile(r"\W{0,8}(?:(?:date|decided|updated|日期|дата)\W{1,8})?(?=20\d\d)", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,6}")
_HEAD_LINES = 10
_DOCUMENTS = 12
_MOST_PASSAGES = 400
_CLOSE_SHARE = 0.85
_BY_DATE = Score(1.0, parts={"date": 1.0})


@dataclass(frozen=True)
class TimeQuestion:
    subject: Subject | None
    """What to list by date. None if the question has a topic of its own, which must be searched for."""
    wants_newest: bool
    """Whether the question asks for the very newest, and not only for something recent."""
    status: str | None = None
    """For a question that asks for all decisions, the status that it wants, or "" for any. Else None."""

    def wants(self, status: str, flags: Sequence[Flag]) -> bool:
        """Whether an entry has the wanted status. One that states none, and is not retired, is accepted."""
        retired = " ".join(flag.reason for flag in flags if flag.is_status and not flag.is_partial)
        if self.status in _IN_FORCE:
            return not (retired or _UNDECIDED.search(status))
        return (self.status or "") in f"{status} {retired}".lower()


@lru_cache(maxsize=64)
def time_question(text: str) -> TimeQuestion | None:
    wants_newest = _NEWEST.search(text) is not None
    if not (wants_newest or _RECENT.search(text)) or '"' in text:
        return _listing_question(text)
    rest = _RECENT.sub(" ", _NEWEST.sub(" ", text))
    subject = next((each for each, words in _SUBJECTS.items() if words.search(rest)), Subject.ANYTHING)
    for words in (*_SUBJECTS.values(), _FILLER):
        rest = words.sub(" ", rest)
    # The analyser keeps stop words if a text has no other.
    has_topic = len(query_terms(f"{rest} zzz")) > 1
    is_one_word = text.isascii() and len(text.split()) == 1
    return TimeQuestion(None if has_topic or is_one_word else subject, wants_newest)


def _listing_question(text: str) -> TimeQuestion | None:
    """Recognises a question for all decisions, which are given by date too."""
    if not (_DECISIONS.search(text) and (_ALL.search(text) or _STATUS.search(text))):
        return None
    rest = text
    for words in (_SUBJECTS[Subject.DECISIONS], _ALL, _STATUS, _FILLER):
        rest = words.sub(" ", rest)
    status = _STATUS.search(text)
    has_topic = len(query_terms(f"{rest} zzz")) > 1
    return None if has_topic else TimeQuestion(Subject.DECISIONS, False, status[0].lower() if status else "")


def newest(
    index: Index, corpora: Sequence[Corpus], subject: Subject, period: Period, limit: int
) -> list[Found]:
    """Returns the entries that changed last. Decisions and bugs are ordered by their own date instead."""
    found = [
        (hit, corpus)
        for corpus in corpora
        for hit in _passages(index, corpus, corpus.changed_in(period, subject, max(limit, _DOCUMENTS)))
        if period.holds(hit.changed)
    ]
    if subject is Subject.ANYTHING:
        found.sort(key=lambda each: (each[0].changed, _stated_day(each[0])), reverse=True)
    else:
        # In a log of dated entries, what has no date is not an entry.
        dated = {hit.address for hit, _ in found if _stated_day(hit)}
        found = [each for each in found if each[0].address not in dated or _stated_day(each[0])]
        found.sort(key=_begun, reverse=True)
    entries: dict[object, Found] = {}
    for hit, corpus in found:
        # Each entry of a log is a hit, and not each part of a file that is one entry.
        is_in_log = subject is not Subject.ANYTHING and not _NUMBER.search(os.path.basename(hit.address))
        entries.setdefault(
            (hit.address, is_in_log and hit.sections[:1]), (replace(hit, score=_BY_DATE), corpus)
        )
    return list(entries.values())[:limit]


def close_ones_by_date(found: Sequence[Found], question: TimeQuestion) -> list[Found]:
    """The hits that match about as well as the best come first, the newest of them at the top."""
    best = max((hit.score.value for hit, _ in found), default=0)

    def date_of(each: Found) -> tuple[str, float]:
        hit, corpus = each
        if hit.score.is_weak or hit.score.value < _CLOSE_SHARE * best or hit.changed is None:
            return "", 0
        return _stated_day(hit) or day_of(hit.changed), _rounded(hit.changed, corpus) * question.wants_newest

    return sorted(found, key=date_of, reverse=True)


def _passages(index: Index, corpus: Corpus, documents: list[str]) -> list[Hit]:
    """Returns the verified passages of these documents, in the documents' order and then by line."""
    order = {document: at for at, document in enumerate(documents)}
    points = index.scan(of_documents(documents)) if documents else []
    points.sort(key=lambda point: order[point.payload[DOCUMENT_FIELD]])
    hits = filter(
        None, (corpus.verify(Candidate(each.id, each.payload, None, {})) for each in points[:_MOST_PASSAGES])
    )
    by_address: dict[str, list[Hit]] = {}
    for hit in hits:
        by_address.setdefault(hit.address, []).append(corpus.assess(hit))
    return [hit for hits in by_address.values() for hit in sorted(hits, key=lambda each: each.start_line)]


def _begun(found: Found) -> tuple[str, float, int]:
    hit, corpus = found
    created = hit.created or hit.changed or 0
    return _stated_day(hit) or day_of(created), _rounded(created, corpus), _number(hit)


def _rounded(seconds: float, corpus: Corpus) -> float:
    return seconds - seconds % corpus.time_resolution if corpus.time_resolution else seconds


def _stated_day(hit: Hit) -> str:
    """The date in an entry's heading or first lines, unless that is still to come."""
    if not (hit.sections and hit.lines and hit.headings):
        return ""
    start, end = hit.sections[0]
    # In a log without headings, each entry begins with its date. One in the last line is the next entry's.
    own = filter(_DATE_LINE.match, hit.lines[hit.start_line - 1 : hit.end_line - 1])
    above = filter(_DATE_LINE.match, hit.lines[start - 1 : min(end - 1, start + _HEAD_LINES)])
    texts = [*reversed(hit.headings), max(own, key=lambda line: line[line.index("20") :], default=""), *above]
    match = _STATED_DAY.search("\n".join(texts))
    day = "-".join(match.groups()) if match else ""
    return day if day <= day_of((hit.changed or 0) + 86400) else ""


def _number(hit: Hit) -> int:
    """Returns the number of an entry such as ADR-12, from its file name or heading, or 0 if it has none."""
    heading = hit.lines[hit.sections[0][0] - 1][:30] if hit.sections and hit.lines else ""
    match = _NUMBER.search(os.path.basename(hit.address)) or _NUMBER.search(heading)
    return int(match[0]) if match else 0
