"""Shortening a passage around what was asked for."""

import re

from lorebank_core.search.analyser import passage_terms

_ELLIPSIS = "…"
_PIECE = re.compile(r"\s*\S{1,24}")


def excerpt(text: str, terms: list[int], length: int) -> str:
    """At most `length` characters: the stretch with the most query terms, the earliest of equals."""
    if len(text) <= length:
        return text
    room = max(length - 2 * len(_ELLIPSIS), 0)
    wanted = set(terms)
    matches = [
        (p.start(), found) for p in _PIECE.finditer(text) if (found := wanted & passage_terms(p[0]).keys())
    ]

    def terms_from(start: int) -> int:
        return len({term for at, found in matches if start <= at < start + room * 0.8 for term in found})

    start = max([0, *(max(at - room // 4, 0) for at, _ in matches[:200])], key=terms_from)
    start = min(start, len(text) - room)
    piece = text[start : start + room]
    if start and (space := re.search(r"\s", piece[: room // 8])):
        piece = piece[space.end() :]
    return _ELLIPSIS * bool(start) + piece + _ELLIPSIS * (start + room < len(text))


def fair_lengths(lengths: list[int], budget: int) -> list[int]:
    """Shares a budget so that short texts stay whole and the long ones are cut alike."""
    shares = [0] * len(lengths)
    for done, at in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        shares[at] = min(lengths[at], max(budget, 0) // (len(lengths) - done))
        budget -= shares[at]
    return shares
