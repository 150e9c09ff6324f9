"""A project's records as three markdown pages for people to read."""

import re
from collections.abc import Callable

from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.text import one_line, quoted, without_control_characters
from lorebank_core.values.note_names import EXPORT_SIGNATURE
from lorebank_core.values.records import (
    BLOCKER,
    BUG,
    BUG_KINDS,
    COMPLETED,
    CURRENT_TASK,
    DECISION,
    HANDOFF,
    MEMORY,
    Record,
)
from lorebank_core.values.times import local_date

_ACTIVE = re.compile(r"<[A-Za-z/!?]|!\[|\]:|\]\((?!https?://|[\w./#-]*\))")
"""Matches what any HTML, image or link to a script needs. Text with a match is set as code as a whole:
escaping only what lies outside its own code would depend on every viewer parsing it as we do."""

_DECISION_KINDS = (DECISION, *BUG_KINDS)
_PROGRESS_KINDS = (HANDOFF, CURRENT_TASK, BLOCKER, COMPLETED)

PAGES: dict[str, tuple[str, Callable[[set[str]], list[str]]]] = {
    "knowledge.md": ("Knowledge", lambda present: sorted(present - {*_DECISION_KINDS, *_PROGRESS_KINDS})),
    "decisions.md": ("Decisions and bugs", lambda _: list(_DECISION_KINDS)),
    "progress.md": ("Progress", lambda _: list(_PROGRESS_KINDS)),
}
"""Maps each page's file name to its title and a function that picks its record types from a project's."""

_HEADINGS = {
    MEMORY: "Notes",
    COMPLETED: "Completed",
    CURRENT_TASK: "Current task",
    HANDOFF: "Open handoffs",
    BLOCKER: "Blockers",
    DECISION: "Decisions",
    BUG: "Bugs",
}


def render_page(store: Store, scope: str, project_name: str, page: str) -> str:
    title, kinds_of = PAGES[page]
    parts = []
    for kind in kinds_of({kind for _, kind in store.records.counts([scope])}):
        if records := store.records.newest(RecordQuery([scope], [kind])):
            parts += [f"## {_inline(_HEADINGS.get(kind, kind.capitalize()))}", *map(render_record, records)]
    heading = f"{EXPORT_SIGNATURE}\n# {title}: {_inline(one_line(project_name))}"
    return without_control_characters("\n\n".join([heading, *(parts or ["Nothing is recorded yet."])]) + "\n")


def render_record(record: Record) -> str:
    body = record.body
    day = local_date(record.updated_at)
    heading = "### " + _inline(f"{body.kind.capitalize()} {record.id}, {day}, by {one_line(record.author)}")
    fields = body.details.labelled()
    if body.bug_status:
        fields.append(("Status", body.bug_status))
    if body.tags:
        fields.append(("Tags", ", ".join(body.tags)))
    listed = "\n".join(f"- **{label}:** {_inline(value)}" for label, value in fields)
    return "\n\n".join(filter(None, [heading, quoted(_block(body.content)), listed]))


def _block(text: str) -> str:
    return f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}" if _ACTIVE.search(text) else text


def _inline(text: str) -> str:
    """Makes text safe inline. Use it once per line, or the backticks of two stored texts could pair up."""
    line = " ".join(text.split())
    return f"{_fence(line, 1)} {line} {_fence(line, 1)}" if _ACTIVE.search(line) else line


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
