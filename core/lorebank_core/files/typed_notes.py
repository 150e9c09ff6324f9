"""Telling whether a note is an ADR or another typed note, and what it says as one."""

import re
from pathlib import PurePosixPath

from lorebank_core.analysis.shell import start_in
from lorebank_core.markup.cleaning import clean_line
from lorebank_core.markup.headings import headings_in
from lorebank_core.markup.parsing import Parsed
from lorebank_core.markup.statuses import lists_choices, stated_status
from lorebank_core.text import one_line
from lorebank_core.values.patterns import MOST_COMMANDS
from lorebank_core.values.publishing import PUBLISHED_NAME, Origin
from lorebank_core.values.records import BUG, DECISION, RULE_KINDS
from lorebank_core.values.search import Heading
from lorebank_core.values.typed_notes import TypedNote

_TEXT_LENGTH = 500
_MOST_ALTERNATIVES = 10
_MOST_ERRORS, _ERROR_LENGTH = 10, 3000

_KINDS = {"adr": DECISION, "rule": "convention"} | {kind: kind for kind in (DECISION, BUG, *RULE_KINDS)}
# A tracker's tasks have a `type` too, and a tool's tests have ADRs that nobody has decided.
_NOT_OURS = re.compile(
    r"templates?(?:/|[._-][^/]*$)|(?:^|/)(?:readme|index|toc)\.[^/]*$"
    r"|(?:^|/)_*(?:[\w-]+[-_])?(?:tests?|fixtures?|testdata|examples?|assets|tasks|completed|drafts)_*/",
    re.IGNORECASE,
)
_AMONG_DECISIONS = re.compile(r"(?:^|[/_-])(?:adrs?|decisions?)(?![a-z])", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:adr|decision)?[-_ ]?\d+", re.IGNORECASE)
OUTCOME_HEADING = re.compile(
    r"\W*(?:\d+\W+)?(?:(?:the )?decision(?: outcome)?|决策|決定|решение)\W*", re.IGNORECASE
)
_PROPOSAL = re.compile(r"\W*(?:proposal|solution|fix|resolution)\W*", re.IGNORECASE)
CONTEXT_HEADING = re.compile(r"\W*(?:\d+\W+)?(?:context|background|problem|背景|контекст)", re.IGNORECASE)
OPTIONS_HEADING = re.compile(
    r"\W*(?:considered (?:options|alternatives)|(?:options|alternatives)(?: considered)?)\W*", re.I
)
_PART = re.compile(r"\W*(?:status|date|context|decision|consequences|summary)\W*$", re.IGNORECASE)
_NUMBERING = re.compile(r"^(?:ADR|decision)?[-_ #]*\d+[-\d]*\W+", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[{\[<].*[}\]>]|.*\{\{|(?:short )?title\b.{0,60}|number\W+title", re.IGNORECASE)
_DATE = re.compile(r"(?:^\W*(?:date|decided|created)\W+|\|\W*)((?:19|20)\d\d-\d\d-\d\d)", re.I | re.MULTILINE)
_DATE_IN_NAME = re.compile(r"(20\d\d)-?([01]\d)-?([0-3]\d)")
_CHOSEN = re.compile(r"chosen option:? ?|option \w{1,2}: |^[A-H]\. ", re.IGNORECASE)
STATUS_HEADING = re.compile(r"\W*status\W*", re.IGNORECASE)
PROPERTY = re.compile(r"\W*(?:status|date|deciders|tags|authors?)\W*:", re.IGNORECASE)
_SUPERSEDES = re.compile(
    r"^\W*(?:this \w+ )?(?:supersedes|replaces)\b(.{1,300})", re.IGNORECASE | re.MULTILINE
)
_NAMED_NOTE = re.compile(
    r"([\w.-]+)\.(?:md|rst|adoc|org)\b|^\W*(?:ADR|decision)?[-_ #]*(\d{1,8})\b", re.IGNORECASE
)
_LABEL = re.compile(r" (?:Context|Rejected|Cause|Solution|File): ")
_HEAD_LINES = 30


def is_among_decisions(path: str) -> bool:
    return bool(_AMONG_DECISIONS.search(path)) and not _NOT_OURS.search(path)


def may_be_typed(path: str) -> bool:
    """Whether a file's path alone suggests an ADR or a published note."""
    return is_among_decisions(path) or PUBLISHED_NAME.search(path) is not None


def origin_in(parsed: Parsed) -> Origin | None:
    """The origin that a published note states in its front matter, or in a comment outside its code."""
    found = [(at, each) for at, line in enumerate(parsed.lines) if (each := Origin.in_line(line))]
    fences = (
        [range(each.start + 1, each.end) for each in parsed.blocks if each.type == "fence"] if found else []
    )
    return next((each for at, each in found if not any(at in fence for fence in fences)), None)


def typed_note(parsed: Parsed, path: str) -> TypedNote | None:
    """Reads a note as a typed one. None if it is a template, a log of many entries, or an ordinary note."""
    origin = origin_in(parsed)
    # A published note's name comes from its text, and so may have any word in it.
    if _NOT_OURS.search(f"{PurePosixPath(path).parent}/" if origin else path):
        return None
    fields, headings = parsed.front_matter.fields, headings_in(parsed.lines, parsed.blocks)
    outcomes = [each for each in headings if OUTCOME_HEADING.fullmatch(each.title)]
    stated = str(fields.get("type", "")).lower()
    declared = (stated or DECISION)[:50] if origin else _KINDS.get(stated)
    is_filed = is_among_decisions(path)
    is_numbered = is_filed and bool(_NUMBERED.match(PurePosixPath(path).name))
    if not (declared or is_numbered or len(outcomes) == 1):
        return None
    is_untitled = bool(origin) and not (parsed.front_matter.title or (headings and headings[0].level == 1))
    status, title = stated_status(parsed), "" if is_untitled else _title(parsed, headings, path)
    has_context = any(CONTEXT_HEADING.match(each.title) for each in headings)
    # Two signs make an ADR. The outcome of a log's only entry lies deeper than that of a whole note.
    is_whole = bool(outcomes) and (is_numbered or len(outcomes[0].path) <= 2)
    signs = (is_whole, is_numbered or (is_filed and has_context), bool(status) and (has_context or is_filed))
    if (
        not (declared or sum(signs) >= 2)
        or lists_choices(status)
        or (_PLACEHOLDER.fullmatch(title) and not origin)
    ):
        return None
    outcome = (
        outcomes[0]
        if outcomes
        else next((each for each in headings if _PROPOSAL.fullmatch(each.title)), None)
    )
    start = outcome.start_line if outcome else parsed.front_matter.line_count + 1
    end = outcome.end_line if outcome else len(parsed.lines)
    text = _CHOSEN.sub("", " ".join(_prose(parsed, start, end)))
    text = _LABEL.sub(r" |\g<0>", text) if origin else text
    head = "\n".join(parsed.lines[: parsed.front_matter.line_count + _HEAD_LINES])
    # In a list, a comma belongs to its command.
    is_list = isinstance(fields.get("commands"), list)
    commands = parsed.front_matter.texts("commands") if is_list else parsed.front_matter.items("commands")
    return TypedNote(
        kind=declared or DECISION,
        title=one_line(re.split(r"\. | \| ", text)[0] if is_untitled else title, 150),
        status=status,
        text=one_line(text, _TEXT_LENGTH),
        lines=(start, end),
        day=_day(head, path) or (origin.time[:10] if origin else ""),
        alternatives=_alternatives(parsed, headings, f"{title} {text.partition(' because')[0]}"),
        supersedes=_superseded_names(parsed),
        commands=tuple(filter(start_in, commands[:MOST_COMMANDS])),
        errors=tuple(each[:_ERROR_LENGTH] for each in parsed.front_matter.texts("error")[:_MOST_ERRORS]),
        key=origin.key if origin else "",
    )


def is_named_by(path: str, name: str) -> bool:
    """Whether a note is the one that another names in `supersedes`, by its file's name or its number."""
    stem = PurePosixPath(path).stem
    number = _NUMBERED.match(stem)
    return stem == name or bool(
        name.isdecimal() and number and int(re.sub(r"\D", "", number[0])) == int(name)
    )


def _title(parsed: Parsed, headings: list[Heading], path: str) -> str:
    first = headings[0].title if headings and not _PART.match(headings[0].title) else ""
    from_name = _NUMBERING.sub("", PurePosixPath(path).stem).replace("-", " ").replace("_", " ")
    return _NUMBERING.sub("", parsed.front_matter.title or first) or from_name.capitalize()


def _prose(parsed: Parsed, start: int, end: int) -> list[str]:
    """The words of some lines, without headings, code and the note's properties."""
    skipped = {
        at
        for block in parsed.blocks
        if block.heading or block.type in ("fence", "code_block")
        for at in range(block.start, block.end)
    }
    lines = (parsed.lines[at] for at in range(start - 1, min(end, start + _HEAD_LINES)) if at not in skipped)
    words = (clean_line(parsed.format.translate_line(line)) for line in lines)
    return [each for each in words if each and not (PROPERTY.match(each) or Origin.in_line(each))]


def _day(head: str, path: str) -> str:
    if stated := _DATE.search(head):
        return stated[1]
    named = _DATE_IN_NAME.match(PurePosixPath(path).name)
    return "-".join(named.groups()) if named else ""


def _alternatives(parsed: Parsed, headings: list[Heading], chosen: str) -> tuple[str, ...]:
    """The listed options but the one that was chosen."""
    options = next((each for each in headings if OPTIONS_HEADING.fullmatch(each.title)), None)
    lines = parsed.lines[options.start_line : options.end_line] if options else []
    items = (_CHOSEN.sub("", clean_line(line)) for line in lines if line.startswith(("- ", "* ")))
    names = (re.split(r" [(–—-]|[:,]", each)[0] for each in items)
    return tuple(each for each in names if 0 < len(each) < 60 and each.lower() not in chosen.lower())[
        :_MOST_ALTERNATIVES
    ]


def _superseded_names(parsed: Parsed) -> tuple[str, ...]:
    declared = parsed.front_matter.fields.get("supersedes")
    texts = _SUPERSEDES.findall("\n".join(parsed.lines)) + (declared if isinstance(declared, list) else [])
    return tuple(
        dict.fromkeys(name or number for text in texts for name, number in _NAMED_NOTE.findall(str(text)))
    )
