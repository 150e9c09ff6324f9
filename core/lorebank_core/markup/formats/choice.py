"""Which format a note is in."""

from importlib import import_module
from typing import cast

from lorebank_core.markup.formats import markdown
from lorebank_core.markup.formats.protocol import Format

SUFFIXES = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".mdc"), "markdown"),
    ".rst": "rst",
    **dict.fromkeys((".adoc", ".asciidoc"), "asciidoc"),
    ".org": "org",
}
"""Each with the name of its format's module."""


def format_of(path: str, lines: list[str]) -> Format:
    """A format is imported when its first note is met, so nobody waits for a parser that they do not need."""
    name = SUFFIXES.get(f".{path.rpartition('.')[2].lower()}")
    return cast(Format, import_module(f"{__package__}.{name}")) if name else markdown
