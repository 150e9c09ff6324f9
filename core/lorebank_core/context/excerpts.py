"""A briefing's excerpts of notes, chosen by heading."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lorebank_core.code_history.hashes import wording_of
from lorebank_core.context.guides import Guide
from lorebank_core.context.topics import Part, Topic, parts_of
from lorebank_core.errors import LorebankError
from lorebank_core.files.access import check_servable
from lorebank_core.files.flagged_notes import NoteFlagger
from lorebank_core.files.notes import Note, read_note
from lorebank_core.replies.excerpt import ELLIPSIS
from lorebank_core.replies.size import size_of, start_within
from lorebank_core.text import one_line, quoted
from lorebank_core.values.call import Call
from lorebank_core.values.context import BriefingSection, NoteSection, Origin
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.note_names import EXPORT_SIGNATURE
from lorebank_core.values.search import Hit
from lorebank_core.values.times import day_of
from lorebank_core.workspace.workspace import Workspace

_WEIGHTS = {Topic.BRIEF: 1.6, Topic.FOCUS: 3.5, Topic.NEXT: 2.4, Topic.PROBLEMS: 2.4, Topic.RULES: 2.6}
_MOST_OF_A_TOPIC = 12
_MOST_OF_THE_BRIEF = 2
_OPENING_PARTS = 8
_SHORTEST_REPEAT = 12
_SHARE_OF_A_REPEAT = 0.7
# Badges, markup, rules, the hints in italics that a template leaves, and the line that `/init` begins with.
_DECORATION = re.compile(
    r"\s*(?:\[?!\[.*|</?\w[^>]*>\s*(?:</?\w[^>]*>\s*)*|<!--.*-->|[-*_=]{3,}|_[^_].*_"
    r"|\.\. (?:\|[^|]+\| )?image::.*|\.\. _[^:]+:.*|:(?:target|alt):.*"
    r"|This file provides guidance to .* in this repository\.)?\s*"
)
_DAY = re.compile(r"20\d\d[-/.]\d\d[-/.]\d\d")
_DATED_LINE = re.compile(r"\W{0,6}(20\d\d-\d\d-\d\d)")


@dataclass(frozen=True)
class _Excerpt:
    note: Note
    part: Part
    topic: Topic | None

    def overlaps(self, hit: Hit) -> bool:
        is_same_file = hit.address == str(self.note.source.folder / self.note.path)
        return is_same_file and hit.start_line <= self.part.end_line and self.part.start_line <= hit.end_line


class Excerpts:
    """The note excerpts of one briefing. Each is cut to about `length`, to leave room for the next.

    `known` holds the wordings of the lines that the agent has been given by its client.
    """

    def __init__(
        self,
        workspace: Workspace,
        flagger: NoteFlagger,
        call: Call,
        guides: list[Guide],
        known: set[str],
        length: int,
    ) -> None:
        self._workspace = workspace
        self._flagger = flagger
        self._call = call
        self._length = length
        self._all = [
            excerpt
            for guide in guides
            for excerpt in self._of_guide(guide)
            if not (known and known.issuperset(filter(None, map(wording_of, self._lines_of(excerpt)))))
        ]
        self._said = {wording for wording in known if len(wording) >= _SHORTEST_REPEAT}
        self._brief: list[set[str]] = []

    def is_sure_to_show(self, hit: Hit) -> bool:
        firsts = {each.topic: each for each in reversed(self._all) if each.topic}
        for first in filter(lambda each: each.overlaps(hit), firsts.values()):
            up_to_hit = first.note.lines[first.part.text_line - 1 : min(hit.end_line, first.part.end_line)]
            if size_of("\n".join(up_to_hit)) <= self._length // 2:
                return True
        return False

    def sections(self, cited: Sequence[Hit]) -> tuple[list[BriefingSection], list[NoteSection]]:
        """Returns a section per topic and an outline of the notes, without what is `cited` elsewhere."""
        entries: dict[Topic, list[str]] = {topic: [] for topic in Topic}
        outline = []
        for excerpt in self._all:
            if any(map(excerpt.overlaps, cited)):
                continue
            topic, entry = excerpt.topic, None
            if topic and len(entries[topic]) < (
                _MOST_OF_THE_BRIEF if topic is Topic.BRIEF else _MOST_OF_A_TOPIC
            ):
                if not (entry := self._entry(excerpt)):
                    continue
                entries[topic].append(entry)
            path = excerpt.part.path
            title = path[-1 if entry else min(len(path) - 1, 1)] if path else ""
            outline.append(NoteSection(one_line(excerpt.note.path, 100), one_line(title, 40), entry))
        sections = [
            BriefingSection(topic.value, found, len(found), _WEIGHTS[topic], Origin.FILE)
            for topic, found in entries.items()
        ]
        return sections, outline

    def _of_guide(self, guide: Guide) -> list[_Excerpt]:
        try:
            file = check_servable(self._call.caller, guide.file)
            note = read_note(file.source, file.relative)
            parts = note.parsed_by(parts_of)
        except FileNotFoundError:
            return []
        except LorebankError as error:
            if guide.own_topic:
                self._call.notices.append(f"Not loaded: {guide.file.path.name}: {error}")
            return []
        if note.lines[:1] == [EXPORT_SIGNATURE]:
            return []
        excerpts = [
            _Excerpt(note, part, _topic_in(guide, part, at)) for at, part in enumerate(_newest_first(parts))
        ]
        # What Lorebank has put in a file of rules, the agent has from the server already.
        excerpts = [
            each for each in excerpts if each.part.path[-1:] != ("Lorebank",) and self._lines_of(each)
        ]
        is_needed = guide.own_topic is not None and all(
            each.topic is not guide.own_topic for each in excerpts
        )
        is_needed = is_needed or (
            guide.own_topic is Topic.BRIEF and bool(excerpts) and len(excerpts[0].part.path) < 2
        )
        found = []
        for excerpt in excerpts:
            if (
                excerpt.topic is None
                and not excerpt.part.is_done
                and (is_needed or guide.own_topic is Topic.RULES)
            ):
                excerpt, is_needed = replace(excerpt, topic=guide.own_topic), False
            found.append(excerpt)
        # Among rules, those that are called so come before a list of commands.
        return sorted(found, key=lambda each: each.topic is Topic.RULES and each.part.topic is None)

    def _lines_of(self, excerpt: _Excerpt) -> list[str]:
        lines = excerpt.note.lines[excerpt.part.text_line - 1 : excerpt.part.end_line]
        return [line.rstrip() for line in lines if not _DECORATION.fullmatch(line[:500])]

    def _entry(self, excerpt: _Excerpt) -> str | None:
        """Formats an excerpt as a briefing entry. None if all its lines have been said already."""
        note, part = excerpt.note, excerpt.part
        lines = [line for line in self._lines_of(excerpt) if wording_of(line) not in self._said]
        if excerpt.topic is Topic.BRIEF:
            lines = [line for line in lines if not self._rewords_the_brief(line)]
        if not any(map(wording_of, lines)):
            return None
        text = _shortened(lines, self._length)
        if excerpt.topic is Topic.BRIEF:
            self._brief += [words for words in map(_words_of, text.split("\n")) if len(words) > 5]
        self._said |= {
            wording for wording in map(wording_of, text.split("\n")) if len(wording) >= _SHORTEST_REPEAT
        }
        changed, flags = self._flagger.of_lines(note, part.start_line, part.end_line)
        source = self._workspace.client_path(self._call.caller, note.source, note.path)
        if (folder := self._call.caller.folder) and folder.path == note.source.path and source.isprintable():
            source = source.removeprefix(folder.path + os.sep)
        heading = f" › {one_line(part.path[-1], 60)}" if part.path else ""
        outdated = "".join(f"{line}\n" for line in flag_lines(flags))
        label = f"{source}{heading}, lines {part.start_line}-{part.end_line}, changed {day_of(changed)}"
        return f"{label}:\n{outdated}{quoted(text)}"

    def _rewords_the_brief(self, line: str) -> bool:
        """A README and a file of rules often open with the same sentence in slightly other words."""
        words = _words_of(line)
        return any(len(words & said) >= _SHARE_OF_A_REPEAT * len(said) for said in self._brief)


def _topic_in(guide: Guide, part: Part, position: int) -> Topic | None:
    # Far down in a file, "Overview" is that of a feature and not of the project.
    is_late_brief = part.topic is Topic.BRIEF and position >= _OPENING_PARTS
    return part.topic if part.topic in guide.topics and not is_late_brief else None


def _words_of(line: str) -> set[str]:
    return set(re.findall(r"\w+", line.lower()))


def _newest_first(parts: list[Part]) -> list[Part]:
    """Reorders the parts under dated headings among themselves, since a log may grow at either end."""
    days = {part: found[-1] for part in parts if (found := _DAY.findall(" ".join(part.path)))}
    if len(set(days.values())) < 2:
        return parts
    dated = iter(sorted(days, key=days.__getitem__, reverse=True))
    return [next(dated) if part in days else part for part in parts]


def _shortened(lines: list[str], length: int) -> str:
    text = "\n".join(lines)
    if size_of(text) <= length:
        return text
    days = [match[1] for line in lines if (match := _DATED_LINE.match(line))]
    if days and days[0] < days[-1]:  # It is a log, which grows at its end.
        end = start_within(text[::-1], length)[::-1]
        return ELLIPSIS + "\n" + (end.partition("\n")[2] or end)
    return start_within(text, length) + ELLIPSIS
