"""What a kind of document offers to search. To add a kind, implement these and list it in the factory."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from lorebank_core.index.protocol import Candidate, Point
from lorebank_core.replies.passages import Shown, shown
from lorebank_core.text import quoted
from lorebank_core.values.call import Call
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.search import Document, Hit, Query, Subject
from lorebank_core.values.times import Period, day_of

HISTORY_PRIOR = 0.9
"""The factor on the score of a commit or a conversation, relative to a note or a record."""


class Corpus(Protocol):
    """The documents of one kind that one search covers. Only `scopes` and `verify` have no default."""

    scopes: list[str]
    """The `scope` values of this corpus's points in the index. No other kind may use the same values."""

    one_hit_per_document: bool = False

    is_history: bool = False
    """Whether the documents tell of past events, not current facts. If so, being newer never beats a note."""

    favoured_terms: Collection[int] = ()
    """Terms besides the query's, whose points are candidates too."""

    time_resolution: float = 0.0
    """How many seconds apart two hits of this corpus must be for one to count as newer."""

    document_scopes: Sequence[str] = ()
    """The `scope` values of the points that stand for whole documents, with their ids and mean vectors."""

    def prepare(self, query: Query) -> None:
        """Waits briefly for what is about to be indexed, before the index is asked."""
        return

    def compare_with(self, cursors: list[Point]) -> None:
        """Receives the cursors that say how far the index had read the store's logs when it answered."""
        return

    def catch_up(self) -> bool:
        """Indexes what the index turned out to lack, if that is little. Returns whether to search again."""
        return False

    def boost(self, candidate: Candidate) -> float:
        """A factor for a candidate's score. It includes the kind's prior."""
        return 1.0

    def bonus(self, candidate: Candidate) -> float:
        """Returns a candidate's bonus for exactly matching something the query implies but does not name."""
        return 0.0

    def context_terms(self, candidate: Candidate, language: str) -> Mapping[int, int] | None:
        """How often each term occurs around a passage, where that tells more of it than its own words do."""
        return None

    def verify(self, candidate: Candidate) -> Hit | None:
        """Checks a candidate against its document, and describes it. None if it is out of date or gone."""

    def assess(self, hit: Hit) -> Hit:
        """Returns the hit with its time of change and any reasons it may be outdated. For top hits only."""
        return hit

    def changed_in(self, period: Period, subject: Subject, most: int) -> list[str]:
        """The documents of which some part last changed in a period, newest first."""
        return []

    def text_to_rerank(self, hit: Hit) -> str:
        return hit.text

    def answer_in(self, hit: Hit, query: Query, length: int) -> Shown:
        """The part of a hit to give a reader who will not open it."""
        return shown(hit, query, length)

    def cite(self, hit: Hit, query: Query, length: int) -> str:
        """Formats a hit as one entry of a briefing, with about `length` characters of its text."""
        part = self.answer_in(hit, query, length)
        changed = "" if hit.changed is None else f", changed {day_of(hit.changed)}"
        changed += f", history ({hit.history})" if hit.history and part.start_line <= hit.end_line else ""
        outdated = "".join(f"{line}\n" for line in flag_lines(hit.flags))
        return (
            f"{hit.source}, lines {part.start_line}-{part.end_line}{changed}:\n{outdated}{quoted(part.text)}"
        )

    def is_complete(self) -> bool:
        """Whether the index has every document's keywords, so that a word it lacks is in none of them."""
        return True

    def finish(self, hits: list[Hit], corpus_size: int) -> list[str]:
        """Receives the search's hits of all kinds and the number of passages searched. Returns notices."""
        return []


class DocumentKind(Protocol):
    """Files, records, or another sort of thing that can be searched and opened."""

    name: str = ""
    """The name that a caller gives to restrict a search to this kind."""

    def corpus(self, call: Call) -> Corpus:
        """Returns the documents of this kind that a call may see, for one search."""

    def read(self, call: Call, address: str) -> Document | None:
        """Opens a hit's `source`. None if the address is not of this kind."""

    def erased_among(self, points: list[Point]) -> set[str]:
        """The ids of the points that must stay out of the index, since their text has gone from the store."""
        return set()

    def maintain(self) -> None:
        """Does the kind's own work on the index, if it has any. It is called every few seconds."""
        return
