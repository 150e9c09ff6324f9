"""Search results in few words: the best hit so that it can be acted on, and of the others what matches."""

from collections.abc import Callable
from functools import cache

from lorebank_core.replies.brief import Brief
from lorebank_core.replies.budget import Budget
from lorebank_core.replies.passages import Shown
from lorebank_core.replies.size import size_of
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import Call
from lorebank_core.values.search import ROOT_DOMAIN, USUAL_HITS, Hit, SearchResults
from lorebank_server.tools.search_reply import NO_HITS, entry, signs_of

ROOMS = (1050, 380, 180, 80, 80)
"""The room for each hit's text, by rank. Hits beyond the list get the last value."""
DOUBTFUL_ROOMS = (300, 150)
"""The room for each hit's text, by rank, when nothing matches well."""
PASSED_ON = 0.7
"""The share of a hit's unused room that the next one gets."""
LEAST_SHARES = (0, 0.5, 0.55, 0.8, 0.85)
"""For each rank, the share of the best score below which a hit adds nothing."""

_SCALES = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9, 14, 20, 40)
_SHORTEST = 80
_RESERVE = 100
_SECTION_LENGTH, _LATER_SECTION_LENGTH = 140, 70


def short_reply(call: Call, results: SearchResults, *, keeps_all: bool, max_tokens: int | None) -> str:
    """Formats search results briefly. `keeps_all` means that the caller asked for this number of hits."""
    if not results.hits:
        return NO_HITS
    is_doubtful = _is_doubtful(results)
    rooms, hits = DOUBTFUL_ROOMS if is_doubtful else ROOMS, results.hits
    if not keeps_all:
        hits = hits[: len(rooms)] if is_doubtful else _worth_showing(hits)
    briefs = [Brief(hit, results.query, is_best=at == 0) for at, hit in enumerate(hits)]
    scales = _SCALES if max_tokens else _SCALES[: _SCALES.index(1) + 1]

    @cache
    def part_at(at: int, scale: int) -> tuple[Shown, int]:
        """Returns the part of a hit to show and the room left unused, some of which the next hit gets."""
        room = max(int(rooms[min(at, len(rooms) - 1)] * scales[scale]), _SHORTEST)
        room += int(PASSED_ON * part_at(at - 1, scale)[1]) if at else 0
        part = briefs[at].within(room)
        return part, max(room - size_of(part.text), 0)

    def entry_at(at: int, scale: int) -> str:
        part, _ = part_at(at, scale)
        return entry(at, _fields(call, hits[at], part, is_first=at == 0), part.text)

    # The usual hits take their room first, so that asking for more hits takes nothing from them.
    budget, entries = Budget.of(call.caller, max_tokens).without(call.notices, _RESERVE), list[str]()
    for group in (range(len(hits))[:USUAL_HITS], range(len(hits))[USUAL_HITS:]):
        if group and len(entries) == group.start:
            count, scale = _fit(budget, group, entry_at, len(scales))
            entries += [entry_at(at, scale) for at in group[: max(count, not entries)]]
            budget = budget.without(entries)
    if dropped := len(hits) - len(entries):
        call.notices.append(f"{count_of(dropped, 'further hit')} left out to fit.")
    return "".join(entries).rstrip()


def _fit(budget: Budget, group: range, entry_at: Callable[[int, int], str], scales: int) -> tuple[int, int]:
    return budget.fit(
        len(group),
        lambda count, scale: sum(size_of(entry_at(at, scale)) for at in group[:count]),
        range(scales),
    )


def _is_doubtful(results: SearchResults) -> bool:
    scores = [hit.score for hit in results.hits[:USUAL_HITS]]
    if results.hits[0].unmentioned:
        return all(each.is_weak or each.is_loose for each in scores)
    # In a script that the model cannot read, right answers are often weak too.
    return results.query.readable == 1 and all(each.is_weak for each in scores)


def _worth_showing(hits: list[Hit]) -> list[Hit]:
    best = max(hit.score.value for hit in hits)
    good = [hit for hit in hits if not hit.score.is_weak] or hits
    shares = zip(good, LEAST_SHARES, strict=False)
    return [hit for hit, share in shares if not share or hit.score.value >= share * best]


def _fields(call: Call, hit: Hit, part: Shown, *, is_first: bool) -> dict[str, str]:
    is_note = hit.label == "file"
    return {
        "Source": hit.short_source or hit.source,
        "Section": _section(call, hit, is_first=is_first),
        "Domain": "" if hit.domain == ROOT_DOMAIN else one_line(hit.domain),
        "Lines": f"{part.start_line}-{part.end_line}" if is_note else "",
        **signs_of(hit, part, 300 if is_first else 150),
    }


def _section(call: Call, hit: Hit, *, is_first: bool) -> str:
    if hit.label == "commit":
        return one_line(f"commit {hit.byline}") if is_first or not call.project else ""
    if hit.byline:
        return one_line(f"{' > '.join(hit.headings)} {hit.byline}")
    # The innermost headings tell the most, and a title that the path spells out tells nothing.
    length, kept = _SECTION_LENGTH if is_first else _LATER_SECTION_LENGTH, list(hit.headings)
    if kept and _letters(kept[0]) in _letters(hit.short_source or hit.source.rpartition("/")[2]):
        del kept[0]
    while len(kept) > 1 and size_of(" > ".join(kept)) > length:
        del kept[0]
    return one_line(" > ".join(kept), length)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))
