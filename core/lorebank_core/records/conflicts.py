"""Finding decisions that may conflict.

They are those on one topic with different values, and those where one chooses what the other rejects.
"""

import math
import threading
from array import array
from collections.abc import Iterator, Sequence

from lorebank_core.embedding.protocol import Embedder
from lorebank_core.records.decision_parser import MAX_PARSED_CHARACTERS, ParsedDecision, parse_decision
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.cancellation import acquire_unless_cancelled, raise_if_cancelled
from lorebank_core.system.giving_way import give_way
from lorebank_core.values.records import Body
from lorebank_core.values.typed_notes import TypedNote

# The cosine of two decisions, whole or without their values, whichever is greater.
_SAME_TOPIC_COSINE = 0.5
_BATCH_SIZE = 16
_KEPT_BYTES = 20 << 20


class ConflictFinder:
    """Compares decisions with one model. It keeps their vectors, since few change between two checks."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: SizedCache[str, array[float]] = SizedCache(_KEPT_BYTES)
        # One check at a time: side by side they would embed the same texts, and take every core.
        self._checking = threading.Lock()

    def among(self, decisions: Sequence[Body]) -> list[tuple[int, int, str]]:
        """The indexes of each pair that may conflict, the lower first, with the reason."""
        if len(decisions) < 2:
            return []
        acquire_unless_cancelled(self._checking, math.inf)
        try:
            return list(self._conflicts(decisions))
        finally:
            self._checking.release()

    def against(self, new: Body, decisions: Sequence[Body]) -> list[tuple[int, str]]:
        """The indexes of those of a few decisions that a new record may conflict with, with the reasons."""
        found = self._conflicts([*decisions, new]) if decisions else ()
        return [(earlier, reason) for earlier, later, reason in found if later == len(decisions)]

    def with_notes(
        self, decisions: Sequence[Body], notes: Sequence[TypedNote]
    ) -> list[tuple[int, TypedNote, str]]:
        """The index of each decision that may conflict with a typed note, with that note and the reason."""
        if not (decisions and notes):
            return []
        stated = [(note, body) for note in notes for body in note.statements]
        found = {
            (later - len(stated), stated[earlier][0]): reason
            for earlier, later, reason in self._conflicts([*(body for _, body in stated), *decisions])
            if earlier < len(stated) <= later
        }
        return [(*pair, reason) for pair, reason in found.items()]

    def _conflicts(self, decisions: Sequence[Body]) -> Iterator[tuple[int, int, str]]:
        import numpy

        parsed = [parse_decision(decision) for decision in decisions]
        topics = numpy.array(self._embedded([each.topic for each in parsed]))
        wholes = numpy.array(self._embedded([each.content[:MAX_PARSED_CHARACTERS] for each in decisions]))
        similarities = numpy.maximum(topics @ topics.T, wholes @ wholes.T)
        for later, cosines in enumerate(similarities):
            raise_if_cancelled()
            give_way()
            for earlier, cosine in enumerate(cosines[:later].tolist()):
                if reason := _reason(parsed[earlier], parsed[later], cosine):
                    yield earlier, later, reason

    def _embedded(self, texts: list[str]) -> "list[array[float]]":
        vectors = {text: vector for text in texts if (vector := self._vectors.get(text))}
        missing = [text for text in dict.fromkeys(texts) if text not in vectors]
        for at in range(0, len(missing), _BATCH_SIZE):
            raise_if_cancelled()
            batch = missing[at : at + _BATCH_SIZE]
            for text, embedding in zip(batch, self._embedder.embed_passages(batch), strict=True):
                vectors[text] = array("f", embedding.vector or [0.0] * self._embedder.dimensions)
                self._vectors.put(text, vectors[text], 4 * len(vectors[text]) + len(text))
        return [vectors[text] for text in texts]


def _reason(first: ParsedDecision, second: ParsedDecision, cosine: float) -> str | None:
    if _chooses_rejected(first, second, cosine) or _chooses_rejected(second, first, cosine):
        return "one chooses what the other rejected"
    if cosine < _SAME_TOPIC_COSINE or _are_siblings(first, second):
        return None
    if first.amounts - second.amounts and second.amounts - first.amounts:
        return "same subject, another value"
    if first.names - second.affirmed and second.names - first.affirmed:
        return "same subject, another choice"
    if first.is_negative != second.is_negative and len(first.affirmed & second.affirmed) >= 2:
        return "one forbids what the other does"
    return None


def _chooses_rejected(rejecter: ParsedDecision, chooser: ParsedDecision, cosine: float) -> bool:
    """Whether one chooses what the other rejects, for the same purpose or for none that is stated."""
    if chooser.is_negative or not rejecter.rejected:
        return False
    affirmed = chooser.affirmed
    for rejected in rejecter.rejected:
        chooses_most_of_it = 2 * len(rejected & affirmed) > len(rejected)
        if chooses_most_of_it and (cosine >= _SAME_TOPIC_COSINE or chooser.subject <= rejected):
            return True
    return False


def _are_siblings(first: ParsedDecision, second: ParsedDecision) -> bool:
    """Whether the subjects differ as "access token" and "refresh token" do, which are alike to the model."""
    return any(
        head == other_head and modifier not in second.affirmed and other_modifier not in first.affirmed
        for modifier, head in first.modifiers
        for other_modifier, other_head in second.modifiers
    )
