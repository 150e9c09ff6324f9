"""Fitting sections of text into a budget, and saying what did not fit."""

from dataclasses import dataclass

_SHORTEST_ENTRY = 90
_CUT = "…"


@dataclass
class Section:
    title: str
    entries: list[str]
    """The most important first."""
    total: int
    """How many there are, with those that were not even fetched."""
    weight: float
    more: str
    """The tool that gives the rest."""

    @property
    def heading(self) -> str:
        return f"\n\n## {self.title}"

    @property
    def demand(self) -> int:
        return len(self.heading) + sum(len(entry) + 1 for entry in self.entries)


def fit(sections: list[Section], budget: int) -> tuple[str, list[str]]:
    """The text, and a phrase for each section that lost something."""
    sections = [section for section in sections if section.entries]
    shown: dict[str, list[str]] = {section.title: [] for section in sections}
    # When even a line each is too much, the lightest sections go whole.
    kept = sorted(sections, key=lambda section: -section.weight)
    while sum(min(s.demand, len(s.heading) + _SHORTEST_ENTRY + 1) for s in kept) > budget and kept:
        kept.pop()
    floors = {s.title: min(s.demand, len(s.heading) + _SHORTEST_ENTRY + 1) for s in kept}
    spare, weight = budget - sum(floors.values()), sum(section.weight for section in kept)
    # Modest sections first, so that what they leave goes to the others.
    for section in sorted(kept, key=lambda s: (s.demand - floors[s.title]) / s.weight):
        room = floors[section.title] + int(spare * section.weight / weight)
        shown[section.title] = entries = _within(section.entries, room - len(section.heading))
        spare -= len(section.heading) + sum(len(entry) + 1 for entry in entries) - floors[section.title]
        weight -= section.weight
    text = "".join("\n".join([s.heading, *shown[s.title]]) for s in sections if shown[s.title])
    return text, [loss for section in sections if (loss := _loss(section, shown[section.title]))]


def _within(entries: list[str], room: int) -> list[str]:
    taken: list[str] = []
    for entry in entries:
        if len(entry) >= room:
            if room > _SHORTEST_ENTRY:
                taken.append(entry[: room - 1 - len(_CUT)] + _CUT)
            break
        taken.append(entry)
        room -= len(entry) + 1
    return taken


def _loss(section: Section, shown: list[str]) -> str | None:
    if missing := section.total - len(shown):
        return f"{section.title}: {missing:,} left out ({section.more})"
    return f"{section.title}: shortened ({section.more})" if any(e.endswith(_CUT) for e in shown) else None
