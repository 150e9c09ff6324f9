"""Claude Code's memory folders: `~/.claude/projects/<project>/memory/`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.markup.front_matter import parse_front_matter
from lorebank_core.system.reading import read_text
from lorebank_core.text import split_lines
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem, text_of, time_of
from lorebank_core.workspace import names
from lorebank_core.workspace.registry import MAX_NAME_LENGTH, ProjectRegistry

_INDEX = "memory.md"
_POINTER = re.compile(r"\s*+(?:[-*+]\s++)?\[[^\[\]]*+\]\(([^()]++)\)")
_KINDS = {"user": "preference", "feedback": "preference", "reference": "reference"}


def memory_folders(path: Path) -> list[Path]:
    """The memory folders at a path: one itself, a project's folder, `projects` or `.claude`."""
    if path.name == "memory" or _INDEX in map(str.lower, os.listdir(path)):
        return [path]
    patterns = ("memory", "*/memory", "projects/*/memory")
    return sorted(folder for pattern in patterns for folder in path.glob(pattern) if folder.is_dir())


def read_memory_folders(folders: list[Path], registry: ProjectRegistry) -> ImportBatch:
    notes: list[str] = []
    items = (item for folder in folders for item in _items(folder.resolve(), registry, notes))
    return ImportBatch("Claude Code", items, notes)


def _items(folder: Path, registry: ProjectRegistry, notes: list[str]) -> Iterator[ImportItem]:
    project = _project_of(folder, registry)
    for path in sorted(folder.rglob("*")):
        if not names.is_markdown(path.name) or path.is_dir():
            continue
        try:
            lines, modified = split_lines(read_text(path)), path.stat().st_mtime
        except (UnreadableFileError, OSError) as error:
            notes.append(f"{text_of(path)} was left out: {error}.")
            continue
        front_matter = parse_front_matter(lines)
        lines = lines[front_matter.line_count :]
        if path.name.lower() == _INDEX:
            # Only what it says besides pointing at the other files.
            lines = [x for x in lines if not ((m := _POINTER.match(x)) and os.path.isfile(folder / m[1]))]
            if not any(line.strip() and not line.startswith("#") for line in lines):
                continue
        nested = front_matter.fields.get("metadata")
        fields = (nested if isinstance(nested, dict) else {}) | front_matter.fields
        name, description, type_ = (_text(fields.get(key)) for key in ("name", "description", "type"))
        title = ": ".join(filter(None, (name, description)))
        at = time_of(fields.get("modified")) or time_of(modified)
        content = "\n\n".join([title, "\n".join(lines).strip()]).strip()
        tags = [type_, *front_matter.tags]
        yield ImportItem(text_of(path), text_of(path), content, _KINDS.get(type_), tags, project, at, at)


def _text(value: object) -> str:
    return text_of(value).strip() if isinstance(value, str) else ""


def _project_of(folder: Path, registry: ProjectRegistry) -> str | None:
    """A memory folder's project. Its parent is named after the project's path, with a dash for every odd
    character."""
    slug = folder.parent.name
    if folder.parent.parent.name != "projects":
        return None
    for source, project, _ in registry.sources():
        if _slug(str(source.project_folder)) == slug:
            return project.name
    drive = re.match(r"([A-Za-z])--", slug)
    found = _folder_for(Path(f"{drive[1]}:\\"), slug[3:]) if drive else _folder_for(Path("/"), slug[1:])
    return text_of(found.name if found else slug.strip("-"))[-MAX_NAME_LENGTH:] or None


def _folder_for(parent: Path, rest: str) -> Path | None:
    for name in names.names_in(parent).values():
        if _slug(name) == rest and os.path.isdir(parent / name):
            return parent / name
        if rest.startswith(f"{_slug(name)}-") and (
            found := _folder_for(parent / name, rest[len(name) + 1 :])
        ):
            return found
    return None


def _slug(text: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", text)
