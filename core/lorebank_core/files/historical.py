"""The parts of a note that tell of the past. They name old things on purpose, so they are never outdated."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lorebank_core.files.typed_notes import CONTEXT_HEADING
from lorebank_core.markup.headings import headings_in
from lorebank_core.markup.parsing import Parsed
from lorebank_core.markup.statuses import stated_status
from lorebank_core.values.note_names import EXPORT_SIGNATURE
from lorebank_core.values.search import Heading

_DAY = r"(?:19|20)\d\d[-_./年][01]?\d[-_./月][0-3]?\d"
_BY_PATH = {
    "a changelog": r"(?:^|/)(?:change[-_ ]?logs?|changes|history|news|releases?|release[-_ ]?notes"
    r"|what.?s[-_ ]?new)"
    r"(?:/|(?:[-_ ][v\d][^/]*|\.\w+)?$)|(?:^|/)\.change(?:set|log)s?/|changelog[^/]*$",
    "a guide to upgrading": r"(?:^|/)(?:upgrading|migrating|(?:upgrade|migration)[-_ ](?:guide|notes))[^/]*$",
    "archived": r"(?:^|/)[._]?(?:archived?|archives|attic|old|obsolete|legacy[-_]docs)/|[-_.]archived?\.\w+$",
    "a finished task": r"(?:^|/)(?:completed|done|finished)/|[-_](?:completed?|done)\.\w+$",
    "a journal": r"(?:^|/)(?:journals?|diary|dailies|daily|[\w-]*(?:dev|work|[-_])logs?|sessions?"
    r"|meetings?|minutes|_posts|blog)/"
    r"|(?:^|[/_-])(?:journal|diary|devlog|worklog|(?:session|progress|work|dev)[-_]?log|log)\.\w+$",
    "a report": r"(?:^|/)(?:reports?|audits?|post-?mortems?|retro(?:spective)?s?|incidents?)/"
    r"|(?:^|[/_-])(?:report|post-?mortem|retro(?:spective)?|(?<=[_-])summary|(?:re)?evaluation)\.\w+$"
    r"|[_-]audit(?:[_-][^/]*)?\.\w+$|(?:报告|总结)\.\w+$",
    "a dated note": rf"{_DAY}|(?:^|[/_-])20\d\d-(?:[01]\d(?:/|\.\w+$)|[SWQ]\d)",
}
_PATHS = {label: re.compile(pattern, re.IGNORECASE) for label, pattern in _BY_PATH.items()}
_REPORT_TITLE = re.compile(r"(?<!bug )(?<!issue )(?:\breport|post-?mortem|报告|总结)\W*$", re.IGNORECASE)
_FINISHED = re.compile(
    r"\W*(?:done|completed?|closed|finished|cancell?ed|won.?t (?:do|fix)|shipped|merged|resolved|implemented"
    r"|archived|已完成|完成|完了)(?![a-z])",
    re.IGNORECASE,
)
_PAST_HEADING = re.compile(
    r"\W*(?:\d+\W+)?(?:(?:recent(?:ly)?|latest|previous|past|version|revision|change|release|session) )*"
    r"(?:completed?(?: \w+){0,2}|done|finished|resolved(?: \w+)?|fixed(?: \w+)?|change ?log|history|archived?"
    r"|(?<=\w )(?:changes|updates|sessions?|work|notes|log)|implementation notes|final summary)\W*(?:\(.*\))?"
    r"|.*(?:已完成|最近的?(?:变更|更新|変更)|更新(?:日志|记录|履歴)|完了した).*|.*(?:✅|\(done\)|\(completed?\)).*",
    re.IGNORECASE,
)
_DATED = re.compile(_DAY)
_VERSION = re.compile(r"\W*(?:version |release |v)\d+\.\d+", re.IGNORECASE)
OF_A_DECISION = re.compile(
    r"\W*(?:\d+\W+)?(?:(?:considered |rejected )?(?:options|alternatives)|pros and cons|decision drivers)",
    re.IGNORECASE,
)
_VERSION_NOTE = re.compile(r"( *)\.\. (?:version(?:added|changed|removed)|deprecated)::")
_CHECKBOX = re.compile(r"\s*[-*+] \[([ xX])\]")
_PAST_LINE = re.compile(rf"\s*(?:[-*+|] *|\d+\. )?(?:\[[xX]\]|✅|~~|\W{{0,3}}{_DAY})")
_LEAST_CHECKBOXES = 3


class PastPart(NamedTuple):
    start_line: int
    end_line: int
    label: str
    """What sort of history it is, as a hit says it."""


def past_parts(parsed: Parsed, path: str, *, is_typed: bool) -> list[PastPart]:
    """The parts that are history, the widest first. `historical` in the front matter overrides."""
    declared = str(parsed.front_matter.fields.get("historical", "")).lower()
    if declared in ("false", "no"):
        return []
    label = (
        "marked as historical" if declared in ("true", "yes") else _of_whole(parsed, path, is_typed=is_typed)
    )
    if label:
        return [PastPart(1, len(parsed.lines), label)]
    sections = _sections(headings_in(parsed.lines, parsed.blocks), is_typed=is_typed)
    lines = (at for at, line in enumerate(parsed.lines, start=1) if _PAST_LINE.match(line))
    return [
        *sections,
        *_notes_on_versions(parsed.lines),
        *(PastPart(at, at, "finished work") for at in lines),
    ]


def history_at(parts: Sequence[PastPart], start: int, end: int) -> str:
    """What sort of history some lines are, if they all are. Empty otherwise."""
    return next((each.label for each in parts if each.start_line <= start and end <= each.end_line), "")


def _of_whole(parsed: Parsed, path: str, *, is_typed: bool) -> str:
    if parsed.lines[:1] == [EXPORT_SIGNATURE]:
        return "an export"
    # A decision that is dated, or has been implemented, is still in force.
    by_path = (label for label, pattern in _PATHS.items() if pattern.search(path))
    if is_typed:
        return next((label for label in by_path if label == "archived"), "")
    if label := next(by_path, ""):
        return label
    title = next((block.heading[1] for block in parsed.blocks if block.heading), "")
    if _REPORT_TITLE.search(title):
        return "a report"
    boxes = [match[1] for line in parsed.lines if (match := _CHECKBOX.match(line))]
    status = stated_status(parsed)
    is_ticked_off = len(boxes) >= _LEAST_CHECKBOXES and " " not in boxes and _is_plan(path)
    return "a finished task" if _FINISHED.match(status) or (is_ticked_off and not status) else ""


def _is_plan(path: str) -> bool:
    return (
        re.search(r"plan|task|todo|sprint|spec|phase|checklist|stor(?:y|ies)", path, re.IGNORECASE)
        is not None
    )


def _sections(headings: list[Heading], *, is_typed: bool) -> Iterator[PastPart]:
    days = {each: _as_numbers(day[0]) for each in headings if (day := _DATED.search(each.title))}
    versions = {each for each in headings if _VERSION.match(each.title)}
    newest = max(days.values(), default=None)
    for heading in headings:
        if is_typed:
            is_past = CONTEXT_HEADING.match(heading.title) or OF_A_DECISION.match(heading.title)
            label = "the context of a decision" if is_past else ""
        elif heading in days:
            # The newest entry of a log says how things stand, and a decision holds whatever its date.
            label = "" if days[heading] == newest or _is_decision(heading) else "an earlier entry of a log"
        elif len(versions) > 1 and heading in versions:
            label = "a changelog"
        else:
            label = "finished work" if _PAST_HEADING.fullmatch(heading.title) else ""
        if label:
            yield PastPart(heading.start_line, heading.end_line, label)


def _notes_on_versions(lines: list[str]) -> Iterator[PastPart]:
    """Sphinx's notes on what a version has added, changed or deprecated, each with its indented text."""
    for at, line in enumerate(lines):
        if match := _VERSION_NOTE.match(line):
            end = at + 1
            while end < len(lines) and (lines[end].startswith(f"{match[1]} ") or not lines[end]):
                end += 1
            yield PastPart(at + 1, end, "a changelog")


def _is_decision(heading: Heading) -> bool:
    return re.search(r"decision|\badr\b|决策|決定", " ".join(heading.path), re.IGNORECASE) is not None


def _as_numbers(day: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", day)))
