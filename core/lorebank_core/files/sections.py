"""What a reader needs around a passage: its section, or the whole entry of which that is one part."""

import re
from bisect import bisect_right
from collections import Counter

from lorebank_core.analysis.definitions import opens_with_id
from lorebank_core.markup.blocks import MAX_LINES
from lorebank_core.markup.chunker import Chunk
from lorebank_core.values.search import Heading

# The parts of a decision or a bug report, none of which says much alone.
_PART = re.compile(
    r"\W*(?:status|date|deciders|context|background|problem|(?:the )?decision|rationale|reason|why"
    r"|consequence|alternative|(?:considered )?option|trade-?off"
    r"|symptom|error(?: message)?|(?:root )?cause|solution|resolution|fix|impact)s?"
    r"(?: (?:and problem statement|outcome|drivers|considered))?\W*",
    re.IGNORECASE,
)
_OUTCOME = re.compile(
    r"\W*(?:\d+\W+)?(?:(?:the )?decisions?(?: outcome)?|solution|resolution|fix)\W*", re.IGNORECASE
)
_REASONS = [
    re.compile(rf"\W*(?:\d+\W+)?(?:{each})\W*", re.IGNORECASE)
    for each in (
        "rationale|reasons?|why|(?:root )?cause",
        "context(?: and problem statement)?|background|problem",
    )
]
_GIVES_REASON = re.compile(
    r"\b(?:because|since|so that|in order to|due to|reason|rationale)\b", re.IGNORECASE
)
_REPEATS_OF_A_PART = 3
_END_OF_FILE = MAX_LINES + 1


class Sections:
    def __init__(self, headings: list[Heading]) -> None:
        self._headings = headings
        self._starts = [heading.start_line for heading in headings]
        self._titles = Counter(heading.title for heading in headings)
        self._parents: list[int | None] = []
        self._outcomes: dict[int | None, int] = {}
        self._reasons: list[dict[int | None, int]] = [{} for _ in _REASONS]
        """For each sort of reason, best first: maps an entry's heading to the heading of its reason."""
        above: list[int] = []
        for at, heading in enumerate(headings):
            del above[len(heading.path) - 1 :]
            self._parents.append(above[-1] if above else None)
            above.append(at)
            for pattern, parts in zip((_OUTCOME, *_REASONS), (self._outcomes, *self._reasons), strict=True):
                if pattern.fullmatch(heading.title):
                    parts.setdefault(self._parents[at], at)

    def around(self, chunk: Chunk) -> tuple[tuple[int, int], ...]:
        """The ranges of lines that are worth showing in a chunk's place, the widest first."""
        at = bisect_right(self._starts, chunk.end_line) - 1
        next_heading = self._starts[at + 1] if at + 1 < len(self._starts) else None
        if at < 0:
            return ((1, next_heading - 1),) if next_heading else ((1, _END_OF_FILE),)
        own = self._headings[at]
        if own.end_line < chunk.start_line:  # In an outline, text may go on after a section has ended.
            return ((chunk.start_line, chunk.end_line),)
        ranges = [(own.start_line, min(next_heading - 1, own.end_line) if next_heading else own.end_line)]
        ranges.append((own.start_line, own.end_line))
        while (parent := self._parents[at]) is not None and self._is_part(at, parent):
            at = parent
            ranges.append((self._headings[at].start_line, self._headings[at].end_line))
        # A chunk may begin with headings that have no text of their own.
        widened = [(min(start, chunk.start_line), end) for start, end in reversed(ranges)]
        return tuple(dict.fromkeys(widened))

    def start_of(self, chunk: Chunk) -> int:
        """The line of a chunk's own heading. Headings without text may stand before it in the chunk."""
        at = bisect_right(self._starts, chunk.end_line)
        return self._starts[at - 1] if at else 1

    def essential_to(self, chunk: Chunk) -> tuple[int, int] | None:
        """The lines of the outcome of a chunk's decision or bug; for the outcome itself, its reason."""
        if (entry := self._entry_at(chunk.end_line)) not in self._outcomes:
            return None
        part = self._headings[self._outcomes[entry]]
        if part.start_line <= chunk.end_line <= part.end_line:
            reason = next((parts[entry] for parts in self._reasons if entry in parts), None)
            if reason is None or _GIVES_REASON.search(chunk.text):
                return None
            part = self._headings[reason]
        return part.start_line, part.end_line

    def outcome_at(self, line: int) -> Heading | None:
        """The outcome of the decision or bug that a line belongs to."""
        at = self._outcomes.get(self._entry_at(line))
        return None if at is None else self._headings[at]

    def only_outcome(self) -> Heading | None:
        """The outcome of a note that is one decision or bug."""
        return self._headings[min(self._outcomes.values())] if len(self._outcomes) == 1 else None

    def _entry_at(self, line: int) -> int | None:
        entry: int | None = bisect_right(self._starts, line) - 1
        while entry is not None and entry >= 0 and entry not in self._outcomes:
            entry = self._parents[entry]
        return entry

    def _is_part(self, at: int, parent: int) -> bool:
        title = self._headings[at].title
        if opens_with_id(title):
            return False
        return (
            _PART.fullmatch(title) is not None
            or self._titles[title] >= _REPEATS_OF_A_PART
            or opens_with_id(self._headings[parent].title)
        )
