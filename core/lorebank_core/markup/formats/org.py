"""Org, as Emacs and Logseq write it. `#+INCLUDE` stays text, no block is run, and exported HTML is code."""

import re
import textwrap

from lorebank_core.markup.formats.translation import (
    Row,
    Translation,
    code_span,
    escaped,
    link_to,
    translate_inline,
    with_label,
)

_HEADLINE = re.compile(r"(\*++) +(?:\[#\w\] +)?(.*)")
_RETIRING_STATE = re.compile(r"(?:SUPERSEDED|DEPRECATED|REJECTED|OBSOLETE)\b")
_TAGS = re.compile(r":(?:[\w@#%]++:)++")
_KEYWORD = re.compile(r"#\+(\w[\w-]{0,80}):\s*+(.*)")
_PROPERTY = re.compile(r":(\w[\w+-]{0,80}):(?:\s++(.*))?")
_BOUNDARY = re.compile(r"#\+(begin|end)_(\w+).*", re.IGNORECASE)
_ITEM = re.compile(r"([-+*]|\d{1,9}[.)]) +")
_TERM = re.compile(r"(.{1,200}?) ::(?: +|$)")
_RULE = re.compile(r"\|-[-+|]*+|-{5,}")
_VERBATIM = frozenset({"src", "example", "export", "comment", "query"})
_SETTINGS = re.compile(
    r"properties|end|logbook|id|custom_id|collapsed|heading|(?:created|updated)[-_]at|startup|options|results"
    r"|tblfm|property|(?:seq_|typ_)?todo|(?:attr|html|latex)_.*",
    re.IGNORECASE,
)
_INLINE = re.compile(
    r"\[\[(?P<target>[^\[\]]{1,2000}+)\](?:\[(?P<label>[^\[\]]{1,500}+)\])?\]"
    r"|(?<!\w)(?P<address>https?://[^\s\[\]<>]++)"
    r"|(?<![^\s({'\"-])(?P<mark>[=~*/_+])(?P<marked>\S(?:.{0,200}?\S)??)(?P=mark)(?![^\s.,;:!?'\")}\[-])"
    r"|`(?P<code>[^`]{1,500}+)`"
)
_MARKS = {"*": "**", "/": "*", "_": "*", "+": "~~"}
_FILE_LINK = re.compile(r"(?:file:|(?=\.{0,2}/))(.+?)(?:::.*)?")


def translate(lines: list[str], out: Translation) -> None:
    indents: list[int] = []
    """The indents of the list items that the current line is in."""
    at, in_preamble = 0, True
    while at < len(lines):
        line, text, end = lines[at].expandtabs(), lines[at].strip(), at + 1
        indent = len(line) - len(line.lstrip())
        was_in_list = bool(indents)
        while text and indents and indent <= indents[-1]:
            indents.pop()
        out.leave(len(indents))
        if headline := _HEADLINE.match(line):
            _read_headline(at, headline, out)
            in_preamble = False
        elif text.startswith("|"):
            end = _end_of_run(lines, at, "|")
            out.table(at, end, _rows(lines, at, end))
        elif text == ":" or text.startswith(": "):
            end = _end_of_run(lines, at, ": ")
            out.code(at, end, ((each, lines[each].strip()[2:]) for each in range(at, end)))
        elif (boundary := _BOUNDARY.fullmatch(text)) and _opens_code(boundary):
            end = _read_code(lines, at, boundary[2].lower(), out)
        elif field := _KEYWORD.fullmatch(text) or _PROPERTY.fullmatch(text):
            _read_field(at, field, out, of_note=in_preamble)
        elif item := _ITEM.match(text):
            indents.append(indent)
            out.enter("1." if item[1][0].isdigit() else "-")
            out.text(at, translate_line(text))
        elif not text or boundary or _RULE.fullmatch(text):
            out.gap(at)
        elif not text.startswith("# "):
            if (was_in_list and not indents) or (out.lines and out.lines[-1].startswith("- **")):
                out.gap(at)
            out.text(at, _inline(text))
        at = end


def translate_line(text: str) -> str:
    headline, text = _HEADLINE.match(text), text.strip()
    if headline:
        title, tags = _title_and_tags(headline[2])
        # As a link's address, the tags are keywords without being part of the title.
        return _inline(title) + (link_to(tags, "") if tags else "")
    if _BOUNDARY.fullmatch(text) or _RULE.fullmatch(text):
        return ""
    if field := _KEYWORD.fullmatch(text) or _PROPERTY.fullmatch(text):
        return "" if _SETTINGS.fullmatch(field[1]) else with_label(field[1], _inline(field[2] or ""))
    if item := _ITEM.match(text):
        text = text[item.end() :]
        if term := _TERM.match(text):
            return f"**{_inline(term[1])}:** {_inline(text[term.end() :])}"
    return _inline(text)


def _inline(text: str) -> str:
    return translate_inline(text, _INLINE, _replacement)


def _replacement(match: re.Match[str]) -> str:
    if target := match["target"]:
        words = _inline(match["label"]) if match["label"] else escaped(target.removeprefix("file:"))
        if file := _FILE_LINK.fullmatch(target):
            return link_to(file[1], words)
        return link_to(target, words) if target.startswith(("http://", "https://", "mailto:")) else words
    if match["address"]:
        return escaped(match["address"])
    if mark := _MARKS.get(match["mark"]):
        return f"{mark}{_inline(match['marked'])}{mark}"
    return code_span(match["marked"] or match["code"])


def _read_headline(at: int, headline: re.Match[str], out: Translation) -> None:
    title, tags = _title_and_tags(headline[2])
    out.heading(at, at, len(headline[1]), _inline(title))
    if state := _RETIRING_STATE.match(title):
        out.labelled(at, "status", state[0].lower())
    if tags:
        out.labelled(at, "tags", escaped(tags))
    out.gap(at + 1)


def _title_and_tags(text: str) -> tuple[str, str]:
    *words, last = text.split() or [""]
    return (" ".join(words), _listed(last)) if words and _TAGS.fullmatch(last) else (text, "")


def _listed(tags: str) -> str:
    return ", ".join(tags.replace(":", " ").split())


def _read_field(at: int, field: re.Match[str], out: Translation, *, of_note: bool) -> None:
    key, value = field[1].lower(), field[2]
    if not value or _SETTINGS.fullmatch(key):
        return
    if key == "filetags":
        key, value = "tags", _listed(value)
    out.labelled(at, key, _inline(value))
    if of_note:
        out.properties.setdefault(key, value)


def _opens_code(boundary: re.Match[str]) -> bool:
    return boundary[1].lower() == "begin" and boundary[2].lower() in _VERBATIM


def _read_code(lines: list[str], start: int, name: str, out: Translation) -> int:
    """Returns the line after the block. As in Emacs, no block reaches past a headline."""
    last = start + 1
    while last < len(lines) and not _HEADLINE.match(lines[last]):
        if lines[last].strip().lower() == f"#+end_{name}":
            end = last + 1
            break
        last += 1
    else:
        end = last
        out.warning = out.warning or f"the block on line {start + 1} is never closed"
    code = textwrap.dedent("\n".join(lines[start + 1 : last])).split("\n")
    out.code(start, end, zip(range(start + 1, last), code, strict=False))
    return end


def _end_of_run(lines: list[str], start: int, prefix: str) -> int:
    others = (at for at in range(start + 1, len(lines)) if not f"{lines[at].strip()} ".startswith(prefix))
    return next(others, len(lines))


def _rows(lines: list[str], start: int, end: int) -> list[Row]:
    rows = ((at, lines[at].strip()) for at in range(start, end))
    return [
        (at, [_inline(cell.strip()) for cell in row[1:].removesuffix("|").split("|")])
        for at, row in rows
        if not _RULE.fullmatch(row)
    ]
