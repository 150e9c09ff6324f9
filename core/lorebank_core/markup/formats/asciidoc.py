"""AsciiDoc, as Asciidoctor reads it. Includes and conditions stay text, and passed-through HTML is code."""

import re

from lorebank_core.markup.formats.translation import (
    MAX_DEPTH,
    Definitions,
    Row,
    Translation,
    code_span,
    escaped,
    link_to,
    translate_inline,
    with_label,
)

_HEADING = re.compile(r"(={1,6}|#{1,6}) +(\S.*)")
_UNDERLINES = "=-~^+"
_ATTRIBUTE = re.compile(r":(!?\w[\w-]{0,80}!?):(?: +|$)")
_BLOCK_STYLE = re.compile(r"\[(?:\[[^\[\]]*+\]|[\w#.%,\"][^\[\]]*+)?\]")
_BLOCK_TITLE = re.compile(r"\.([^\s.].*)")
_VERBATIM = re.compile(r"-{4,}|\.{4,}|\+{4,}|/{4,}|[,:]={3,}|```(?=[^`]*+$)")
_COMPOUND = re.compile(r"={4,}|\*{4,}|_{4,}|--")
_TABLE = re.compile(r"\|={3,}")
_ONLY_MARKUP = re.compile(r"\+|'{3}|<{3}|toc::\[\]|(?:ifn?def|ifeval|endif)::[^\[]*+\[\]")
_ITEM = re.compile(r"\s*+(\*{1,5}|-|\.{1,5}|\d{1,9}\.|<\d{1,3}>) +(?=\S)")
_TERM = re.compile(r"\s*+(\S.{0,200}?)(?::{2,4}|;;)(?: +|$)")
_CELL_START = re.compile(r"(?:(?<!\S)(?:[\d.]{1,7}[*+])?[<^>.]{0,3}[adehlms]?)?(?<!\\)\|")
_COLUMNS = re.compile(r"""cols=(?:"([^"]*)"|(\d+))""")
_SETTINGS = re.compile(
    r"!.*|.*!|toc.*|sect.*|icon.*|source-.*|.*dir|.*-caption|id(?:prefix|separator)|doctype|experimental"
    r"|numbered|stem|nofooter|linkattrs|hardbreaks.*"
)
_INLINE = re.compile(
    r"\\(?P<escaped>[*_`#+{<\[])"
    r"|(?P<ticks>``?)(?P<code>[^`]{1,500}+)(?P=ticks)"
    r"|(?<![\w+])(?P<pluses>\+{1,3})(?P<passed>[^+\s][^+]{0,500}+)(?<!\s)(?P=pluses)(?![\w+])"
    r"|(?<!\w)(?:(?P<macro>link|xref|include|image|mailto|footnote|kbd|btn|menu|pass)::?|(?=https?://))"
    r"(?P<target>[^\s\[\]]{0,500}+)\[(?P<label>[^\[\]]{0,500}+)\]"
    r"|(?<!\w)(?P<address>https?://[^\s\[\]<>]++)"
    r"|<<(?P<reference>[^\s<>,][^<>,]{0,200}+)(?:, *(?P<caption>[^<>]{0,500}+))?>>"
    r"|\[\[[\w:.-]{1,200}+\]\]|\[[.#][\w.#-]{1,80}+\](?=[#*_`])"
    r"|(?<![\w*#])(?P<mark>\*\*?|__?|##?)(?P<stressed>[^\s*_#](?:(?!(?P=mark)).){0,500}+)(?<!\s)(?P=mark)(?!\w)"
    r"|\{(?P<attribute>\w[\w-]{0,80}+)\}"
)
_MARKS = {"*": "**", "_": "*", "#": ""}


def translate(lines: list[str], out: Translation) -> None:
    _Reader([line.rstrip() for line in lines], out).read()


def translate_line(text: str) -> str:
    text = text.strip()
    if _is_markup(text) or any(each.fullmatch(text) for each in (_VERBATIM, _COMPOUND, _TABLE)):
        return ""
    if attribute := _ATTRIBUTE.match(text):
        rest = _inline(text[attribute.end() :], Definitions())
        return "" if _SETTINGS.fullmatch(attribute[1]) else with_label(attribute[1], rest)
    if title := _HEADING.match(text) or _BLOCK_TITLE.match(text):
        return _inline(title.groups()[-1], Definitions())
    if item := _ITEM.match(text):
        text = text[item.end() :]
    return _inline(_CELL_START.sub(" ", text) if "|" in text else text.removeprefix("//"), Definitions())


def _is_markup(line: str) -> bool:
    is_style = _BLOCK_STYLE.fullmatch(line) and ("=" in line or "," in line or " " not in line)
    return bool(is_style or _ONLY_MARKUP.fullmatch(line))


def _inline(text: str, attributes: Definitions) -> str:
    def replace(match: re.Match[str]) -> str:
        if code := match["code"]:
            return code_span(code[1:-1] if len(code) > 2 and code[0] == code[-1] == "+" else code)
        if match["target"] is not None:
            return _macro(match["macro"], match["target"], match["label"])
        if address := match["address"]:
            return escaped(address)
        if reference := match["reference"]:
            return _macro("xref", reference, match["caption"] or "")
        if match["mark"]:
            mark = _MARKS[match["mark"][0]]
            return f"{mark}{_inline(match['stressed'], attributes)}{mark}"
        if match["attribute"]:
            return escaped(attributes.use(match["attribute"]) or match[0])
        return escaped(match["escaped"] or match["passed"] or "")

    return translate_inline(text.removesuffix(" +"), _INLINE, replace)


def _macro(name: str | None, target: str, label: str) -> str:
    if name in ("footnote", "kbd", "btn", "menu", "pass"):
        return escaped(f" ({label})" if name == "footnote" else f"{target} {label}".strip())
    if name == "include":
        return f"include: {escaped(target) if '{' in target else link_to(target, escaped(target))}"
    words = escaped(label.removesuffix("^") or target)
    if name == "xref":
        page, has_anchor, _ = target.partition("#")
        # Without a file it is an anchor, and with a colon or a dollar it is one of Antora's ids.
        if not (page and (has_anchor or "." in page)) or ":" in page or "$" in page:
            return words
        target = page if "." in page.rpartition("/")[2] else f"{page}.adoc"
    if "{" in target:
        return words
    link = link_to(f"mailto:{target}" if name == "mailto" else target, words)
    return f"!{link}" if name == "image" else link


class _Reader:
    def __init__(self, lines: list[str], out: Translation) -> None:
        self._lines = lines
        self._out = out
        self._attributes = Definitions()
        self._open: list[tuple[str, int]] = []
        """The delimiter of each block that we are in, and the depth of what is inside it."""
        self._markers: list[str] = []
        """The item markers of the lists that the current line is in."""
        self._style = ""
        self._in_paragraph = False
        self._is_attached = False
        self._in_header = True

    def read(self) -> None:
        at = 0
        while at < len(self._lines):
            at = self._read_from(at)

    def _read_from(self, at: int) -> int:
        """Reads a line, or the block that it opens. Returns the next line."""
        line, out = self._lines[at], self._out
        if line.startswith("//") and not line.startswith("////"):
            return at + 1
        if not line or _is_markup(line):
            out.gap(at)
            self._in_paragraph = False
            self._is_attached = line == "+" or (self._is_attached and bool(line))
            self._style = line if line.startswith("[") else self._style
            return at + 1
        if not self._in_paragraph and (end := self._read_heading(at)):
            self._style = ""
            return end
        if not self._in_paragraph and (attribute := _ATTRIBUTE.match(line)):
            self._read_attribute(at, attribute[1].lower(), line[attribute.end() :])
            return at + 1
        if not self._in_paragraph and (title := _BLOCK_TITLE.match(line)):
            self._begin_block(at)
            out.text(at, f"**{self._inline(title[1])}**")
            return at + 1
        end = self._read_delimited(at) or self._read_text(at)
        self._style, self._is_attached = "", False
        return end

    def _read_heading(self, at: int) -> int | None:
        line, below = self._lines[at], "".join(self._lines[at + 1 : at + 2])
        if heading := _HEADING.match(line):
            level, title, end = len(heading[1]), heading[2].rstrip("=").rstrip() or heading[2], at + 1
        elif _underlines(below, line) and not (self._open or self._style.startswith("[source")):
            level, title, end = _UNDERLINES.index(below[0]) + 1, line, at + 2
        else:
            return None
        self._open.clear()
        self._markers.clear()
        self._in_header &= level == 1
        self._out.heading(at, end, level, self._inline(title))
        return end

    def _read_attribute(self, at: int, name: str, value: str) -> None:
        self._attributes.values[name] = value
        if value and not _SETTINGS.fullmatch(name):
            self._out.labelled(at, name, self._inline(value))
            if self._in_header:
                self._out.properties.setdefault(name.removeprefix("page-"), value)

    def _read_delimited(self, at: int) -> int | None:
        line, out = self._lines[at], self._out
        verbatim = _VERBATIM.fullmatch(line[:3] if line.startswith("```") else line)
        if verbatim or _TABLE.fullmatch(line):
            self._begin_block(at)
            closing = verbatim[0] if verbatim else line
            last = next((each for each in range(at + 1, len(self._lines)) if self._lines[each] == closing), 0)
            if not last:
                out.warning = out.warning or f"the block on line {at + 1} is never closed"
                last = self._next_heading(at) - 1
            inside = range(at + 1, last + (self._lines[last] != closing))
            if verbatim:
                out.code(at, last + 1, ((each, self._lines[each]) for each in inside))
            else:
                out.table(at, last + 1, self._rows(inside))
            self._in_paragraph = False
            return last + 1
        if not _COMPOUND.fullmatch(line):
            return None
        if self._open and self._open[-1][0] == line:
            out.leave(self._open.pop()[1] - 1)
            self._markers.clear()
            out.gap(at + 1)
        elif len(self._open) < MAX_DEPTH:
            self._begin_block(at)
            out.enter(">")
            self._open.append((line, len(out.margins)))
            self._markers.clear()
            if (label := self._style.strip("[]")).isupper():
                out.text(at, with_label(label, ""))
        self._in_paragraph = False
        return at + 1

    def _read_text(self, at: int) -> int:
        line, out = self._lines[at], self._out
        may_be_item = self._markers or not self._in_paragraph
        if may_be_item and (item := _ITEM.match(line) or _TERM.match(line)):
            is_term, rest = item.re is _TERM, self._inline(line[item.end() :])
            marker = "::" if is_term else re.sub(r"\d+", "1", item[1])
            if marker in self._markers:
                del self._markers[self._markers.index(marker) :]
            out.leave(self._depth() + len(self._markers))
            self._markers.append(marker)
            out.enter("1." if marker[0] in ".1<" else "-")
            out.text(at, f"**{self._inline(item[1])}:** {rest}" if is_term else rest)
        elif self._in_paragraph:
            out.text(at, self._inline(line))
        else:
            self._begin_block(at)
            if line[0].isspace() or self._style.startswith(("[source", "[listing", "[literal")):
                end = next((each for each in range(at, len(self._lines)) if not self._lines[each]), 0)
                end = end or len(self._lines)
                out.code(at, end, enumerate(self._lines[at:end], start=at))
                return end
            out.text(at, self._inline(line))
        self._in_paragraph = True
        return at + 1

    def _begin_block(self, at: int) -> None:
        """A block ends the lists before it, unless a line with a plus attaches it to an item."""
        if not self._is_attached:
            self._markers.clear()
            self._out.leave(self._depth())
        self._out.gap(at)

    def _depth(self) -> int:
        return self._open[-1][1] if self._open else 0

    def _next_heading(self, at: int) -> int:
        """Where a block that is never closed ends. After the first such, it is the end of the note."""
        is_first = self._out.warning == f"the block on line {at + 1} is never closed"
        below = range(at + 2, len(self._lines)) if is_first else ()
        headings = (each for each in below if not self._lines[each - 1] and _HEADING.match(self._lines[each]))
        return next(headings, len(self._lines))

    def _rows(self, inside: range) -> list[Row]:
        """A row's cells may each have their own lines, so it is their number that ends a row."""
        cells: list[tuple[int, list[str]]] = []
        for at in inside:
            if not self._lines[at].startswith("//"):
                before, *begun = _CELL_START.split(self._lines[at])
                if before and not cells:
                    cells.append((at, []))
                if before and not _is_markup(before):
                    cells[-1][1].append(before)
                cells += [(at, [text]) for text in begun]
        width = _column_count(self._style) or sum(at == cells[0][0] for at, _ in cells) or 1
        texts = [" ".join(map(self._inline, parts)) for _, parts in cells]
        return [(cells[first][0], texts[first : first + width]) for first in range(0, len(cells), width)]

    def _inline(self, text: str) -> str:
        return _inline(text, self._attributes)


def _underlines(below: str, title: str) -> bool:
    """The older way to write a title, with a line of about its length below it."""
    is_rule = len(below) > 1 and below[0] in _UNDERLINES and not below.strip(below[0])
    return is_rule and title[0].isalnum() and abs(len(below) - len(title)) <= 1


def _column_count(style: str) -> int:
    if not (match := _COLUMNS.search(style[:500])):
        return 0
    columns = re.split("[,;]", match[1] or match[2] or "")
    if len(columns) == 1 and columns[0].isdecimal():
        return int(columns[0])
    return sum(int(times[1]) if (times := re.match(r" *(\d+)\*", each)) else 1 for each in columns)
