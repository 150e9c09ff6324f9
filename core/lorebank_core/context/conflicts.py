"""Finding decisions that may conflict.

They are those on one topic with different values, and those where one chooses what the other rejects.
"""

from collections.abc import Iterator, Sequence

from lorebank_core.context.decision_parser import MAX_PARSED_CHARACTERS, ParsedDecision, parse_decision
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.values.records import Body

# The cosine of two decisions, whole or without their values, whichever is greater.
_SAME_TOPIC_COSINE = 0.5


def conflicts_among(decisions: Sequence[Body], embedder: Embedder) -> Iterator[tuple[int, int, str]]:
    """Yields the indexes of each pair that may conflict, the lower first, with the reason."""
    import numpy

    if len(decisions) < 2:
        return
    parsed = [parse_decision(decision) for decision in decisions]
    topics = numpy.array(embedder.embed_passages([each.topic for each in parsed]))
    wholes = numpy.array(
        embedder.embed_passages([decision.content[:MAX_PARSED_CHARACTERS] for decision in decisions])
    )
    similarities = numpy.maximum(topics @ topics.T, wholes @ wholes.T)
    for later, cosines in enumerate(similarities):
        for earlier in range(later):
            if reason := _reason(parsed[earlier], parsed[later], cosines[earlier]):
                yield earlier, later, reason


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
