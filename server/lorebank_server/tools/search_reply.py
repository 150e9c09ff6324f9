"""Search results as MemoryExchange gives them: whole sections, within the budget of a reply."""

from typing import NamedTuple

from lorebank_core.replies.budget import Budget
from lorebank_core.replies.passages import LONGEST_SECTION, Shown, choices, shown
from lorebank_core.replies.size import size_of
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import Call
from lorebank_core.values.flags import by_label
from lorebank_core.values.search import Hit, SearchResults
from lorebank_core.values.times import day_of
from lorebank_server.tools.plain_text import escape_separators

NO_HITS = "No relevant memory exchange entries found for this query."

# For the opening line, and for the notices about cutting.
_RESERVE = 350
_SHORTEST_EXCERPT = 120
_STEP = 20
_FIRST_HITS_SHARE = 3
"""The best hit is the likeliest to be acted on, so it gets as much room as this many other hits."""
_MAX_TAGS = 10
_LONGEST_REASONS = 500


class _Sizes(NamedTuple):
    needed: int
    """The least room in which this choice is made."""
    text: int
    overhead: int


def search_reply(call: Call, results: SearchResults, max_tokens: int | None = None) -> str:
    hits = results.hits
    if not hits:
        return NO_HITS

    def room_of(at: int, length: int) -> int:
        return length * (_FIRST_HITS_SHARE if at == 0 and length > _SHORTEST_EXCERPT else 1)

    sizes = [_sizes(at, hit) for at, hit in enumerate(hits)]

    def size(count: int, length: int) -> int:
        total = 0
        for at in range(count):
            room = room_of(at, length)
            for each in sizes[at]:
                if each.needed <= room:
                    total += each.overhead + min(each.text, room)
                    break
        return total

    budget = Budget.of(call.caller, max_tokens).without(call.notices, _RESERVE)
    longest = max(LONGEST_SECTION, *(each[0].text for each in sizes))
    count, length = budget.fit(len(hits), size, range(_SHORTEST_EXCERPT, longest + _STEP, _STEP))
    count = max(count, 1)
    parts = [shown(hits[at], results.query, room_of(at, length)) for at in range(count)]
    if shortened := sum(part.is_shortened for part in parts):
        call.notices.append(
            f"{count_of(shortened, 'excerpt')} shortened (…) to fit. "
            "For all of one, call get_memory_file with its Source and Lines."
        )
    if dropped := len(hits) - count:
        call.notices.append(
            f"{count_of(dropped, 'further hit')} left out to fit. Narrow the query to see them."
        )
    entries = "".join(_entry(at, hits[at], part) for at, part in enumerate(parts))
    return f"Found {count} relevant memory exchange entries:\n\n{entries}"


def _sizes(at: int, hit: Hit) -> list[_Sizes]:
    """Returns the sizes of each way to show a hit, from its widest section down to the passage itself."""
    parts = list(choices(hit))
    # No choice has a longer header than this.
    last = max(part.end_line for _, part in parts)
    header = size_of(_entry(at, hit, Shown("", last, last, next(iter(hit.sections), None))))
    return [
        _Sizes(needed, size_of(part.text), header + len(escape_separators(part.text)) - len(part.text))
        for needed, part in parts
    ]


def _entry(at: int, hit: Hit, part: Shown) -> str:
    fields = {
        "Source": hit.source,
        "Section": one_line(f"{' > '.join(hit.headings)} {hit.byline}"),
        "Domain": one_line(hit.domain),
        "Tags": one_line(", ".join(hit.tags[:_MAX_TAGS])),
        "Lines": f"{part.start_line}-{part.end_line}",
        "Whole section": "lines {}-{}".format(*part.section) if part.section else "",
    }
    return entry(at, fields | signs_of(hit, part, _LONGEST_REASONS), part.text)


def signs_of(hit: Hit, part: Shown, length: int) -> dict[str, str]:
    """The lines of a header that say how far a hit can be trusted."""
    flags = sorted(hit.flags, key=lambda flag: not (flag.is_status or flag.subject in part.text))
    return {
        "Status": hit.status,
        "Changed": "" if hit.changed is None else day_of(hit.changed),
        "History": hit.history,
        "Ended": one_line(hit.ending, length),
        **{label: one_line(reasons, length) for label, reasons in by_label(flags).items()},
        # The missing words are in a notice: a caller may take a word in this block for a hit on it.
        "Match": "weak" if hit.score.is_weak else "partial" if hit.unmentioned else "",
    }


def entry(at: int, fields: dict[str, str], text: str) -> str:
    header = "".join(f"\n{name}: {value}" for name, value in fields.items() if value)
    return f"--- Result {at + 1} ---{header}\n\n{escape_separators(text)}\n\n"
