"""A record, or a typed note, in one line."""

from collections.abc import Sequence

from lorebank_core.replies.excerpt import excerpt
from lorebank_core.text import one_line
from lorebank_core.values.caller import Caller
from lorebank_core.values.flags import Flag, flag_lines
from lorebank_core.values.records import Record
from lorebank_core.values.search import Query
from lorebank_core.values.times import age_of
from lorebank_core.values.typed_notes import TypedNote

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
    if replaced := [*map(str, body.superseded_ids), *map(one_line, body.supersedes_notes)]:
        about.append(f"replaces {' and '.join(replaced[:_MAX_NAMED])}")
    text = " | ".join([body.content, *(f"{label}: {value}" for label, value in body.details.labelled())])
    if query:
        text = excerpt(text, query, length)
    # The flags come first, so that no cut takes them off.
    outdated = "".join(f"({line}) " for line in flag_lines(flags))
    return f"- [{', '.join(about)}] {outdated}{one_line(text, length)}"


def note_line(note: TypedNote, length: int, root: str | None = None) -> str:
    """A typed note as an item of a list. Its path is given from `root`, if it lies there."""
    path = note.source[len(root) + 1 :] if root and note.source.startswith(root) else note.source
    about = ", ".join(filter(None, [one_line(path), one_line(note.status, 30), note.day]))
    flags = "".join(f"({line}) " for line in flag_lines([each for each in note.flags if not each.is_partial]))
    is_in_text = note.text.startswith(note.title.removesuffix("…"))
    text = note.text if is_in_text else f"{note.title}: {note.text}".removesuffix(": ")
    return f"- [{about}] {flags}{one_line(text, length)}"
