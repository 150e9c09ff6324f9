"""The few whole sentences, list items or rows of a text that best answer a query."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lorebank_core.analysis.analyser import passage_terms
from lorebank_core.replies.excerpt import ELLIPSIS, excerpt
from lorebank_core.replies.size import size_of
from lorebank_core.values.search import Query

SAID_IN_HEADING = 0.5
"""What a term counts for if the hit's heading has it, since all of the text is then about it."""
BESIDE_PASSAGE = 0.5
"""What it counts for outside the passage that was ranked."""
REPEAT = 0.15
LATE = 0.3
"""What a match at the very end of a stretch loses, since an answer tends to follow its question's words."""

MID_BLOCK = 0.85
"""What a stretch counts for if it begins within a paragraph or an item, without what that is about."""
OPENING = 1.15
"""The same if it begins where the passage does, which tends to state the point."""

_STARTS_ITEM = re.compile(r"[\s>]*+(?:[-*+]\s|\d{1,3}[.)]\s|#{1,6}\s|\||```|:\w[\w -]*:\s|\.\. )")
_SENTENCE_END = re.compile(r"(?<=[^\d\s.][.!?])\s+(?=[^a-z\s])|(?<=[。！？；])")
_RULE = re.compile(r"\s*([-=~^*_#+`'\"])\1{3,}\s*")
_PADDING = re.compile(r"(?<=\S)[ \t]{2,}")
_LONG_DASHES = re.compile(r"([-=])\1{3,}")
_WRAPPED_LENGTH = 50


@dataclass
class Sentence:
    """Or a list item, a row, or a line of code."""

    text: str
    """With the space or line break that follows it."""
    line: int
    starts_block: bool
    """It is the first of its paragraph or list item."""
    language: str

    @cached_property
    def terms(self) -> Collection[int]:
        return passage_terms(self.text, self.language)

    @cached_property
    def size(self) -> int:
        return size_of(self.text)


def sentences_of(lines: Sequence[str], first_line: int, language: str) -> list[Sentence]:
    """Without blank lines, rules and padding, which tell a reader nothing."""
    return [
        Sentence(text, first_line + at + block.count("\n", 0, start), not start, language)
        for at, block in _blocks(lines)
        for start, text in _split(block)
    ]


def best_sentences(
    sentences: Sequence[Sentence], query: Query, size: int, passage: range, heading: str
) -> tuple[int, int]:
    """The start and end of the stretch that fits this size and has the most of the query's rare terms."""
    in_heading = passage_terms(heading, query.language)
    rarities = query.rarities or dict.fromkeys(query.terms, 1.0)
    weights = {term: each * (SAID_IN_HEADING if term in in_heading else 1) for term, each in rarities.items()}
    matches = [
        {
            term: weight * (1 if each.line in passage else BESIDE_PASSAGE)
            for term, weight in weights.items()
            if term in each.terms
        }
        for each in sentences
    ]

    opening = next((at for at, each in enumerate(sentences) if each.line in passage), 0)

    def end_of(start: int) -> int:
        end, used = start + 1, sentences[start].size
        while end < len(sentences) and (used := used + sentences[end].size) <= size + 1:
            end += 1
        return end

    def worth(start: int) -> tuple[float, bool]:
        best: dict[int, float] = {}
        total, used = 0.0, 0
        for at in range(start, end_of(start)):
            for term, weight in matches[at].items():
                best[term] = max(best.get(term, 0), weight * (1 - LATE * used / size))
                total += weight
            used += sentences[at].size
        factor = OPENING if start == opening else 1 if sentences[start].starts_block else MID_BLOCK
        factor *= min(size / used, 1) ** 0.5  # Of one overlong sentence, only a part will be shown.
        distinct = sum(best.values())
        return factor * (distinct + REPEAT * max(total - distinct, 0) ** 0.5), sentences[
            start
        ].line in passage

    start = max(range(len(sentences)), key=worth)
    end = end_of(start)
    used = sum(each.size for each in sentences[start:end])
    while start and (used := used + sentences[start - 1].size) <= size + 1:
        start -= 1
    return start, end


def text_of(sentences: Sequence[Sentence], start: int, end: int, query: Query, size: int) -> str:
    """A stretch, with a mark on each side where the text goes on."""
    text = excerpt("".join(each.text for each in sentences[start:end]).rstrip(), query, size)
    before = ELLIPSIS if start and not text.startswith(ELLIPSIS) else ""
    return before + text + (ELLIPSIS if end < len(sentences) and not text.endswith(ELLIPSIS) else "")


def compact(line: str) -> str:
    return _LONG_DASHES.sub(r"\1\1\1", _PADDING.sub(" ", line.rstrip())) if "|" in line else line.rstrip()


def _blocks(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each with the index of its first line. A line that was wrapped is one block with the next."""
    start, block = 0, list[str]()
    for at, line in enumerate([*lines, ""]):
        is_empty = not line.strip(" \t>") or _RULE.fullmatch(line)
        is_wrapped = (
            block and len(block[-1]) >= _WRAPPED_LENGTH and not block[-1].lstrip().startswith(("#", "|"))
        )
        if block and (is_empty or not is_wrapped or _STARTS_ITEM.match(line)):
            yield start, "".join(f"{each}\n" for each in block)
            block = []
        if not is_empty:
            start = start if block else at
            block.append(compact(line))


def _split(block: str) -> Iterator[tuple[int, str]]:
    start = 0
    for end in () if block.lstrip().startswith("|") else _SENTENCE_END.finditer(block):
        if block[end.end() :].strip():
            yield start, block[start : end.end()]
            start = end.end()
    yield start, block[start:]
