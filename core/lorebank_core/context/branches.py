"""Other branches' open work, in a line each."""

from lorebank_core.text import count_of, one_line
from lorebank_core.values.caller import Caller
from lorebank_core.values.records import BLOCKER, CURRENT_TASK, HANDOFF, Record
from lorebank_core.values.times import age_of

_TEXT_LENGTH = 120


def branch_lines(work: list[Record], reader: Caller) -> list[str]:
    """A line for each branch and author of these tasks, blockers and handoffs, which come latest first."""
    by_branch: dict[tuple[str, str], list[Record]] = {}
    for record in work:
        by_branch.setdefault((record.body.details.branch, record.author), []).append(record)
    return [_line(branch, records, reader) for (branch, _), records in by_branch.items()]


def _line(branch: str, records: list[Record], reader: Caller) -> str:
    tasks, handoffs, blockers = (
        [each for each in records if each.body.kind == kind] for kind in (CURRENT_TASK, HANDOFF, BLOCKER)
    )
    parts = [f"task {task.id}: {one_line(task.body.content, _TEXT_LENGTH)}" for task in tasks[:1]]
    parts += [f"handoff {each.id}: {one_line(each.body.content, _TEXT_LENGTH)}" for each in handoffs[:1]]
    if len(handoffs) > 1:
        parts.append(count_of(len(handoffs) - 1, "earlier handoff"))
    if blockers:
        parts.append(count_of(len(blockers), "blocker"))
    latest = records[0]
    author = "you" if latest.author == reader.author else one_line(latest.author, 60)
    return f"- {one_line(branch, 100)} ({author}, {age_of(latest.updated_at)}): {'; '.join(parts)}"
