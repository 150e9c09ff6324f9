"""What a note's sections are about, as far as their headings tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from lorebank_core.markup.headings import headings_in, last_filled
from lorebank_core.markup.parsing import parse


class Topic(Enum):
    """A topic of a briefing. Each value is the title of the topic's section."""

    BRIEF = "Project brief"
    FOCUS = "Current focus"
    NEXT = "Next steps"
    PROBLEMS = "Known problems"
    RULES = "Standing rules"


_DONE = re.compile(
    r"\b(?:completed?|done|finished|resolved|fixed|what works|recent changes|history|changelog|archived?)\b"
    r"|(?<![未待])完成|完了|已解决|最近|выполнен|завершен",
    re.IGNORECASE,
)
_WORDS = {
    Topic.PROBLEMS: (
        r"\b(?:known|open|current|active) (?:issue|bug|problem|limit|question|challenge)",
        r"\b(?:block(?:er|ed)|tech(?:nical)? debt|gotcha|pitfall|caveat)",
        r"^\W*(?:issues|problems|bugs|risks|limitations)\W*$",
        "已知问题|技术债|既知の問題|^課題$|проблем",
    ),
    Topic.NEXT: (
        r"\b(?:next (?:step|action|task|up|session)|what.s (?:left|next)|to[- ]?do\b|remaining|upcoming)",
        r"^\W*(?:next|up next|roadmap|backlog|planned|not done(?: yet)?)\W*$",
        "下一步|待开始|待办|次のステップ|残りの作業|следующие|оставшиеся",
    ),
    Topic.FOCUS: (
        r"\b(?:(?:current|work|active) focus|in progress|working on)",
        r"\bcurrent (?:work|task|status|state|sprint|phase|goal)",
        r"^\W*(?:focus|status|now)\W*$",
        "焦点|当前(?:状态|任务)|项目状态|进行中|現在の|текущ",
    ),
    Topic.RULES: (
        r"\b(?:rule|convention|guideline|constraint|preference|standard|principle)s?\b",
        r"\b(?:code style|active decisions|important|never|do not|don.t)\b",
        "注意事项|规范|约定|規約|好み|決定事項|правил|важно",
    ),
    Topic.BRIEF: (
        r"\b(?:overview|purpose|goals?|about|summary|introduction|what is)\b",
        "目标|定位|概述|简介|目的|цел[ьи]",
    ),
}
_PATTERNS = {topic: re.compile("|".join(words), re.IGNORECASE) for topic, words in _WORDS.items()}
_NOTHING = re.compile(
    r"\W*+(?:no (?:known |current |active |open )?(?:issue|blocker|bug|problem|question)s?"
    r"|none|nothing|n/?a|tbd|无|なし|нет)?\W*+(?:currently|yet)?\W*+",
    re.IGNORECASE,
)
_NOT_DONE = re.compile(r"\b(?:not|to be|yet)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """A heading with its own text, up to the next heading of any level. Or what comes before the first."""

    path: tuple[str, ...]
    start_line: int
    text_line: int
    end_line: int
    topic: Topic | None
    is_done: bool
    """Whether the part is under a heading such as "Completed"."""


def parts_of(lines: Sequence[str], name: str = "") -> list[Part]:
    """Splits a note into the parts that have content. Raises UnreadableFileError for a text past a limit."""
    parsed = parse(lines, name)
    headings = headings_in(parsed.lines, parsed.blocks)
    # A title may have a line above it and another below.
    text_lines = {block.start + 1: block.end + 1 for block in parsed.blocks if block.heading}
    has_title = sum(len(heading.path) == 1 for heading in headings) == 1
    starts = [
        (parsed.front_matter.line_count + 1, ()),
        *((each.start_line, each.path) for each in headings),
    ]
    parts = []
    for (start, path), following in zip(
        starts, [*(each.start_line for each in headings), len(lines) + 1], strict=True
    ):
        text_line = text_lines[start] if path else start
        if _NOTHING.fullmatch(" ".join(lines[text_line - 1 : following - 1])[:200]):
            continue
        # A file's title tells of its own text, and not of every section.
        topic, is_done = topic_of(path[1:] if has_title and len(path) > 1 else path)
        parts.append(Part(path, start, text_line, last_filled(lines, start, following - 1), topic, is_done))
    return parts


def topic_of(path: Sequence[str]) -> tuple[Topic | None, bool]:
    """Returns the topic of the nearest heading that names one, and whether a heading marks it as done."""
    for title in reversed(path):
        topic = next((topic for topic, pattern in _PATTERNS.items() if pattern.search(title)), None)
        if (
            _DONE.search(title)
            and topic in (None, Topic.PROBLEMS, Topic.BRIEF)
            and not _NOT_DONE.search(title)
        ):
            return None, True
        if topic:
            return topic, False
    return None, False
