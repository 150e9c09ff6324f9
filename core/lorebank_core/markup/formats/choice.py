"""Which format a note is in."""

import re
from importlib import import_module
from typing import cast

from lorebank_core.markup.formats import logseq, markdown
from lorebank_core.markup.formats.protocol import Format
from lorebank_core.values.note_names import format_named

MAX_TRANSLATED_CHARACTERS = 2_000_000
"""Lower than the limit for markdown, since hostile text takes several times as long to translate."""

# Whole manuals are written in reStructuredText under the name .txt, and many a README is markdown.
_SIGNS = {
    "rst": re.compile(r"^\.\. (?:[\w:-]{1,40}::|_[^:\n]{1,80}:)", re.MULTILINE),
    "org": re.compile(r"\A\s*+(?:#\+title:|.{0,40}-\*- *(?:mode: *)?org\b)", re.IGNORECASE),
    "asciidoc": re.compile(r"\A\s*+= \w.*+(?<!=)$", re.MULTILINE),
    "markdown": re.compile(r"\A\s*+# \w.*+\n(?!#)|^```|\n\n#{2,4} \w", re.MULTILINE),
}


def is_too_long(lines: list[str]) -> bool:
    return sum(map(len, lines)) > MAX_TRANSLATED_CHARACTERS


def format_of(path: str, lines: list[str]) -> Format:
    """A format is imported when its first note is met, so nobody waits for a parser that they do not need."""
    name = format_named(path.replace("\\", "/").rpartition("/")[2])
    if name == "plain":
        text = "\n".join(lines)
        name = next((each for each, sign in _SIGNS.items() if sign.search(text)), name)
    if name == "markdown" and logseq.is_outline(lines) and not is_too_long(lines):
        return logseq
    return cast(Format, import_module(f"{__package__}.{name}")) if name else markdown
