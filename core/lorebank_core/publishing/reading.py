"""A published note as the record that it stands for."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from lorebank_core.files.published import PublishedNote
from lorebank_core.files.typed_notes import CONTEXT_HEADING, OPTIONS_HEADING, OUTCOME_HEADING, typed_note
from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.parsing import parse
from lorebank_core.records.checks import kind_of, with_bug_status
from lorebank_core.values.records import Body, Details

REJECTED = " (rejected)"
"""Ends each option, since a template's list of options may well have the chosen one too."""

_LABEL = re.compile(r"(Context|Rejected|Cause|Solution|File):(?: |$)")
_ESCAPE = re.compile(r"^\\(?= {0,3}[#=~^-])|(?<=[A-Za-z*_ ])\\(?=[:|-]|by)")


def body_in(text: str, path: str, body: Body) -> Body | None:
    """The body with the note's words. None if the note is no published one. Raises UnreadableFileError."""
    parsed = parse(lines_of(text), path)
    note, typed = PublishedNote.of(parsed.lines, path), typed_note(parsed, path)
    if not (note and typed):
        return None
    lines = [
        re.sub(r"(?<!`)`(`[^`]+`)`(?!`)", r"\1", x) if path.endswith(".rst") else x for x in parsed.lines
    ]
    fields = _fields_of(note, lines)
    rejected = [
        each.strip().removesuffix(REJECTED) for each in re.split(r"(?m)^[-*] |; ", fields.get("rejected", ""))
    ]
    details = Details(
        alternatives=tuple(filter(None, rejected)),
        error="\n".join(typed.errors),
        applies_to=parsed.front_matter.apply_to,
        commands=typed.commands,
        **{name: fields.get(name, "") for name in ("context", "cause", "solution", "file")},
    )
    kind = kind_of(None, [f"type:{typed.kind}"]) or body.kind
    read = replace(
        body, kind=kind, content=fields.get("content") or typed.title or body.content, details=details
    )
    return with_bug_status(read, note.bug_status or "")


def _fields_of(note: PublishedNote, lines: Sequence[str]) -> dict[str, str]:
    """The note's text by the record's fields. A section that people have added goes with the content."""
    fields: dict[str, list[str]] = {}
    for heading, own in note.sections:
        texts = [_ESCAPE.sub("", lines[at - 1]) for at in own]
        name = "context" if CONTEXT_HEADING.match(heading) else "content"
        name = "rejected" if OPTIONS_HEADING.fullmatch(heading) else name
        if name == "content" and heading and not OUTCOME_HEADING.fullmatch(heading) and any(texts):
            texts = ["", f"{heading}:", *"\n".join(texts).strip().split("\n")]
        for above, line in zip(["x", *texts], texts, strict=False):
            if not above and any(fields.get("content", ())) and (label := _LABEL.match(line)):
                name, line = label[1].lower(), line[label.end() :]
            fields.setdefault(name, []).append(line)
    return {name: re.sub(r"\n{3,}", "\n\n", "\n".join(texts)).strip() for name, texts in fields.items()}
