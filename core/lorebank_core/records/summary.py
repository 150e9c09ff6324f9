"""A record in one line."""

from collections.abc import Sequence

from lorebank_core.replies.excerpt import excerpt
from lorebank_core.text import one_line
from lorebank_core.values.caller import Caller
from lorebank_core.values.flags import Flag, flag_lines
from lorebank_core.values.records import Record
from lorebank_core.values.search import Query
from lorebank_core.values.times import age_of

_MAX_NAMED = 5


def record_line(
    record: Record, reader: Caller, length: int, flags: Sequence[Flag], query: Query | None = None
) -> str:
    """A record as an item of a list. With a query, a long text is cut around the match."""
    body = record.body
    about = [f"{body.kind} {record.id}", age_of(record.updated_at)]
    if record.author != reader.author:
        about.append(one_line(record.author))
    if record.is_private:
        about.append("private")
    if body.bug_status:
        about.append(body.bug_status)
    if body.superseded_ids:
        about.append(f"replaces {' and '.join(map(str, body.superseded_ids[:_MAX_NAMED]))}")
    text = " | ".join([body.content, *(f"{label}: {value}" for label, value in body.details.labelled())])
    if query:
        text = excerpt(text, query, length)
    # The flags come first, so that no cut takes them off.
    outdated = "".join(f"({line}) " for line in flag_lines(flags))
    return f"- [{', '.join(about)}] {outdated}{one_line(text, length)}"
