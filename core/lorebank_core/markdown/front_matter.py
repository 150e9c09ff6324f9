"""Parsing front matter: the YAML block at the top of a file."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import yaml

MAX_FRONT_MATTER_CHARACTERS = 64 * 1024

_KEY_LINE = re.compile(r"""["']?([\w.-]++(?: [\w.-]++)?)["']?:(?:\s++(.*))?$""")
_UNCLOSED = "the front matter is not closed with ---; read as text"
_COMMENT = re.compile(r"(?:^|\s)# ")
_TITLE_KEYS = ("title",)
_TAG_KEYS = ("tags", "tag", "keywords")
# Copilot, Cursor and Claude Code each have a name for the files that a rule covers.
_GLOB_KEYS = ("applyto", "globs", "paths")


@dataclass(frozen=True)
class FrontMatter:
    line_count: int = 0
    title: str = ""
    tags: tuple[str, ...] = ()
    apply_to: tuple[str, ...] = ()
    has_other_content: bool = False
    """It holds something besides the fields above, which should be searchable as text."""
    warning: str | None = None
    fields: dict[str, object] = field(default_factory=dict, compare=False)


def parse_front_matter(lines: list[str]) -> FrontMatter:
    """Reads a file's front matter, if it has any. A malformed block gives a warning, not an error."""
    if len(lines) < 2 or lines[0].rstrip() != "---":
        return FrontMatter()
    first = next((line for line in lines[1:] if line.strip() and not line.startswith("#")), "")
    if not _KEY_LINE.match(first.strip()):
        return FrontMatter()  # Only a horizontal rule.
    end = next((at for at in range(1, len(lines)) if lines[at].rstrip() in ("---", "...")), None)
    if end is None:
        return FrontMatter(warning=_UNCLOSED)
    block = lines[1:end]
    if sum(map(len, block)) > MAX_FRONT_MATTER_CHARACTERS:
        return FrontMatter(
            warning=f"the front matter is over {MAX_FRONT_MATTER_CHARACTERS >> 10} KiB; read as text"
        )
    if any(line.startswith("##") and not above.strip() for above, line in pairwise(block)):
        return FrontMatter(warning=_UNCLOSED)  # The line that we found is a rule, below headings.
    warning = None
    try:
        # The base loader keeps every value as written: `1.10` and `no` stay text.
        loaded = yaml.load("\n".join(block), Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        loaded = None
    if not isinstance(loaded, dict):
        if any(line.startswith("#") for line in block) and "" in block:
            # The closing line that we found is a rule further down, beyond headings and paragraphs.
            return FrontMatter(warning=_UNCLOSED)
        matches = filter(None, map(_KEY_LINE.match, block))
        loaded = {match[1]: (match[2] or "").strip() for match in matches}
        warning = "the front matter is not valid YAML; read line by line"
    fields = {str(key).lower(): value for key, value in loaded.items()}
    return FrontMatter(
        line_count=end + 1,
        title=" ".join(" ".join(_texts(fields, _TITLE_KEYS)).split()),
        tags=tuple(dict.fromkeys(tag.lstrip("#") for tag in _split(_texts(fields, _TAG_KEYS)))),
        apply_to=tuple(_split(_texts(fields, _GLOB_KEYS))),
        has_other_content=bool(
            warning or not _has_only_known_fields(fields) or any(map(_COMMENT.search, block))
        ),
        warning=warning,
        fields=fields,
    )


def _has_only_known_fields(fields: dict[str, object]) -> bool:
    """Whether the fields hold nothing but a title, tags and globs, all as plain text."""
    if not fields.keys() <= {*_TITLE_KEYS, *_TAG_KEYS, *_GLOB_KEYS}:
        return False
    return all(isinstance(item, str) for value in fields.values() for item in _as_list(value))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _texts(fields: dict[str, object], keys: tuple[str, ...]) -> list[str]:
    items = [item for key in keys for item in _as_list(fields.get(key))]
    # YAML's escapes can spell half a character, which nothing downstream could store.
    return [item.encode(errors="replace").decode() for item in items if isinstance(item, str)]


def _split(texts: list[str]) -> list[str]:
    """Splits texts at commas, except those within a glob's `{a,b}`."""
    pieces = (piece.strip(" \t\n\"'[]") for text in texts for piece in re.split(r",(?![^{]{0,200}\})", text))
    return [piece for piece in pieces if piece]
