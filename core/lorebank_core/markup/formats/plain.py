"""Plain text, with the titles and lists that people type in it."""

import re

from lorebank_core.markup.formats.translation import Translation, code_span, escaped, translate_inline

_RULE = re.compile(r"([-=~*^#_+])\1{2,}+")
_ITEM = re.compile(r"(?:[-*+•]|(\d{1,3})[.)]) +")
_QUOTED = re.compile(r"`([^`]{1,500}+)`")
_LONGEST_TITLE = 80
_LONGEST_IN_CAPITALS = 50
_CODE_INDENT = 4


def translate(lines: list[str], out: Translation) -> None:
    texts = [*(line.strip() for line in lines), ""]
    styles: list[str] = []
    at = 0
    while at < len(lines):
        text, end = texts[at], at + 1
        indent = len(lines[at].expandtabs().rstrip()) - len(text.expandtabs())
        starts_block = not translate_line(texts[at - 1])
        if starts_block and (style := _title_style(text, texts[end], indent)):
            styles += [] if style in styles else [style]
            end += bool(texts[end])
            out.heading(at, end, styles.index(style) + 1, translate_line(text))
        elif not translate_line(text):
            out.gap(at)
        elif item := _ITEM.match(text):
            out.leave()
            out.enter(f"{item[1]}." if item[1] else "-")
            out.text(at, translate_line(text[item.end() :]))
        elif starts_block and indent >= _CODE_INDENT and not out.margins:
            end = texts.index("", at)
            out.code(at, end, enumerate(lines[at:end], start=at))
        else:
            if starts_block and not indent:
                out.leave()
            out.text(at, translate_line(text))
        at = end


def translate_line(text: str) -> str:
    text = text.strip()
    return "" if _RULE.fullmatch(text) else translate_inline(text, _QUOTED, lambda match: code_span(match[1]))


def _title_style(text: str, below: str, indent: int) -> str | None:
    """A title is underlined, or stands alone in capitals."""
    if not text or len(text) > _LONGEST_TITLE or _RULE.fullmatch(text):
        return None
    if _RULE.fullmatch(below):
        return below[0]
    is_words = text == escaped(text) and not any(mark in text for mark in ".,=_!")
    is_short = 2 < len(text) <= _LONGEST_IN_CAPITALS and text[0].isalpha()
    return "capitals" if text.isupper() and is_words and is_short and not (below or indent) else None
