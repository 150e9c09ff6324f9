"""A failed command, and whether what was done until it succeeded is a fix worth telling."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from lorebank_core.analysis.error_words import error_words, own_words_of
from lorebank_core.analysis.shell import commands_in
from lorebank_core.conversations.transcripts.cleaning import MOST_STEPS
from lorebank_core.conversations.transcripts.jobs import SAYS_HOW_MUCH, Job, acting_in, name_of
from lorebank_core.values.conversations import Failure, Whereabouts

_MOST_SENTENCES = 40
_LEAST_SHARED = 3
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_GIVES_CAUSE = re.compile(
    r"\b(?:because|cause[ds]?|needs?|requires?|must|(?:issue|problem|fix) (?:is|was))\b"
)
_SOURCE_CODE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|c|cc|cpp|h|hpp|php|swift|vue|scala)$")
_PROSE = re.compile(r"\.(?:md|rst|adoc)$")
_SLIP_IN_CODE = re.compile(
    r"(?:Type|Attribute|Key|Index|Value|Reference)Error|error(?:\[E| TS| CS)\d|:\d+: error"
)
_LACKS_PACKAGE = re.compile(r"no module named|cannot find (?:module|package)|(?:command|\S:) not found", re.I)
_INSTALLS = ("install", "add", "get", "i", "ci", "sync")


@dataclass(eq=False)
class Attempt:
    """A command that failed with an error of its own, and what has been done since."""

    line: str
    where: Whereabouts
    lines: list[str]
    steps: list[tuple[str, Whereabouts]] = field(default_factory=list)
    edited: list[tuple[str, Whereabouts]] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    hint: str = ""
    """What the user has said of its cause."""
    passed: str = ""
    calls_since: int = 0

    def __post_init__(self) -> None:
        self.commands = acting_in(self.line)

    @property
    def job(self) -> Job:
        return Job.of(self.commands[-1])

    def has_error_of(self, lines: Iterable[str]) -> bool:
        return not {wording_of(each) for each in self.lines}.isdisjoint(map(wording_of, lines))

    def take_prompt(self, text: str) -> None:
        self.hint = f"The user said: {text}" if _GIVES_CAUSE.search(text[:300]) else self.hint

    def take_edits(self, files: Iterable[str], where: Whereabouts) -> None:
        self.edited += [(file, where) for file in files if not _PROSE.search(file)][: MOST_STEPS + 1]

    def failure(
        self, is_here: Callable[[Whereabouts], bool], path_of: Callable[[str, Whereabouts], str]
    ) -> Failure:
        """The failure as it is kept. A fix that was partly made in another project is left out."""
        edits, explanation = self._telling_edits(), self._explanation() if self.passed else ""
        steps = tuple(dict.fromkeys(step for step, _ in self.steps))
        edited = tuple(dict.fromkeys(path_of(*each) or name_of(each[0]) for each in edits))
        is_fix = (
            self.passed
            and bool(steps or edited or self.hint or self._is_run_differently())
            # Among many changes, nobody can tell which was the fix.
            and len(steps) + len(edited) <= MOST_STEPS
            and not (self._is_ordinary_work(edited, explanation) or self._is_obvious(edited))
            and all(is_here(where) for _, where in [*self.steps, *edits])
        )
        if not is_fix:
            return Failure(self.line, tuple(self.lines))
        return Failure(self.line, tuple(self.lines), steps, edited, self.passed, explanation)

    def _telling_edits(self) -> list[tuple[str, Whereabouts]]:
        """Edits of code are beside the point if another program or setting then did the job."""
        is_apart = self.passed and _launch_of(self.passed) != _launch_of(self.line)
        return [each for each in self.edited if not (is_apart and _SOURCE_CODE.search(each[0]))]

    def _is_run_differently(self) -> bool:
        new_folders = _folders_of(self.passed) - _folders_of(self.line)
        before, after = _wording_of_line(self.line), _wording_of_line(self.passed)
        return bool(new_folders) or (before != after and not self._has_mended_a_path(before, after))

    def _has_mended_a_path(self, before: list[str], after: list[str]) -> bool:
        """Whether only a path that the error names was changed, which is right in one folder alone."""
        paths = [word for each in self.commands for word in each.bare[1:] if "/" in word]
        refused = {name_of(path) for path in paths if any(path in line for line in self.lines)}
        return len(before) == len(after) and all(
            old == new or old in refused for old, new in zip(before, after, strict=True)
        )

    def _is_ordinary_work(self, edited: Iterable[str], explanation: str) -> bool:
        """Whether code was worked on until it ran. No edit is kept, so only words could tell it."""
        return any(map(_SOURCE_CODE.search, edited)) and (
            self.job.runs_tests or any(map(_SLIP_IN_CODE.search, self.lines)) or not explanation
        )

    def _is_obvious(self, edited: Iterable[str]) -> bool:
        """Whether a package was missing, and was only installed or looked for in another interpreter."""
        if any(edited) or not _LACKS_PACKAGE.search(self.lines[-1]):
            return False
        before, after = _launch_of(self.line), _launch_of(self.passed)
        if before[-1:] == after[-1:] and before != after:
            return False  # A variable has told it where to look.
        own, lines = list(map(Job.of, self.commands)), [*(step for step, _ in self.steps), self.passed]
        return all(
            not set(job.arguments[:2]).isdisjoint(_INSTALLS) or any(each.is_done_by(job) for each in own)
            for line in lines
            for job in map(Job.of, acting_in(line))
        )

    def _explanation(self) -> str:
        """The user's hint, and the assistant's sentences on the error or its fix."""

        def words_in(*texts: str) -> set[str]:
            return set(own_words_of("\n".join(["of", *texts])))

        done = [text for text, _ in [*self.steps, *self.edited]]
        of_fix, of_error = words_in(*done, self.passed) - words_in(self.line), words_in(*self.lines)

        def is_about_it(sentence: str) -> bool:
            words, gives_cause = words_in(sentence), bool(_GIVES_CAUSE.search(sentence))
            return 2 * len(words & of_fix) + len(words & of_error) + gives_cause >= _LEAST_SHARED

        sentences = [each for text in self.said for each in _SENTENCE_END.split(text)][:_MOST_SENTENCES]
        return " ".join(dict.fromkeys([self.hint, *filter(is_about_it, sentences)])).strip()


def wording_of(message: str) -> tuple[str, ...]:
    return tuple(each.text for each in error_words(message))


def _launch_of(line: str) -> tuple[str, ...]:
    """The variables, wrappers and program of a line's last job."""
    command = acting_in(line)[-1]
    return command.words[: len(command.words) - len(command.bare) + 1]


def _folders_of(line: str) -> set[str]:
    return {name_of(each.bare[-1]) for each in commands_in(line) if each.program == "cd"}


def _wording_of_line(line: str) -> list[str]:
    """A line without what makes no difference to an error: its pipes, its folders and how much it prints."""
    return [
        name_of(word) if at > len(command.words) - len(command.bare) else word
        for command in acting_in(line)
        for at, word in enumerate(command.words)
        if not SAYS_HOW_MUCH.fullmatch(word)
    ]
