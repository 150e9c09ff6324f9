"""Where a repository keeps its decisions, and what they look like."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.typed_notes import is_among_decisions, typed_note
from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.cleaning import clean_inline
from lorebank_core.markup.headings import headings_in
from lorebank_core.markup.parsing import Parsed, parse
from lorebank_core.values.publishing import PUBLISHED_NAME
from lorebank_core.workspace import names
from lorebank_core.workspace.note_text import read_note_text

DECISIONS_FOLDER, NOTES_FOLDER = "docs/decisions", "docs/notes"

_SUFFIXES = (".md", ".rst", ".adoc")
_MODELS = 8
_MOST_TRIED = 40
_HEAD_LINES = 15
_TEMPLATE = re.compile(r"(?:[0x_]+[-_]?)?(?:[a-z]+[-_.])?template(?:[-_][a-z]+)?\.\w+", re.IGNORECASE)
_DATED_NAME = re.compile(r"20\d\d(-?)[01]\d-?[0-3]\d")
_PROPERTY = re.compile(r"([-*:_ ]{0,4}(status|date)[*_]{0,2}:[*_]{0,2}) ", re.IGNORECASE)


@dataclass(frozen=True)
class Style:
    """The look of a folder's decisions. The default is for a folder that has none yet."""

    suffix: str = ".md"
    date_format: str = ""
    """How a file's name starts, for `strftime`."""
    headings: Sequence[str] = ()
    """The sections that every decision has, even if they are empty."""
    optional_headings: Sequence[str] = ()
    properties: Sequence[tuple[str, str]] = ()
    """`status` and `date`, each with how its line starts, if they stand below the title."""
    fields: Sequence[str] = ("status", "date")
    """The keys that the front matter has."""


def decisions_folder(root: Path, files: Sequence[str], project: str) -> str:
    """The ADR folder of the project at this path, else that of the repository, else the usual one."""
    for base in dict.fromkeys([project, ""]):
        with suppress(FileNotFoundError, UnreadableFileError):
            if named := read_note_text(root / base / ".adr-dir").strip():
                return posixpath.normpath(base + named)
        own = [each for each in files if each.startswith(base) and names.is_note(each)]
        counts = Counter(
            posixpath.dirname(each) for each in own if is_among_decisions(posixpath.dirname(each) + "/")
        )
        # A package's own ADRs lie deeper than the project's.
        for folder in sorted(
            counts, key=lambda each: (each.count("/") > base.count("/") + 2, -counts[each], each)
        ):
            if _models_in(root, folder):
                return folder
    return project + DECISIONS_FOLDER


def style_of(root: Path, folder: str) -> Style:
    """Follows the folder's template, or else what most of its latest decisions have in common."""
    if not (models := _models_in(root, folder)):
        return Style()
    (path, first), count = models[0], len(models)
    if _is_template(path):
        models, count = models[:1], 1
    sections = [_sections_of(each) for _, each in models]
    seen = Counter(title for each in sections for title in each)
    usual = max(sections, key=lambda each: sum(2 * seen[title] > count for title in each))
    head = first.lines[first.front_matter.line_count :][:_HEAD_LINES]
    dated = [match for name in names.names_in(root / folder).values() if (match := _DATED_NAME.match(name))]
    return Style(
        suffix if (suffix := posixpath.splitext(path)[1].lower()) in _SUFFIXES else ".md",
        f"%Y{dated[0][1]}%m{dated[0][1]}%d-" if dated else "",
        list(usual),
        [title for title, is_optional in usual.items() if is_optional or 2 * seen[title] <= count],
        list({match[2].lower(): match[1] for line in head if (match := _PROPERTY.match(line))}.items()),
        list(first.front_matter.fields) if first.front_matter.line_count else (),
    )


def _models_in(root: Path, folder: str) -> list[tuple[str, Parsed]]:
    """A folder's template if it has one, and then its latest decisions, those that people wrote first."""
    paths = [
        posixpath.join(place, name)
        for place in (folder, posixpath.join(folder, "templates"))
        for name in sorted(names.names_in(root / place).values(), reverse=True)
        if names.is_note(name)
    ]
    paths.sort(key=lambda each: (not _is_template(each), bool(PUBLISHED_NAME.search(each))))
    found = []
    for path in paths[:_MOST_TRIED]:
        with suppress(FileNotFoundError, UnreadableFileError):
            parsed = parse(lines_of(read_note_text(root / path)), path)
            if (_is_template(path) and _sections_of(parsed)) or typed_note(parsed, path):
                found.append((path, parsed))
    by_people = [each for each in found if not PUBLISHED_NAME.search(each[0])]
    return (by_people or found)[:_MODELS]


def _is_template(path: str) -> bool:
    return _TEMPLATE.fullmatch(posixpath.basename(path)) is not None


def _sections_of(parsed: Parsed) -> dict[str, bool]:
    """The titles of the sections, and whether a comment calls each optional."""
    headings = headings_in(parsed.lines, parsed.blocks)
    sections = [each for each in headings if each.level == 2] or headings[1:]
    return {
        _without_comment(each.title, parsed.lines[each.start_line - 1]): any(
            "optional" in line.lower() and "<!--" in line
            for line in parsed.lines[max(each.start_line - 2, 0) : each.start_line]
        )
        for each in sections
        if each.title
    }


def _without_comment(title: str, line: str) -> str:
    """A heading's title has the words of a comment on its line too."""
    return clean_inline(line.partition("<!--")[0].lstrip("# ")).strip() if "<!--" in line else title
