"""Parsing front matter: the YAML block at the top of a file."""

import re
import textwrap
from dataclasses import dataclass, field, replace
from itertools import pairwise

import yaml

from lorebank_core.values.patterns import NOTE_LIMIT, PatternLimit

MAX_FRONT_MATTER_CHARACTERS = 64 * 1024

_KEY_LINE = re.compile(r"""["']?([\w.-]++(?: [\w.-]++)?)["']?:(?:\s++(.*))?$""")
_UNCLOSED = "the front matter is not closed with ---; read as text"
# What tools write or accept, though it is not YAML: bare globs, free text as a description, and templates.
_LOOSE_VALUE = re.compile(
    r"^((?:globs|applyTo|applies_to|paths|description|argument-hint): ++(?![|>][+-]?$)"
    r"|\s*+- (?=\*\*?[./]))\S.*"
)
_PLACEHOLDER = re.compile(r"\{\{[^{}]{0,200}\}\}|<%.{0,200}?%>")
_COMMENT = re.compile(r"(?:^|\s)# ")
# Tags are keywords of each of the file's passages.
_TAG_LIMIT = PatternLimit(256, 4_000)
_TITLE_KEYS = ("title",)
_TAG_KEYS = ("tags", "tag", "keywords")
# Copilot, Cursor, Claude Code and our records each have a name for the files that a rule covers.
_GLOB_KEYS = ("applyto", "globs", "paths", "applies_to")


@dataclass(frozen=True)
class FrontMatter:
    line_count: int = 0
    title: str = ""
    tags: tuple[str, ...] = ()
    apply_to: tuple[str, ...] = ()
    has_other_content: bool = False
    """Whether the front matter holds more than the fields above, which should be searchable as text."""
    warning: str | None = None
    fields: dict[str, object] = field(default_factory=dict, compare=False)

    def texts(self, key: str) -> list[str]:
        """The value of a field that holds one text, or a list of them."""
        return _texts(self.fields, (key,))

    def items(self, key: str) -> list[str]:
        """Like `texts`, but commas separate items too."""
        return _split(self.texts(key))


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
    warnings = []
    loaded = _mapping_in(block)
    if loaded is None:
        if any(line.startswith("#") for line in block) and "" in block:
            # The closing line that we found is a rule further down, beyond headings and paragraphs.
            return FrontMatter(warning=_UNCLOSED)
        loaded = _read_key_by_key(block)
        if _mapping_in([_LOOSE_VALUE.sub(r"\1x", _PLACEHOLDER.sub("x", line)) for line in block]) is None:
            warnings.append("the front matter is not valid YAML; read line by line")
    fields = {str(key).lower(): value for key, value in loaded.items()}
    all_tags = dict.fromkeys(tag.lstrip("#") for tag in _split(_texts(fields, _TAG_KEYS)))
    tags, has_all_tags = _TAG_LIMIT.apply(all_tags)
    if not has_all_tags:
        warnings.append(f"it has too many tags; those after the first {len(tags):,} are read as text")
    globs, has_all_globs = NOTE_LIMIT.apply(_split(_texts(fields, _GLOB_KEYS)), with_choices=True)
    if not has_all_globs:
        warnings.append(NOTE_LIMIT.warning(globs))
    return FrontMatter(
        line_count=end + 1,
        title=" ".join(" ".join(_texts(fields, _TITLE_KEYS)).split()),
        tags=tuple(tags),
        apply_to=tuple(globs),
        has_other_content=bool(
            warnings or not _has_only_known_fields(fields) or any(map(_COMMENT.search, block))
        ),
        warning="; ".join(warnings) or None,
        fields=fields,
    )


def with_properties(front_matter: FrontMatter, properties: dict[str, str]) -> FrontMatter:
    """Adds what a note says of itself in its own markup. Those lines stay part of its text."""
    if not properties:
        return front_matter
    fields: dict[str, object] = {**properties, **front_matter.fields}
    tags, _ = _TAG_LIMIT.apply(dict.fromkeys(tag.lstrip("#") for tag in _split(_texts(fields, _TAG_KEYS))))
    globs, _ = NOTE_LIMIT.apply(_split(_texts(fields, _GLOB_KEYS)), with_choices=True)
    title = " ".join(" ".join(_texts(fields, _TITLE_KEYS)).split())
    return replace(front_matter, title=title, tags=tuple(tags), apply_to=tuple(globs), fields=fields)


def _mapping_in(lines: list[str]) -> dict[str, object] | None:
    try:
        # The base loader keeps every value as written: `1.10` and `no` stay text.
        loaded = yaml.load("\n".join(lines), Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return loaded if isinstance(loaded, dict) else None


def _read_key_by_key(lines: list[str], *, is_nested: bool = False) -> dict[str, object]:
    """Reads what is not valid YAML, so that one bad value does not cost the others their lists and keys."""
    keys = [(at, match) for at, line in enumerate(lines) if (match := _KEY_LINE.match(line))]
    ends = [at for at, _ in keys[1:]] + [len(lines)]
    fields: dict[str, object] = {}
    for (at, match), end in zip(keys, ends, strict=False):
        key, value, below = match[1], (match[2] or "").strip(), lines[at + 1 : end]
        if (below or value.startswith(("'", '"', "{"))) and (loaded := _mapping_in(lines[at:end])):
            fields |= loaded
        elif value or is_nested:
            fields[key] = " ".join([value, *(line.strip() for line in below if line.startswith(" "))]).strip()
        else:
            inner = textwrap.dedent("\n".join(below)).split("\n")
            items = [line[2:].strip() for line in inner if line.startswith("- ")]
            fields[key] = items or _read_key_by_key(inner, is_nested=True) or ""
    return fields


def _has_only_known_fields(fields: dict[str, object]) -> bool:
    """Whether the fields hold nothing but a title, tags and globs, all as plain text."""
    if not fields.keys() <= {*_TITLE_KEYS, *_TAG_KEYS, *_GLOB_KEYS}:
        return False
    return all(isinstance(item, str) for value in fields.values() for item in _as_list(value))


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _texts(fields: dict[str, object], keys: tuple[str, ...]) -> list[str]:
    # Each text once: with aliases, a few bytes repeat a long one.
    items = dict.fromkeys(item for key in keys for item in _as_list(fields.get(key)) if isinstance(item, str))
    # YAML's escapes can spell half a character, which nothing downstream could store.
    return [item.encode(errors="replace").decode() for item in items]


def _split(texts: list[str]) -> list[str]:
    """Splits texts at line ends and commas, except those within a glob's `{a,b}`."""
    pieces = (
        piece.strip(" \t\n\"'[]") for text in texts for piece in re.split(r"\n|,(?![^{]{0,200}\})", text)
    )
    return [piece for piece in pieces if piece]
