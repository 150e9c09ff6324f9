"""The few whole sentences, list items or rows of a text that best answer a query."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lorebank_core.replies.excerpt import ELLIPSIS, excerpt, positions_of
from lorebank_core.replies.size import size_of
from lorebank_core.values.search import Query

SAID_IN_HEADING = 0.5
"""What a term counts for if the hit's heading has it, since all of the text is then about it."""
BESIDE_PASSAGE = 0.5
"""What a term counts for outside the passage that was ranked."""
REPEAT = 0.15
LATE = 0.3
"""What a match at the very end of a stretch loses, since an answer tends to follow its question's words."""

MID_BLOCK = 0.85
"""What a stretch counts for if it begins within a paragraph or an item, without what that is about."""
OPENING = 1.15
"""What a stretch counts for if it begins where the passage does, which tends to state the point."""

_STARTS_ITEM = re.compile(r"[\s>]*+(?:[-*+]\s|\d{1,3}[.)]\s|#{1,6}\s|\||```|:\w[\w -]*:\s|\.\. )")
_SENTENCE_END = re.compile(r"[.!?。！？；](?:(?<=[。！？；])|(?<=[^\d\s.][.!?])\s+(?=[^a-z\s]))")
_RULE = re.compile(r"\s*([-=~^*_#+`'\"])\1{3,}\s*")
_PADDING = re.compile(r"(?<=\S)[ \t]{2,}")
_LONG_DASHES = re.compile(r"([-=])\1{3,}")
_ANNOUNCES = re.compile(r"^#|[:{(\[]\**\s*$")
_WRAPPED_LENGTH = 50
_LABEL_LENGTH = 40


class Sentence(NamedTuple):
    """A sentence, a list item, a row, or a line of code."""

    text: str
    """The sentence, with the space or line break that follows it."""
    line: int
    starts_block: bool
    """Whether the sentence is the first of its paragraph or list item."""
    size: int


def sentences_of(lines: Sequence[str], first_line: int) -> list[Sentence]:
    """Splits lines into sentences, dropping blank lines, rules and padding, which tell a reader nothing."""
    return [
        Sentence(text, first_line + at + block.count("\n", 0, start), not start, size_of(text))
        for at, block in _blocks(lines)
        for start, text in _split(block)
    ]


def matches_in(
    sentences: Sequence[Sentence], query: Query, passage: range, heading: str
) -> dict[int, dict[int, float]]:
    """For each sentence that has some of the query's terms, by its index, what those count for."""
    in_heading, starts = positions_of(query, heading), list(accumulate(len(each.text) for each in sentences))
    matches: dict[int, dict[int, float]] = {}
    for term, positions in positions_of(query, "".join(each.text for each in sentences)).items():
        weight = (query.rarities or {}).get(term, 1.0) * (SAID_IN_HEADING if term in in_heading else 1)
        for at in {bisect_right(starts, position) for position in positions}:
            matches.setdefault(at, {})[term] = weight * (
                1 if sentences[at].line in passage else BESIDE_PASSAGE
            )
    return matches


def best_sentences(
    sentences: Sequence[Sentence], matches: dict[int, dict[int, float]], size: int, passage: range
) -> tuple[int, int]:
    """The start and end of the stretch that fits this size and has the most of the query's rare terms."""
    offsets = [0, *accumulate(each.size for each in sentences)]
    opening = next((at for at, each in enumerate(sentences) if each.line in passage), 0)
    matched = sorted(matches)

    def end_of(start: int) -> int:
        return max(bisect_right(offsets, offsets[start] + size + 1) - 1, start + 1)

    def worth(start: int) -> tuple[float, bool]:
        end, total, best = end_of(start), 0.0, dict[int, float]()
        for at in matched[bisect_left(matched, start) : bisect_left(matched, end)]:
            lateness = 1 - LATE * (offsets[at] - offsets[start]) / size
            for term, weight in matches[at].items():
                total += weight
                if weight * lateness > best.get(term, 0):
                    best[term] = weight * lateness
        first, distinct = sentences[start], sum(best.values())
        factor = OPENING if start == opening else 1 if first.starts_block else MID_BLOCK
        if first.size > size:  # Of one overlong sentence, only a part will be shown.
            factor *= (size / first.size) ** 0.5
        return factor * (distinct + REPEAT * max(total - distinct, 0) ** 0.5), first.line in passage

    start = max(range(len(sentences)), key=worth)
    end = end_of(start)
    return min(start, bisect_left(offsets, offsets[end] - size - 1)), end


def text_of(sentences: Sequence[Sentence], start: int, end: int, query: Query, size: int) -> str:
    """A stretch, with a mark on each side where the text goes on."""
    text = excerpt("".join(each.text for each in sentences[start:end]).rstrip(), query, size)
    before = ELLIPSIS if start and not text.startswith(ELLIPSIS) else ""
    return before + text + (ELLIPSIS if end < len(sentences) and not text.endswith(ELLIPSIS) else "")


def opening_of(lines: Sequence[str], size: int) -> str:
    """As many whole sentences from the start as fit, with a mark if the text goes on."""
    sentences = sentences_of(lines, 0)
    ends = list(accumulate(each.size for each in sentences))
    count = len(ends) if ends and ends[-1] <= size + 1 else bisect_right(ends, size - size_of(ELLIPSIS))
    # A heading, or a line that announces a list, says nothing without what follows it.
    while 1 < count < len(ends) and _ANNOUNCES.search(sentences[count - 1].text):
        count -= 1
    if not any(each.size > _LABEL_LENGTH for each in sentences[:count]) and count < len(ends):
        return excerpt("".join(each.text for each in sentences[: count + 1]).rstrip(), None, size)
    text = "".join(each.text for each in sentences[:count]).rstrip()
    return text + ELLIPSIS * (count < len(ends))


def compact(line: str) -> str:
    return _LONG_DASHES.sub(r"\1\1\1", _PADDING.sub(" ", line.rstrip())) if "|" in line else line.rstrip()


def _blocks(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yields each block with the index of its first line. A wrapped line is one block with the next."""
    start, block, is_wrapped = 0, "", False
    for at, line in enumerate(lines):
        is_empty = not line.strip(" \t>") or _RULE.fullmatch(line)
        if block and (is_empty or not is_wrapped or _STARTS_ITEM.match(line)):
            yield start, block
            block = ""
        if not is_empty:
            start, line = start if block else at, compact(line)
            block += f"{line}\n"
            is_wrapped = len(line) >= _WRAPPED_LENGTH and not line.lstrip().startswith(("#", "|"))
    if block:
        yield start, block


def _split(block: str) -> Iterator[tuple[int, str]]:
    start = 0
    for end in () if block.lstrip().startswith("|") else _SENTENCE_END.finditer(block):
        if end.end() < len(block) - 1:
            yield start, block[start : end.end()]
            start = end.end()
    yield start, block[start:]
