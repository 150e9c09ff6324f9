"""Which of a note's flags a reader would act on.

A note names much that it does not vouch for: its own history, sample code, and other tools' names.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from lorebank_core.code_history.mentions import is_customary_file, is_file_name, tells_of_removal
from lorebank_core.files.historical import PastPart, history_at, past_parts
from lorebank_core.files.silenced import silenced_lines
from lorebank_core.files.typed_notes import typed_note
from lorebank_core.files.working_papers import is_working_paper
from lorebank_core.markup.parsing import parse
from lorebank_core.markup.statuses import Status
from lorebank_core.values.flags import Flag, Label
from lorebank_core.values.typed_notes import TypedNote

_OUTLIVED_SECONDS = 2 * 365 * 86400
_PLAIN_WORD_SECONDS = 180 * 86400
_OUTLIVING_EDITS = 2
_PLACEHOLDERS = frozenset(
    {"api", "app", "data", "file", "foo", "bar", "example", "index", "main", "types", "utils"}
)
_PRODUCT = re.compile(r"[A-Za-z]*[A-Z]{2}[A-Za-z]*|[A-Z]\w+(?:Error|Exception)")
_MEMBER = re.compile(r"(?:app|self|this|config)\.[a-z]+")
_OTHER_PROGRAM = re.compile(r"\b(?:gh|git|aws|gcloud|az|docker|kubectl|curl|terraform|pip) [^`|;&]*--$")
_FOR_EXAMPLE = re.compile(r"\b(?:e\.g\.|for example|such as|like)\W*$", re.I)
_ASKED_FIELDS = re.compile(r"\bgh [^`|;&]{0,200}--json ([\w,]+)")
_ADDRESS = re.compile(r"https?://[^\s#]+")
_OF_AN_AGENT = re.compile(
    r"(?:\.\w+/)?(?:CLAUDE|AGENTS?|GEMINI)\.md|\.(?:claude|cursor|gemini|codex|agents)(?:/\w+)?/?"
)
_TO_BE_MADE = re.compile(r"\s*[-*+] \[ \] \W*(?:add|implement|create|write|introduce)\b", re.I)
_READERS_PROJECT = re.compile(r"\byour (?:own )?(?:app|application|project|package)\b", re.I)
_FOR_CONTRIBUTORS = re.compile(r"contribut|develop|agents|claude|gemini|rules|instructions|memory|^\.", re.I)
_OF_ANOTHER_PROJECT = re.compile(r"(?:^|/)(?:examples?|samples?|fixtures?|skills/[^/]+/references)/", re.I)


@dataclass(frozen=True)
class Profile:
    """What sort of note a file is, and what sort of text each of its lines."""

    typed: TypedNote | None = None
    past: Sequence[PastPart] = ()
    code_lines: frozenset[int] = frozenset()

    @classmethod
    def of(cls, lines: Sequence[str], path: str) -> "Profile":
        """Raises UnreadableFileError."""
        parsed = parse(lines, path)
        typed = typed_note(parsed, path)
        blocks = (each for each in parsed.blocks if each.type in ("fence", "code_block"))
        code_lines = frozenset(at + 1 for block in blocks for at in range(block.start, block.end))
        return cls(typed, past_parts(parsed, path, is_typed=typed is not None), code_lines)


@dataclass(frozen=True)
class LivingText:
    """The part of a note that says how things are."""

    path: str
    lines: Sequence[str]
    profile: Profile
    statuses: Sequence[Status]

    def is_past(self, line: int) -> bool:
        """Whether a line is history, or part of what is retired."""
        retired = (each for each in self.statuses if not each.is_partial)
        is_retired = any(each.start_line <= line <= each.end_line for each in retired)
        return is_retired or bool(history_at(self.profile.past, line, line))

    @cached_property
    def silenced(self) -> set[int]:
        return silenced_lines(self.lines, self.profile.code_lines)

    def flags(
        self,
        lines: Sequence[str],
        first: int,
        flag: Callable[[Sequence[str]], list[Flag]],
        edit_times: Collection[float],
        now: float,
    ) -> list[Flag]:
        """Flags some lines, numbered from `first`. `now` is the time of the checkout's last commit."""
        if not self.profile.typed and is_working_paper(self.path, self.lines):
            return []

        def only(is_code: bool) -> list[Flag]:
            numbered = enumerate(lines, start=first)
            is_wanted = (
                not (self.is_past(at) or at in self.silenced) and (at in self.profile.code_lines) == is_code
                for at, _ in numbered
            )
            return flag([line if wanted else "" for line, wanted in zip(lines, is_wanted, strict=True)])

        in_prose = only(is_code=False)
        named = {each.subject for each in in_prose}
        in_code = [
            each
            for each in only(is_code=True)
            if each.subject not in named and _counts_in_code(each, self.lines[each.line - 1])
        ]
        kept = (
            each
            for each in in_prose + in_code
            if self._counts(each) and not self._is_outlived(each, edit_times, now)
        )
        return sorted(kept, key=lambda each: (each.line, each.subject))

    def _is_outlived(self, flag: Flag, edit_times: Collection[float], now: float) -> bool:
        """Whether a note kept being edited years after a name in it went, and so means something else.

        For a plain word, which has many meanings, and for an ADR, which nobody edits, time alone is enough.
        """
        if flag.since is None or flag.replacement or flag.label is Label.CHANGED:
            return False
        years_later = flag.since + _OUTLIVED_SECONDS
        if _is_plain(flag.subject) and f"{flag.subject}(" not in self.lines[flag.line - 1]:
            return now > flag.since + _PLAIN_WORD_SECONDS
        if self.profile.typed or _MEMBER.fullmatch(flag.subject):
            return now > years_later
        return sum(time > years_later for time in edit_times) >= _OUTLIVING_EDITS

    def _counts(self, flag: Flag) -> bool:
        subject, line = flag.subject, self.lines[flag.line - 1]
        if _OF_ANOTHER_PROJECT.search(self.path) or _is_markup(subject, line) or _TO_BE_MADE.match(line):
            return False
        if flag.since is None:
            return _is_misplaced(flag) and not _FOR_EXAMPLE.search(line.partition(subject)[0])
        if _is_path(subject) and not _is_linked(subject, line) and self._is_the_readers(flag):
            return False
        if flag.replacement:
            # The path is still right from the folder that the note has moved into together with it.
            prefix = flag.replacement.removesuffix(subject.rstrip("/"))
            return not (prefix.endswith("/") and self.path.startswith(prefix))
        return flag.label is Label.CHANGED or not (
            _is_anothers(subject, line)
            or self._is_given_to_another_program(subject)
            or self._does_away_with(subject)
        )

    def _is_the_readers(self, flag: Flag) -> bool:
        """Whether a note means a file in its reader's project, which only shares its name with one here."""
        path = flag.subject
        # Any note may tell where an agent looks, wherever it runs.
        if _OF_AN_AGENT.fullmatch(path) and not flag.replacement:
            return True
        if _FOR_CONTRIBUTORS.search(self.path):
            return False
        text = "\n".join(self.lines)
        is_told = re.search(rf"\b[Yy]our (?:own )?`*{re.escape(path)}(?![\w/-])", text)
        return bool(is_told or (is_customary_file(path) and _READERS_PROJECT.search(text)))

    def _is_given_to_another_program(self, name: str) -> bool:
        """Whether the note has a name as a field that it asks another program for."""
        asked = (match[1] for line in self.lines if name in line for match in _ASKED_FIELDS.finditer(line))
        return any(name in fields.split(",") for fields in asked)

    def _does_away_with(self, name: str) -> bool:
        """Whether the note is a decision that names something as its past, or as what it removes."""
        naming = (
            (at, line) for at, line in enumerate(self.lines if self.profile.typed else (), 1) if name in line
        )
        return any(self.is_past(at) or tells_of_removal(line, name) for at, line in naming)


def _is_markup(subject: str, line: str) -> bool:
    is_commented_out = line.lstrip().startswith("<!--") and subject not in line.partition("-->")[2]
    return is_commented_out or line.lstrip(" \t-").startswith("#+") or f"![{subject}]" in line


def _is_linked(path: str, line: str) -> bool:
    return f"]({path}" in line


def _is_misplaced(flag: Flag) -> bool:
    """Whether a path that was never there is a slip for the one file of its name, and not a sample."""
    is_near = abs(flag.subject.count("/") - flag.replacement.count("/")) <= 1
    return is_near and flag.subject != flag.replacement.replace(" ", "") and not _is_placeholder(flag.subject)


def _is_anothers(name: str, line: str) -> bool:
    """Whether a name is another program's flag, a linked project, part of `db.Model`, or a product."""
    if _OTHER_PROGRAM.search(line[:500].partition(name)[0]):
        return True
    if not _is_path(name) and any(name in address for address in _ADDRESS.findall(line)):
        return True
    if not (name.isalpha() and _is_plain(name)) and not _PRODUCT.fullmatch(name):
        return False
    # Code is set off by backticks, by `+` in AsciiDoc, and by `~` or `=` in Org.
    return not re.search(rf"[`+~=]-*{name}\b|{name}\(", line)


def _counts_in_code(flag: Flag, line: str) -> bool:
    """Sample code makes its names up, but a path in a command or a listing is meant."""
    if flag.since is None or flag.label is Label.CHANGED:
        return False
    if not _is_path(flag.subject):
        return bool(flag.replacement)
    # Above a sample, a comment often says in which file it could stand.
    return not (_is_placeholder(flag.subject) or line.lstrip().startswith(("//", "# ")))


def _is_plain(subject: str) -> bool:
    word = subject.removesuffix("/")
    return word.isalpha() and (word[1:].islower() or word.isupper())


def _is_path(subject: str) -> bool:
    return "/" in subject or is_file_name(subject)


def _is_placeholder(path: str) -> bool:
    return path.rpartition("/")[2].partition(".")[0].lower() in _PLACEHOLDERS
