"""Which decisions may conflict: those on one topic with other values, or where one chooses what one
rejects."""

from collections.abc import Iterator, Sequence

from lorebank_core.context.decision_parser import LONGEST_TEXT, ParsedDecision, parse_decision
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.values.records import Body

# The cosine of two decisions, whole or without their values, whichever is greater.
_SAME_TOPIC = 0.5


def conflicts_among(decisions: Sequence[Body], embedder: Embedder) -> Iterator[tuple[int, int, str]]:
    """Pairs of places in the list, the lower first, each with the reason."""
    import numpy

    if len(decisions) < 2:
        return
    stances = [parse_decision(decision) for decision in decisions]
    topics = numpy.array(embedder.embed_passages([stance.topic for stance in stances]))
    wholes = numpy.array(embedder.embed_passages([decision.content[:LONGEST_TEXT] for decision in decisions]))
    for later, cosines in enumerate(numpy.maximum(topics @ topics.T, wholes @ wholes.T)):
        for earlier in range(later):
            if reason := _reason(stances[earlier], stances[later], cosines[earlier]):
                yield earlier, later, reason


def _reason(first: ParsedDecision, second: ParsedDecision, cosine: float) -> str | None:
    if _chooses_rejected(first, second, cosine) or _chooses_rejected(second, first, cosine):
        return "one chooses what the other rejected"
    if cosine < _SAME_TOPIC or _are_siblings(first, second):
        return None
    if first.amounts - second.amounts and second.amounts - first.amounts:
        return "same subject, another value"
    if first.names - second.affirmed and second.names - first.affirmed:
        return "same subject, another choice"
    if first.is_negative != second.is_negative and len(first.affirmed & second.affirmed) >= 2:
        return "one forbids what the other does"
    return None


def _chooses_rejected(rejecter: ParsedDecision, chooser: ParsedDecision, cosine: float) -> bool:
    """For the same purpose, or for none that is stated."""
    if chooser.is_negative or not rejecter.rejected:
        return False
    affirmed = chooser.affirmed
    return any(
        2 * len(rejected & affirmed) > len(rejected)
        and (cosine >= _SAME_TOPIC or not chooser.subject - rejected)
        for rejected in rejecter.rejected
    )


def _are_siblings(first: ParsedDecision, second: ParsedDecision) -> bool:
    """As "access token" and "refresh token": alike to the model, but two subjects."""
    return any(
        head == other_head and modifier not in second.affirmed and other_modifier not in first.affirmed
        for modifier, head in first.modifiers
        for other_modifier, other_head in second.modifiers
    )
