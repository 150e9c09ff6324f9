"""A project's home: its briefing, what is outdated, and what has happened."""

from itertools import groupby

from markupsafe import Markup
from starlette.responses import Response

from lorebank_core.values.call import Call
from lorebank_core.values.context import Origin
from lorebank_core.values.times import day_of
from lorebank_server.dashboard.page import Page
from lorebank_server.dashboard.rendering import render_markdown

_BRIEFING_CHARACTERS = 6000
_ENTRIES = 4
_OUTDATED = 5
_EVENTS = 25
_SHOWN_ELSEWHERE = (Origin.SEARCH, Origin.CHECKS)


def show(page: Page) -> Response:
    name, number = page.chosen_project(), max(page.number("page", 1), 1)
    call = page.project_call()
    if not call.scope:
        return page.render("choose", title="Project", path="/project")
    events = page.app.browsing.events(call, _EVENTS + 1, min(number - 1, 1 << 32) * _EVENTS)
    days = groupby(events[:_EVENTS], key=lambda event: day_of(event.at))
    return page.render(
        "project",
        project=call.project.name if call.project else name,
        branch=call.branch,
        briefing=_briefing(page, call),
        outdated=page.app.browsing.outdated(call, _OUTDATED),
        deliveries=page.app.deliveries.lately(call),
        days=[(day, list(own)) for day, own in days],
        number=number,
        has_more=len(events) > _EVENTS,
        notices=list(dict.fromkeys(call.notices)),
    )


def _briefing(page: Page, call: Call) -> list[tuple[str, Markup, int]]:
    """Each section's title, its first entries, and how many more it has."""
    briefing = page.app.context.briefing(call, "", _BRIEFING_CHARACTERS, is_visit=False)
    return [
        (
            each.title,
            Markup("").join(map(render_markdown, each.entries[:_ENTRIES])),
            each.total - len(each.entries[:_ENTRIES]),
        )
        for each in briefing.sections
        if each.entries and each.origin not in _SHOWN_ELSEWHERE
    ]
