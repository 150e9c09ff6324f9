"""A briefing as markdown, within the budget of a reply."""

import re
import sys
from collections.abc import Collection

from lorebank_core.replies.budget import Budget
from lorebank_core.replies.excerpt import ELLIPSIS, excerpt
from lorebank_core.replies.size import size_of, start_within
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.context import Briefing, BriefingSection, NoteSection, Origin
from lorebank_core.values.flags import Label

_SHORTEST_ENTRY = 90
_SHORTEST_FLAGGED = 220
_SHORTEST_QUOTE = 30
_FLAGGED = re.compile(rf"- \[[^\]\n]*\] \((?:{'|'.join(Label)}):")
_MOST_TITLES = 30
_MOST_ADDRESSES = 3
# The first that the caller is offered is named.
_TOOLS_FOR_MORE = {
    Origin.HANDOFFS: ("handoff_list",),
    Origin.RECORDS: ("memory_list", "search_memory_bank"),
    Origin.OTHER_BRANCHES: ("get_project_status",),
    Origin.SEARCH: ("search_memory_bank",),
    Origin.FILE: ("get_memory_file",),
    Origin.CHECKS: ("validate_context",),
}


def briefing_reply(call: Call, briefing: Briefing, budget: Budget, *, is_unasked: bool = False) -> str:
    """The text, which together with the call's notices keeps to the budget.

    Each section has room for a line, and more in proportion to its weight. When even a line each is too
    much, the lightest sections go whole.
    """
    sections = [section for section in briefing.sections if section.entries]
    heaviest_first = sorted(sections, key=lambda section: -section.weight)
    title = f"# Context of {one_line(briefing.project, 80)}" if briefing.project else "# Context"
    if briefing.branch:
        title += f"\n\nBranch: {one_line(briefing.branch, 80)}"
    if not sections:
        title += "\n\nNothing is recorded yet."
    warnings = (
        [excerpt(" ".join(" ".join(call.notices).split()), None, budget.size // 8)] if call.notices else []
    )
    if is_unasked:
        advice = "search for the rest when you need it"
    else:
        advice = (
            "this client takes no more"
            if budget == Budget.cap_of(call.caller)
            else "raise max_tokens for more"
        )

    def render(count: int, room_per_weight: int) -> tuple[str, list[str]]:
        text, losses, shown = title, [], set[str]()
        for section in sections:
            room = _SHORTEST_ENTRY + 1 + int(room_per_weight * section.weight)
            entries = _within(section.entries, room) if section in heaviest_first[:count] else []
            if entries:
                text += "\n".join([f"\n\n## {section.title}", *entries])
            shown.update(section.entries[: len(entries)])
            if loss := _loss(section, entries, call.caller.tools):
                losses.append(loss)
        text += _left_out([each for each in briefing.outline if each.entry not in shown], budget.size // 9)
        return text, [*warnings, _omissions(losses, budget.size // 5, advice)] if losses else warnings

    def size(count: int, room_per_weight: int) -> int:
        text, notices = render(count, room_per_weight)
        return size_of("\n".join([text, *notices]))

    text, notices = render(*budget.fit(len(sections), size, range(min(budget.size, sys.maxsize))))
    call.notices[:] = notices
    return start_within(text, budget.without(notices).size)


def _within(entries: list[str], room: int) -> list[str]:
    """The first entries that fit. The last is cut short if enough of it would remain."""
    taken: list[str] = []
    for entry in entries:
        if size_of(entry) >= room:
            # Flags come first, so a short cut would leave a warning without its text.
            least = _SHORTEST_FLAGGED if _FLAGGED.match(entry) else _SHORTEST_ENTRY
            if room > max(least, entry.find("\n> ") + _SHORTEST_QUOTE):
                taken.append(start_within(entry, room - 1 - size_of(ELLIPSIS)) + ELLIPSIS)
            break
        taken.append(entry)
        room -= size_of(entry) + 1
    return taken


def _left_out(sections: list[NoteSection], room: int) -> str:
    """The notes' other sections, file by file, with as many titles of each as there is room for."""
    titles: dict[str, dict[str, None]] = {}
    # What was chosen and did not fit matters most.
    for section in sorted(sections, key=lambda each: each.entry is None):
        titles.setdefault(section.path, {})[section.title or "its top"] = None

    def render(count: int) -> str:
        lines = []
        for path, own in titles.items():
            more = [f"{len(own) - count} more"] if len(own) > count else []
            lines.append(f"- {path}: {'; '.join([*list(own)[:count], *more])}")
        return "\n".join(["\n\n## Sections left out (get_memory_file reads one)", *lines])

    text = render(Budget(room).most_that_fit(_MOST_TITLES, lambda count: size_of(render(count))))
    return text if titles and size_of(text) <= room else ""


def _loss(section: BriefingSection, shown: list[str], offered: Collection[str]) -> str | None:
    """What to say of a section that is not all there."""
    whole = sum(entry == given for entry, given in zip(section.entries, shown, strict=False))
    ways = [tool for tool in _TOOLS_FOR_MORE[section.origin] if tool in offered][:1]
    way = ", ".join(ways or section.addresses[whole : whole + _MOST_ADDRESSES])
    where = f" ({way})" if way else ""
    if missing := section.total - len(shown):
        return f"{section.title}: {missing:,} left out{where}"
    if any(entry.endswith(ELLIPSIS) for entry in shown):
        return f"{section.title}: shortened{where}"
    return None


def _omissions(losses: list[str], room: int, advice: str) -> str:
    full = f"Not all fitted; {advice}. {'; '.join(losses)}."
    return full if size_of(full) <= room else f"Left out: parts of {len(losses)} sections; {advice}."
