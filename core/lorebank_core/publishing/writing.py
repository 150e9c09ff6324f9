"""A record as the text of a note. The same record always gives the same bytes, so two branches can add it."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime

import yaml

from lorebank_core.errors import InvalidInputError
from lorebank_core.files.typed_notes import CONTEXT_HEADING, OPTIONS_HEADING, OUTCOME_HEADING, STATUS_HEADING
from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.statuses import retired_parts
from lorebank_core.publishing.reading import REJECTED, body_in
from lorebank_core.publishing.styles import Style
from lorebank_core.text import one_line, split_lines, without_invisible
from lorebank_core.values.publishing import Origin
from lorebank_core.values.records import DECISION, Record
from lorebank_core.values.review import Publishable

_TITLE_LENGTH = 80
_NAME_LENGTH = 50
_FENCE = re.compile(r" {0,3}(?:```|~~~)")
# In a record these are plain text. In a note they would be a heading, or the note's own status.
_STRUCTURE = re.compile(r"^(?= {0,3}(?:#{1,6}(?: |$)|={1,6} |([=~^-])\1{2,}\s*$))")
_STATUS = re.compile(r"^(\W{0,12}(?:status|state|date|super[sc]eded(?=[-_ ]by))[*_ ]{0,4})(?=[:|-]|by)", re.I)
_CODE_SPAN = re.compile(r"(?<!`)`[^`\n]+`(?!`)")
_COMMENTS = {".md": "<!-- {} -->", ".rst": ".. {}", ".adoc": "// {}"}


def note_of(publishable: Publishable, style: Style) -> tuple[str, str]:
    """Returns a note's name and text. Raises InvalidInputError if it would not read as its record does."""
    record = publishable.record
    moment = datetime.fromisoformat(record.updated_at).astimezone()
    origin = Origin(publishable.key, moment.isoformat(timespec="seconds"), record.body.written_at_commit)
    style = style if record.body.kind == DECISION else Style()
    blocks = (
        _decision(publishable, style, origin) if record.body.kind == DECISION else _other(publishable, origin)
    )
    text = without_invisible("\n\n".join(filter(None, blocks))) + "\n"
    # No counter, since two branches would take the same number.
    digest = hashlib.sha256(f"{publishable.key}{text}".encode()).hexdigest()[:8]
    name = f"{moment.strftime(style.date_format)}{_slug(record)}-{digest}{style.suffix}"
    read = body_in(text, name, record.body)
    triggers = [
        (each.details.applies_to, each.details.commands) for each in filter(None, [read, record.body])
    ]
    if not read or triggers[0] != triggers[1] or retired_parts(lines_of(text), name):
        raise InvalidInputError(f"as a {style.suffix} file it would be read differently")
    return name, text


def _other(publishable: Publishable, origin: Origin) -> Iterator[str]:
    body = publishable.record.body
    own = {"status": body.bug_status, "date": origin.time[:10], "author": publishable.record.author}
    yield _front_matter({"type": body.kind, **own, **_fields(publishable)}, origin)
    yield _as_text(body.content)
    yield from _labelled(publishable.record, but=())


def _decision(publishable: Publishable, style: Style, origin: Origin) -> Iterator[str]:
    record, suffix = publishable.record, style.suffix
    body, title, fields = record.body, _in_markup(_title(record), suffix), _fields(publishable)
    values = {"status": "Accepted", "date": origin.time[:10], "title": title}
    has_front_matter = suffix == ".md" and bool(style.fields or fields)
    if has_front_matter:
        stated = {
            key: values[key] if key == "title" else values[key].lower()
            for key in style.fields
            if key in values
        }
        yield _front_matter({"type": DECISION, **stated, "author": record.author, **fields}, origin)
    lines = [f"{start} {values[name]}" for name, start in style.properties]
    # Only a list keeps its lines apart without blank ones.
    properties = ("\n" if all(each[0] in "-*:" and each[1] != "*" for each in lines) else "\n\n").join(lines)
    own = "" if suffix == ".md" else "\n".join(_field_lines({"type": DECISION, **fields} if fields else {}))
    heading = "" if "title" in style.fields and has_front_matter else _heading(title, 1, suffix)
    yield ("\n" if suffix == ".adoc" else "\n\n").join(filter(None, [heading, own]))
    yield properties
    outcome = "\n\n".join([_as_text(body.content), *_labelled(record, but=("Context", "Rejected"))])
    options = "\n".join(
        f"{'*' if suffix == '.adoc' else '-'} {one_line(x, 2000)}{REJECTED}"
        for x in body.details.alternatives
    )
    parts = [
        (CONTEXT_HEADING.match, "Context", _as_text(body.details.context)),
        (OUTCOME_HEADING.fullmatch, "Decision", outcome),
        (OPTIONS_HEADING.fullmatch, "Alternatives considered", options),
    ]
    sections = {each: "Accepted" if STATUS_HEADING.fullmatch(each) else "" for each in style.headings}
    for is_for, usual, text in parts:
        sections[next(filter(is_for, sections), usual)] = text
    for name, text in sections.items():
        if text or (name in style.headings and name not in style.optional_headings):
            yield from (_heading(name, 2, suffix), _in_markup(text, suffix))
    if not has_front_matter:
        yield _COMMENTS[suffix].format(origin.line)


def _fields(publishable: Publishable) -> dict[str, object]:
    body = publishable.record.body
    fields = {
        "tags": [tag for tag in body.tags if not tag.lower().startswith(("type:", "project:"))],
        "applyTo": list(body.details.applies_to),
        "commands": list(body.details.commands),
        "error": body.details.error,
        "supersedes": publishable.supersedes,
    }
    return {key: value for key, value in fields.items() if value}


def _front_matter(fields: dict[str, object], origin: Origin) -> str:
    given = {key: value for key, value in fields.items() if value}
    text = yaml.safe_dump(given, sort_keys=False, allow_unicode=True, width=100_000)
    return "---\n" + re.sub(r"(?m)^date: '(.*)'$", r"date: \1", text) + f"{origin.line}\n---"


def _field_lines(fields: dict[str, object]) -> Iterator[str]:
    """The fields as reStructuredText and AsciiDoc write them."""
    for key, value in fields.items():
        yield f":{key}: {one_line(', '.join(value) if isinstance(value, list) else str(value), 100_000)}"


def _labelled(record: Record, but: tuple[str, ...]) -> Iterator[str]:
    for label, value in record.body.details.labelled():
        if label in ("Context", "Rejected", "Cause", "Solution", "File") and label not in but:
            text = _as_text(value)
            yield f"{label}:\n\n{text}" if _FENCE.match(text) else f"{label}: {text}"


def _as_text(text: str) -> str:
    lines, in_fence = [], False
    for line in split_lines(text.strip()):
        is_fence = bool(_FENCE.match(line))
        in_fence ^= is_fence
        lines.append(line if in_fence or is_fence else _STATUS.sub(r"\1\\", _STRUCTURE.sub(r"\\", line)))
    return "\n".join(lines + ["```"] * in_fence)


def _in_markup(text: str, suffix: str) -> str:
    """In reStructuredText, code has two backticks."""
    return _CODE_SPAN.sub(r"`\g<0>`", text) if suffix == ".rst" else text


def _heading(title: str, level: int, suffix: str) -> str:
    if suffix == ".rst":
        width = sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in title)
        return f"{title}\n{'=-'[level - 1] * max(width, 4)}"
    return f"{('#' if suffix == '.md' else '=') * level} {title}"


def _title(record: Record) -> str:
    """The first clause, without brackets: `(deprecated)` in a title would retire the note."""
    text = re.sub(r" [(\[][^)\]]*[)\]]", "", split_lines(record.body.content.strip())[0]).lstrip("#=*->` ")
    clause = re.split(r"(?<=\w\w)[.;:] |,? because\b|。", text)[0].rstrip(".")
    if len(clause) > _TITLE_LENGTH:
        start = clause[:_TITLE_LENGTH]
        clause = (
            start.rpartition(", ")[0]
            if ", " in start[_TITLE_LENGTH // 4 :]
            else f"{start.rsplit(' ', 1)[0]}…"
        )
    return (clause.replace("`", "") if clause.count("`") % 2 else clause) or "Decision"


def _slug(record: Record) -> str:
    plain = unicodedata.normalize("NFKD", _title(record).replace("'", "")).encode("ascii", "ignore").decode()
    slug = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    slug = slug if len(slug) <= _NAME_LENGTH else slug[:_NAME_LENGTH].rsplit("-", 1)[0]
    # Tools for ADRs take leading digits for the last number that was given out.
    kind = "".join(re.findall("[a-z]", record.body.kind)) or "note"
    return slug if slug[:1].isalpha() else f"{kind}-{slug}".rstrip("-")
