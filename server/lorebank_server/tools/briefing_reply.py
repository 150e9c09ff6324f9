"""A briefing as markdown, within the budget of a reply."""

import sys

from lorebank_core.replies.budget import Budget
from lorebank_core.replies.excerpt import ELLIPSIS
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.context import Briefing, BriefingSection, Origin

_SHORTEST_ENTRY = 90
_TOOL_FOR_MORE = {
    Origin.HANDOFFS: "handoff_list",
    Origin.RECORDS: "memory_list",
    Origin.OTHER_BRANCHES: "get_project_status",
    Origin.SEARCH: "search_memory_bank",
    Origin.FILE: "get_memory_file",
}


def briefing_reply(call: Call, briefing: Briefing, budget: Budget) -> str:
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
        title += "\n\nNothing is recorded yet. Save decisions, bugs and progress with update_context."
    warnings = [one_line(" ".join(call.notices), budget.characters // 8)] if call.notices else []

    def render(count: int, room_per_weight: int) -> tuple[str, list[str]]:
        text, losses = title, []
        for section in sections:
            room = _SHORTEST_ENTRY + 1 + int(room_per_weight * section.weight)
            entries = _within(section.entries, room) if section in heaviest_first[:count] else []
            if entries:
                text += "\n".join([f"\n\n## {section.title}", *entries])
            if loss := _loss(section, entries):
                losses.append(loss)
        return text, [*warnings, _omissions(losses, budget.characters // 5)] if losses else warnings

    def size(count: int, room_per_weight: int) -> int:
        text, notices = render(count, room_per_weight)
        return len("\n".join([text, *notices]))

    text, notices = render(*budget.fit(len(sections), size, range(min(budget.characters, sys.maxsize))))
    call.notices[:] = notices
    return text[: budget.without(notices).characters]


def _within(entries: list[str], room: int) -> list[str]:
    """The first entries that fit. The last is cut short if enough of it would remain."""
    taken: list[str] = []
    for entry in entries:
        if len(entry) >= room:
            if room > _SHORTEST_ENTRY:
                taken.append(entry[: room - 1 - len(ELLIPSIS)] + ELLIPSIS)
            break
        taken.append(entry)
        room -= len(entry) + 1
    return taken


def _loss(section: BriefingSection, shown: list[str]) -> str | None:
    """What to say of a section that is not all there."""
    tool = _TOOL_FOR_MORE[section.origin]
    if missing := section.total - len(shown):
        return f"{section.title}: {missing:,} left out ({tool})"
    if any(entry.endswith(ELLIPSIS) for entry in shown):
        return f"{section.title}: shortened ({tool})"
    return None


def _omissions(losses: list[str], room: int) -> str:
    full = f"Not all fitted; raise max_tokens for more. {'; '.join(losses)}."
    return full if len(full) <= room else f"Left out: parts of {len(losses)} sections; raise max_tokens."
