"""reStructuredText, with Sphinx's directives and roles. Docutils finds the blocks; no directive is run."""

import re
import time
from collections.abc import Iterator
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, states, tableparser
from docutils.statemachine import StringList

from lorebank_core.markup.formats.translation import (
    Definitions,
    Row,
    Translation,
    code_span,
    escaped,
    link_to,
    translate_inline,
    with_label,
)

_MOST_SECONDS = 5.0
"""The most CPU time spent parsing one note. The rest of the note is then read as plain text."""
# The parser's time grows with the square of each of these.
_PIECE_LINES = 1000
_MAX_PIECE_LINES = 10_000
_MAX_LINE_CHARACTERS = 10_000
_MAX_TABLE_CHARACTERS = 50_000

_VERBATIM = frozenset(
    {"code", "code-block", "sourcecode", "parsed-literal", "raw", "math", "csv-table", "toctree"}
    | {"doctest", "testcode", "testoutput", "testsetup", "ipython", "graphviz", "mermaid", "uml"}
)
_PROSE_ROLES = frozenset({"ref", "term", "abbr", "dfn", "emphasis", "strong", "guilabel", "menuselection"})
_NUMBERING_ROLES = frozenset({"pep", "rfc", "issue", "pr", "cve", "ghsa"})
_DIRECTIVE = re.compile(r"(?:\|[^|]{1,200}\| +)?(\w[\w:.+-]{0,80}?) ?::(?: +|$)")
_TARGET = re.compile(r"\s*+\.\. +_`?([^`:]{1,200})`?:(?: +(\S+))?\s*+$")
_EXPLICIT = re.compile(r"\s*+\.\.(?: +|$)")
_FIELD = re.compile(r"\s*+:([^:`]{1,80}):(?: +|$)")
_ADORNMENT = re.compile(r"\s*+([!-/:-@\[-`{-~])\1++\s*+")
_BULLET = re.compile(r"\s*+(?:[-*+•]|#\.) +")
_LABELLED = re.compile(r"(?s)(.*?)\s*<([^<>]+)>")
_INLINE = re.compile(
    r"\\(?P<escaped>.)"
    r"|``(?P<literal>[^`\s](?:[^`]|`(?!`)){0,500}+)``"
    r"|(?<![\w`])(?::(?P<role>[\w.+-]{1,40}+(?::[\w.+-]{1,40}+){0,2}):)?"
    r"`(?P<text>[^`\s][^`]{0,500}+)`(?P<reference>__?)?"
    r"|(?<![\w*])(?P<stars>\*\*?)(?P<stressed>[^*\s][^*]{0,500}+)(?<!\s)(?P=stars)(?![\w*])"
    r"|(?<![\w.-])(?P<name>[^\W_]++(?:[.-][^\W_]++)*+)_(?!\w)"
)


def translate(lines: list[str], out: Translation) -> None:
    lines = [line.expandtabs().rstrip() for line in lines]
    writer = _Writer(lines, out)
    deadline = time.thread_time() + _MOST_SECONDS
    for start, end in _pieces(lines):
        try:
            writer.write_piece(_parse(lines[start:end], deadline), start)
        except (_TooHardError, RecursionError):
            out.leave()
            out.warning = out.warning or (
                f"too long or too intricate to parse from line {start + 1}; read as plain text there"
            )
        writer.catch_up(end)


def translate_line(text: str) -> str:
    if _ADORNMENT.fullmatch(text):
        return ""
    if target := _TARGET.match(text):
        return escaped(f"{target[1]} {target[2] or ''}")
    if explicit := _EXPLICIT.match(text):
        text = text[explicit.end() :]
        if directive := _DIRECTIVE.match(text):
            rest = _inline(text[directive.end() :], Definitions())
            return "" if directive[1] in ("code", "code-block") else with_label(directive[1], rest)
    if start := _FIELD.match(text) or _BULLET.match(text):
        rest = _inline(text[start.end() :], Definitions())
        return with_label(start[1], rest) if start.groups() else rest
    return _inline(text.removesuffix(":") if text.endswith("::") else text, Definitions())


def _inline(text: str, targets: Definitions) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["escaped"]:
            return escaped(match["escaped"].strip())
        if match["literal"]:
            return code_span(match["literal"])
        if match["stars"]:
            return f"{match['stars']}{_inline(match['stressed'], targets)}{match['stars']}"
        if match["name"]:
            address = targets.use(match["name"].lower())
            return link_to(address, escaped(match["name"])) if address else escaped(match[0])
        return _interpreted(match["text"], match["role"], bool(match["reference"]), targets)

    return translate_inline(text, _INLINE, replace)


def _interpreted(text: str, role: str | None, is_reference: bool, targets: Definitions) -> str:
    """Text in single backticks: a link, or a role of Sphinx's or of anybody's."""
    labelled = _LABELLED.fullmatch(text)
    label, target = (labelled[1] or labelled[2], labelled[2]) if labelled else (text, text)
    if is_reference:
        is_address = labelled and not target.endswith("_")
        address = target if is_address else targets.use(" ".join(target.removesuffix("_").lower().split()))
        return link_to(address, escaped(label)) if address else escaped(label)
    if role == "doc":
        # A path from the root is relative to Sphinx's configuration, wherever that is.
        is_relative = not target.startswith("/") and ":" not in target
        return link_to(f"{target}.rst", escaped(label)) if is_relative else escaped(label)
    if role in _NUMBERING_ROLES:
        return escaped(f"{role.upper()} {label}")
    if role in _PROSE_ROLES or (role and labelled and " " in label):
        return escaped(label)
    return code_span(label.lstrip("~!") or label) if role else code_span(text)


def _pieces(lines: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for at, line in enumerate(lines):
        if at - start >= _PIECE_LINES and line[:1].strip() and not lines[at - 1]:
            yield start, at
            start = at
    yield start, len(lines)


class _TooHardError(Exception):
    """Parsing would take too long."""


class _Document(nodes.document):
    deadline = 0.0

    def note_source(self, source: str, offset: int) -> None:
        """The parser calls this whenever it moves to another line."""
        if time.thread_time() > self.deadline:
            raise _TooHardError
        super().note_source(source, offset)


class _Block(nodes.Element):
    """What `_Structure` found, with the attributes `kind`, `start` and `end`."""


class _Structure(states.RSTState):
    """Makes a state of the parser note where things are, and leave out all that would act on them."""

    nested_sm_cache: list[Any] = []  # noqa: RUF012 (The parser's own cache holds machines with its own states.)
    state_machine: Any
    parent: nodes.Element

    def __init__(self, state_machine: Any, debug: bool = False) -> None:
        super().__init__(state_machine, debug)
        self.nested_sm_kwargs = {"state_classes": _STATES, "initial_state": "Body"}

    def inline_text(self, text: str, lineno: int) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        return [nodes.Text(text)], []

    def section(self, title: str, source: str, style: Any, lineno: int, messages: Any) -> None:
        """Sections are not nested, since the parser would drop a title that skips a level."""
        start = lineno - len(style)
        self.parent += _Block(title, kind="title", style=style, start=start, end=lineno + 1)

    def explicit_markup(self, match: re.Match[str], context: Any, next_state: str) -> tuple[Any, str, Any]:
        if isinstance(self, states.SpecializedBody):
            self.invalid_input()  # It ends the list that this state reads.
        block, _, start, _ = self.state_machine.get_first_known_indented(match.end(), strip_top=False)
        block.disconnect()
        while len(block) > 1 and not block[-1]:
            block.trim_end()
        node = _Block(kind="verbatim", start=start, end=start + len(block), lines=list(block), name="")
        if directive := _DIRECTIVE.match(block[0]):
            node["name"], block[0] = directive[1].lower(), block[0][directive.end() :]
        if block[0].startswith("_") and not directive:
            node["kind"] = "target"
        elif node["name"] not in _VERBATIM and (directive or block[0].startswith("[")):
            node["kind"] = "directive"
            self.nested_parse(block, start, node)
        self.parent += node
        return [], next_state, []

    def table(self, isolate_function: Any, parser_class: Any) -> tuple[list[nodes.Node], bool]:
        start = self.state_machine.abs_line_offset()
        block, _, ends_in_blank = isolate_function()
        if not block or sum(map(len, block)) > _MAX_TABLE_CHARACTERS:
            return [], ends_in_blank
        try:
            _, head, body = parser_class().parse(block)
        except (tableparser.TableMarkupError, AssertionError):  # It asserts that no cells overlap.
            return [], ends_in_blank
        rows = [
            (
                start + min(cell[2] for cell in row if cell),
                [" ".join(cell[3]) if cell else "" for cell in row],
            )
            for row in (*head, *body)
            if any(row)
        ]
        return [_Block(kind="table", start=start, end=start + len(block), rows=rows)], ends_in_blank


_STATES = [type(state.__name__, (_Structure, state), {}) for state in states.state_classes]
_SETTINGS = frontend.get_default_settings(Parser)
_SETTINGS.report_level = _SETTINGS.halt_level = utils.Reporter.SEVERE_LEVEL + 1
_SETTINGS.file_insertion_enabled = _SETTINGS.raw_enabled = False


class _NoInliner(states.Inliner):
    def init_customizations(self, settings: Any) -> None:
        """Spares the compiling of patterns that `_Structure` never uses."""


def _parse(lines: list[str], deadline: float) -> nodes.document:
    if len(lines) > _MAX_PIECE_LINES:
        raise _TooHardError
    document = _Document(_SETTINGS, utils.new_reporter("note", _SETTINGS), source="note")
    document.deadline = deadline
    document.note_source("note", 0)
    if max(map(len, lines), default=0) > _MAX_LINE_CHARACTERS:
        raise _TooHardError
    machine = states.RSTStateMachine(_STATES, "Body")
    machine.run(StringList(lines, "note"), document, inliner=_NoInliner())
    return document


class _Writer:
    """Writes the parser's nodes. The lines that it made nothing of are written as text, so none is lost."""

    def __init__(self, lines: list[str], out: Translation) -> None:
        self._lines = lines
        self._out = out
        targets = filter(None, map(_TARGET.match, lines))
        self._targets = Definitions({each[1].lower(): each[2] for each in targets if each[2]})
        self._styles: list[object] = []
        self._offset = 0
        self._next = 0
        """The first line that is not yet written."""
        self._label = ""
        """A field's or a directive's name, which goes before the paragraph on its line."""

    def write_piece(self, document: nodes.document, offset: int) -> None:
        self._offset = offset
        self._write_children(document)

    def catch_up(self, end: int) -> None:
        for at in range(self._next, min(end, len(self._lines))):
            if text := translate_line(self._lines[at]):
                self._out.text(at, text)
            else:
                self._out.gap(at)
        self._next = max(self._next, end)

    def _write_children(self, parent: nodes.Element) -> None:
        for node in parent.children:
            if isinstance(node, _Block):
                self._write_block(node)
            elif isinstance(node, nodes.Element) and not isinstance(node, nodes.system_message):
                self._write(node, self._offset + (node.line or 1) - 1)

    def _write(self, node: nodes.Element, at: int) -> None:
        if isinstance(node, nodes.paragraph | nodes.term):
            self._write_paragraph(at, node.astext())
        elif isinstance(node, nodes.literal_block | nodes.doctest_block):
            code = node.astext().split("\n")
            self.catch_up(at)
            self._out.code(at, at + len(code), enumerate(code, start=at))
            self._next = at + len(code)
        elif isinstance(node, nodes.field):
            name = node[0].astext()
            if len(self._styles) < 2 and not self._out.margins:
                self._out.properties.setdefault(name.lower(), node[1].astext())
            self._write_inside(node, at, "-", name)
        elif isinstance(node, nodes.list_item):
            self._write_inside(node, at, "1." if isinstance(node.parent, nodes.enumerated_list) else "-")
        elif isinstance(node, nodes.definition_list_item):
            self._write_inside(node, at, "-")
        else:
            if isinstance(node, nodes.definition):
                self._out.gap(at)
            self._write_children(node)

    def _write_paragraph(self, at: int, text: str) -> None:
        self.catch_up(at)
        for number, line in enumerate(_inline(text, self._targets).split("\n"), start=at):
            self._out.text(number, with_label(self._label, line) if self._label else line)
            self._label = ""
        self._next = at + text.count("\n") + 1

    def _write_inside(self, node: nodes.Element, at: int, marker: str, label: str = "") -> None:
        self.catch_up(at)
        depth = len(self._out.margins)
        self._out.enter(marker)
        first = next(node.findall(lambda each: isinstance(each, nodes.paragraph | nodes.term)), None)
        if first and self._offset + (first.line or 0) - 1 == at:
            self._label = label
        elif label:
            self._out.text(at, with_label(label, ""))
        self._next = max(self._next, at + 1)
        self._write_children(node)
        self._out.leave(depth)

    def _write_block(self, node: _Block) -> None:
        start, end = self._offset + node["start"], self._offset + node["end"]
        self.catch_up(start)
        if node["kind"] == "title":
            if node["style"] not in self._styles:
                self._styles.append(node["style"])
            level = self._styles.index(node["style"]) + 1
            self._out.heading(start, end, level, _inline(node.rawsource, self._targets))
        elif node["kind"] == "table":
            self._write_table(start, end, node["rows"])
        elif node["kind"] == "verbatim":
            skipped = 1 if node["name"] in ("code", "code-block", "sourcecode") else 0
            code = list(enumerate(node["lines"], start=start))[skipped:]
            self._out.code(start, end, code[1:] if code and not code[0][1] else code)
        elif node["name"] == "list-table" and (rows := _listed_rows(node)):
            self._write_table(start, end, rows)
        elif node["kind"] == "directive":
            self._out.gap(start)
            self._write_inside(node, start, ">", node["name"])
            self.catch_up(end)
            self._out.gap(end)
        self._next = max(self._next, end)

    def _write_table(self, start: int, end: int, rows: list[Row]) -> None:
        translated = [
            (self._offset + at, [_inline(cell, self._targets) for cell in cells]) for at, cells in rows
        ]
        self._out.table(start, end, translated)


def _listed_rows(table: _Block) -> list[Row]:
    """The rows of a `list-table`, which is a list of lists. None at all if it is anything else."""
    items = table.children[-1].children if table.children else ()
    lists = [item.children[0] for item in items if len(item.children) == 1]
    if len(lists) < len(items) or not all(isinstance(each, nodes.bullet_list) for each in lists):
        return []
    return [((each.line or 1) - 1, [cell.astext() for cell in each.children]) for each in lists]
