"""Markdown, which needs no translating."""

from lorebank_core.markup.formats.translation import Translation


def translate(lines: list[str], out: Translation) -> None:
    out.lines += lines
    out.origins += range(len(lines))


def translate_line(text: str) -> str:
    return text
