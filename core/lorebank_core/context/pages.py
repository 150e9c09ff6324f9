"""A project's records as three markdown pages for people to read."""

from collections.abc import Callable

from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.text import one_line, quoted, without_control_characters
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

PAGE_SIGNATURE = "<!-- Rendered by Lorebank from its records. Edits here are not read back. -->"

_DECISION_KINDS = (DECISION, *BUG_KINDS)
_PROGRESS_KINDS = (HANDOFF, CURRENT_TASK, BLOCKER, COMPLETED)

PAGES: dict[str, tuple[str, Callable[[set[str]], list[str]]]] = {
    "knowledge.md": ("Knowledge", lambda present: sorted(present - {*_DECISION_KINDS, *_PROGRESS_KINDS})),
    "decisions.md": ("Decisions and bugs", lambda _: list(_DECISION_KINDS)),
    "progress.md": ("Progress", lambda _: list(_PROGRESS_KINDS)),
}
"""By file name: the title, and which of the types that a project has belong there."""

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
            parts += [f"## {_HEADINGS.get(kind, kind.capitalize())}", *map(render_record, records)]
    heading = f"{PAGE_SIGNATURE}\n# {title}: {one_line(project_name)}"
    return without_control_characters("\n\n".join([heading, *(parts or ["Nothing is recorded yet."])]) + "\n")


def render_record(record: Record) -> str:
    body = record.body
    day = local_date(record.updated_at)
    heading = f"### {body.kind.capitalize()} {record.id}, {day}, by {one_line(record.author)}"
    fields = body.details.labelled()
    if body.bug_status:
        fields.append(("Status", body.bug_status))
    if body.tags:
        fields.append(("Tags", ", ".join(body.tags)))
    listed = "\n".join(f"- **{label}:** {' '.join(value.split())}" for label, value in fields)
    return "\n\n".join(filter(None, [heading, quoted(body.content), listed]))
