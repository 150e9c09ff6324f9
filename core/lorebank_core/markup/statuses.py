"""The statuses that a note states, above all those of superseded, deprecated or rejected decisions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from lorebank_core.markup.blocks import Block
from lorebank_core.markup.cleaning import clean_inline
from lorebank_core.markup.headings import headings_in
from lorebank_core.markup.parsing import Parsed, parse
from lorebank_core.text import one_line
from lorebank_core.values.note_names import SUFFIXES
from lorebank_core.values.search import Heading

_WORDS = "supersed|superced|deprecated|rejected|obsolete|已废弃|已弃用|已取代|已否决|廃止"
_ANY_WORD = re.compile(_WORDS)
_LABEL = "status|state|状态|ステータス|статус"
_STATUS_LINE = re.compile(rf"[-*_>|\s]{{0,12}}(?:{_LABEL})[*_\s]{{0,4}}[:：|](.{{1,400}})", re.IGNORECASE)
# A first look at any format, which spares most notes their translation.
_ANY_STATUS = re.compile(
    rf"^.{{0,20}}?(?:{_LABEL})(?:[^\w\n]*+$|[\W_]{{0,4}}(?:[:：|]|  ))"
    rf"|\|\W*(?:{_LABEL})\W*\||super[sc]eded[-_ ]by|(?:[(\[]\W{{0,4}}|^\*++ )(?:{_WORDS})"
)
_CUE = re.compile(f"{_LABEL}|{_WORDS}")
_STATUS_HEADING = re.compile(rf"\W*(?:{_LABEL})\W*", re.IGNORECASE)
_SUCCESSOR_LINE = re.compile(r"[-*_>\s]{0,12}super[sc]eded[-_ ]by\b[*_\s]{0,4}:?(.{1,400})", re.IGNORECASE)
_IN_HEADING = re.compile(
    r"[(\[]\W{0,4}((?:super[sc]eded|deprecated|rejected)\b[^)\]]{0,200})[)\]]", re.IGNORECASE
)
_RETIRED = re.compile(
    r"\W{0,8}(?:(?:accepted|approved)\W{1,6}(?:(?:then|now|but|later) )?)?(?:part(?:ial)?ly )?"
    r"(?:(?:super[sc]eded|deprecated|rejected|obsolete)\b(?! (?:when|if|for|means|unless)\b)"
    r"|已废弃|已弃用|已取代|已否决|廃止)",
    re.IGNORECASE,
)
# As a template lists them.
_CHOICES = re.compile(
    r"[{}]|[|/,] ?(?:or )?(?:proposed|accepted|approved|draft|pending|deprecated|rejected)\b", re.I
)
_NOTHING = re.compile(r"\W*+(?:n/?a|none|null|nothing|tbd|todo|adr-?[nx]+)?\W*+", re.IGNORECASE)
_PARTLY = re.compile(r"\bpart(?:ial)?ly\b|\bin part\b", re.IGNORECASE)
_ABOUT_A_NOTE = re.compile(r"\W*(?:date|authors?|deciders?|owners?|updated)\b", re.IGNORECASE)
_HEAD_LINES = 20
_TABLE_RULE = re.compile(r"[|: ]*+-{3}")
_LINKED_NOTE = re.compile(rf"(?<![\w.-])(?<!//)([\w.-]{{1,200}}(?:{'|'.join(map(re.escape, SUFFIXES))}))\b")
_ID = re.compile(r"\b(?:by|see)\W{1,6}([A-Za-z]{1,12}[-_ ]?#?\d{1,6})\b", re.IGNORECASE)


@dataclass(frozen=True)
class Status:
    """A status that is stated on `line` of a note, and applies from `start_line` to `end_line`."""

    line: int
    start_line: int
    end_line: int
    text: str
    successor: str
    """A note's name or an id, if one is given."""

    @property
    def is_partial(self) -> bool:
        return _PARTLY.search(self.text) is not None


def stated_status(parsed: Parsed) -> str:
    """A note's own status: the first, unless that is far down or one of many. Empty if it has none."""
    if not _may_have_status(parsed.lines):
        return ""
    skipped, blocks = parsed.front_matter.line_count, parsed.markdown_blocks.blocks
    lines = parsed.lines[:skipped] + parsed.translation.lines[skipped:]
    for number, value, owner in _statuses(lines, headings_in(lines, blocks), _fenced(blocks)):
        is_own = number <= skipped + _HEAD_LINES or owner is None or len(owner.path) == 1
        if is_own and (plain := clean_inline(value).strip(" |\"'*_")):
            return one_line(plain, 120)
    return ""


def lists_choices(status: str) -> bool:
    """Whether a status is a template's."""
    return _CHOICES.search(status) is not None


def retired_parts(lines: Sequence[str], path: str = "") -> list[Status]:
    """Returns the statuses that retire parts of a note. Raises UnreadableFileError if it is past a limit."""
    if not (_ANY_WORD.search("\n".join(lines).lower()) and _may_have_status(lines)):
        return []
    parsed = parse(lines, path)
    skipped = parsed.front_matter.line_count
    translated = parsed.lines[:skipped] + parsed.translation.lines[skipped:]
    if not any(_may_retire(line.lower()) for line in translated):
        return []
    return [
        _as_written(each, parsed) for each in _retired_in(translated, skipped, parsed.markdown_blocks.blocks)
    ]


def _as_written(status: Status, parsed: Parsed) -> Status:
    """Converts a status's line numbers from the translation's to the note's own."""
    start, end = parsed.span(status.start_line - 1, status.end_line)
    line = parsed.span(status.line - 1, status.line)[0] + 1
    return replace(status, line=line, start_line=start + 1, end_line=end)


def _retired_in(lines: list[str], skipped: int, blocks: list[Block]) -> list[Status]:
    found = list(_statuses(lines, headings_in(lines, blocks), _fenced(blocks)))
    parts = []
    spread: dict[Heading | None, list[int]] = defaultdict(list)
    for number, _, heading in found:
        spread[heading] += [number] if number > skipped else []
    for number, value, heading in found:
        if _RETIRED.match(plain := clean_inline(value).strip(" |\"'*_")) and not _CHOICES.search(plain):
            span = (heading.start_line, heading.end_line) if heading and number > skipped else (1, len(lines))
            # Several statuses under one heading are those of the entries of a list.
            if number > skipped and spread[heading][-1] - spread[heading][0] > 3:
                span = (number, number)
            successor = _LINKED_NOTE.search(value) or _ID.search(plain)
            parts.append(Status(number, *span, one_line(plain, 120), successor[1] if successor else ""))
    return sorted(parts, key=lambda part: not part.successor)


def _fenced(blocks: list[Block]) -> set[int]:
    """The numbers of the lines in code blocks, where a status is an example."""
    return {at + 1 for block in blocks if block.type == "fence" for at in range(block.start, block.end)}


def _may_have_status(lines: Sequence[str]) -> bool:
    # Looking for a cue first is several times as fast as trying the whole pattern on each line.
    return any(map(_ANY_STATUS.search, filter(_CUE.search, map(str.lower, lines))))


def _may_retire(line: str) -> bool:
    """A quick look, which spares most notes the parser."""
    return bool(
        _ANY_WORD.search(line, 0, 200)
        and (_RETIRED.match(line) or _STATUS_LINE.match(line) or line.startswith(("#", "|")))
    )


def _statuses(
    lines: list[str], headings: list[Heading], fenced: set[int]
) -> Iterator[tuple[int, str, Heading | None]]:
    """Every status, with its line and the heading of what it is about."""
    starts = {heading.start_line: heading for heading in headings}
    owner: Heading | None = None
    is_awaited = False
    for number, line in enumerate(lines, start=1):
        if heading := starts.get(number):
            labelled = _STATUS_LINE.match(heading.title)
            is_awaited = _STATUS_HEADING.fullmatch(heading.title) is not None
            if not (is_awaited or labelled):
                owner = heading
            if match := labelled or _IN_HEADING.search(heading.title):
                yield number, match[1], owner
        elif number in fenced or not line.strip():
            continue
        elif columns := _columns_at(lines, number):
            yield from ((*each, owner) for each in _in_column(lines, number, columns))
        elif (match := _SUCCESSOR_LINE.match(line)) and not _NOTHING.fullmatch(match[1]):
            yield number, f"superseded by {match[1].strip()}", owner
        elif (match := _STATUS_LINE.match(line)) or is_awaited:
            yield number, match[1] if match else line, owner
            is_awaited = False


def _columns_at(lines: list[str], number: int) -> list[str]:
    """The names of a table's columns, if its head is on this line. Two cells may be a label and its value."""
    if "|" not in lines[number - 1] or number >= len(lines) or not _TABLE_RULE.match(lines[number]):
        return []
    cells = _cells(lines[number - 1])
    return cells if len(cells) > 2 or any(map(_ABOUT_A_NOTE.match, cells)) else []


def _in_column(lines: list[str], number: int, columns: list[str]) -> Iterator[tuple[int, str]]:
    """The status in a table about the note itself. A table of several things has a name for each of them."""
    column = next((at for at, name in enumerate(columns) if _STATUS_HEADING.fullmatch(name)), None)
    rows = list(takewhile(lambda line: "|" in line, lines[number + 1 : number + _HEAD_LINES]))
    is_about_note = sum(bool(_ABOUT_A_NOTE.match(name)) for name in columns) == len(columns) - 1
    if column is not None and rows and (is_about_note or (len(rows) == 1 and number <= _HEAD_LINES)):
        yield from ((number + 1 + len(rows), cell) for cell in _cells(rows[-1])[column : column + 1])


def _cells(row: str) -> list[str]:
    return row.strip().removeprefix("|").removesuffix("|").split("|")
