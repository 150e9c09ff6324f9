"""Following each failed command of a session, to see whether it was made to work, and by what.

What comes next after an error is seldom its fix. So a fix counts only if the same job then succeeds, and
something was done for it that the error did not call for by itself.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from lorebank_core.analysis.error_lines import at_both_ends, shows_an_error, telling_lines
from lorebank_core.analysis.error_words import error_words, own_words_of
from lorebank_core.analysis.shell import Command, commands_in
from lorebank_core.conversations.transcripts.cleaning import MOST_ERROR_LINES, MOST_STEPS
from lorebank_core.conversations.transcripts.jobs import Job, is_idle
from lorebank_core.values.conversations import Failure, Whereabouts

_MOST_CALLS_LATER = 25
_MOST_OPEN = 5
_MOST_SENTENCES = 40
_LEAST_SHARED = 3
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_GIVES_CAUSE = re.compile(
    r"\b(?:because|cause[ds]?|needs?|requires?|must|(?:issue|problem|fix) (?:is|was))\b"
)
_SOURCE_CODE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|c|cc|cpp|h|hpp|php|swift|vue|scala)$")
_LACKS_PACKAGE = re.compile(r"no module named|cannot find (?:module|package)|(?:command|\S:) not found", re.I)
_INSTALLS = re.compile(r"(?:install|add|get|i|ci|sync)")


@dataclass(eq=False)
class Attempt:
    """A command that failed with an error of its own, and what has been done since."""

    line: str
    where: Whereabouts
    lines: list[str]
    named_files: set[str]
    """The names of the files that the command or its output has. To edit one of those is ordinary work."""
    steps: list[tuple[str, Whereabouts]] = field(default_factory=list)
    edited: list[tuple[str, Whereabouts]] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    passed: str = ""
    calls_since: int = 0

    def __post_init__(self) -> None:
        self.jobs = list(map(Job.of, _acting_in(self.line)))

    def has_error_of(self, lines: Iterable[str]) -> bool:
        return not {_wording(each) for each in self.lines}.isdisjoint(map(_wording, lines))

    def failure(
        self, is_here: Callable[[Whereabouts], bool], path_of: Callable[[str, Whereabouts], str]
    ) -> Failure:
        """The failure as it is kept. A fix that was partly made in another project is left out."""
        if not (self.passed and all(is_here(where) for _, where in [*self.steps, *self.edited])):
            return Failure(self.line, tuple(self.lines))
        steps = tuple(dict.fromkeys(step for step, _ in self.steps))
        edited = tuple(dict.fromkeys(path_of(*each) or _name_of(each[0]) for each in self.edited))
        return Failure(self.line, tuple(self.lines), steps, edited, self.passed, self._explanation())

    def pass_with(self, line: str) -> bool:
        """Takes a success of the job. Returns whether it shows a fix that is worth telling."""
        is_changed, is_test = _wording_of_line(line) != _wording_of_line(self.line), self.jobs[-1].runs_tests
        in_code = [each for each in self.edited if _SOURCE_CODE.search(each[0])]
        if in_code and is_test and not is_changed:
            return False  # Code was worked on until its tests passed.
        ordinary = [each for each in in_code if is_changed or _name_of(each[0]) in self.named_files]
        self.edited = [each for each in self.edited if each not in ordinary]
        # Among many changes, nobody can tell which was the fix.
        changes = len({text for text, _ in [*self.steps, *self.edited]})
        if (changes or is_changed) and changes <= MOST_STEPS and not self._is_obvious(line):
            self.passed = line
        return bool(self.passed)

    def _is_obvious(self, line: str) -> bool:
        """Whether a package was missing, and was only installed or looked for elsewhere."""
        if self.edited or not _LACKS_PACKAGE.search(self.lines[-1]):
            return False
        jobs = [
            Job.of(each) for text in [*(step for step, _ in self.steps), line] for each in _acting_in(text)
        ]
        return all(
            any(map(_INSTALLS.fullmatch, job.arguments[:2])) or any(own.is_done_by(job) for own in self.jobs)
            for job in jobs
        )

    def _explanation(self) -> str:
        """The assistant's sentences on the error or its fix."""

        def words_in(*texts: str) -> set[str]:
            return set(own_words_of("\n".join(["of", *texts])))

        of_fix = words_in(*(text for text, _ in [*self.steps, *self.edited]), self.passed) - words_in(
            self.line
        )
        of_error = words_in(*self.lines)

        def is_about_it(sentence: str) -> bool:
            words, gives_cause = words_in(sentence), bool(_GIVES_CAUSE.search(sentence))
            return 2 * len(words & of_fix) + len(words & of_error) + gives_cause >= _LEAST_SHARED

        sentences = [each for text in self.said for each in _SENTENCE_END.split(text)][:_MOST_SENTENCES]
        return " ".join(dict.fromkeys(filter(is_about_it, sentences)))


class Recoveries:
    """The failures of one session that may still be overcome."""

    def __init__(self) -> None:
        self._open: list[Attempt] = []
        self._unexplained: list[Attempt] = []
        """Those that were just overcome, on which the assistant's next words may be."""

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    def note_prompt(self) -> None:
        """A failure waits for its fix over a prompt or two, in which the user may give the hint."""
        self._unexplained = []
        self._age(_MOST_CALLS_LATER // 2)

    def note_reply(self, text: str) -> None:
        for attempt in [*self._open, *self._unexplained]:
            attempt.said.append(text)
        self._unexplained = []

    def note_edit(self, files: list[str], where: Whereabouts) -> None:
        for attempt in self._open:
            attempt.edited += [(file, where) for file in files[: MOST_STEPS + 1]]
        self._age(1)

    def note_failure(self, line: str, output: str, where: Whereabouts) -> list[Attempt]:
        """Returns the attempt that begins, if the error is a new one and says something."""
        self._age(1)
        lines = at_both_ends(telling_lines(output, line), MOST_ERROR_LINES)
        attempt = Attempt(line, where, lines, set(re.findall(r"[\w.-]+", f"{line} {output[-30_000:]}")))
        if not (lines and attempt.jobs):
            return []
        for earlier in self._open:
            if earlier.has_error_of(lines) and earlier.jobs[-1].is_done_by(attempt.jobs[-1]):
                earlier.steps, earlier.edited, earlier.said = [], [], []  # None of that has helped.
                return []
        self._open = [*self._open, attempt][-_MOST_OPEN:]
        return [attempt]

    def note_success(self, line: str, output: str, where: Whereabouts) -> list[Attempt]:
        """Returns the attempts that this success shows to be overcome."""
        commands = _acting_in(line) if self._open else []
        # After a pipe or `|| true`, only the output can tell whether the command itself has succeeded.
        is_hidden = any(each.then not in ("", "&&") for each in commands)
        if not commands or (is_hidden and shows_an_error(output)):
            self._age(1)
            return []
        jobs, overcome = list(map(Job.of, commands)), []
        for attempt in list(self._open):
            if not any(map(attempt.jobs[-1].is_done_by, jobs)):
                attempt.steps += [(line, where)] * (not all(each.only_looks for each in jobs))
            elif not any(each.then == "&" for each in commands):
                self._open.remove(attempt)
                # A message that the successful run prints too was only noise.
                noise = {_wording(each) for each in telling_lines(output, line)}
                attempt.lines = [each for each in attempt.lines if _wording(each) not in noise]
                if attempt.lines and attempt.pass_with(line):
                    overcome.append(attempt)
        self._unexplained += overcome
        self._age(1)
        return overcome

    def _age(self, calls: int) -> None:
        for attempt in self._open:
            attempt.calls_since += calls
        self._open = [each for each in self._open if each.calls_since <= _MOST_CALLS_LATER]


def _acting_in(line: str) -> list[Command]:
    return [each for each in commands_in(line) if not is_idle(each)]


def _wording(message: str) -> tuple[str, ...]:
    return tuple(each.text for each in error_words(message))


def _wording_of_line(line: str) -> list[list[str]]:
    """A line without what makes no difference to an error: its pipes, its folders and how much it prints."""

    def words_of(command: Command) -> list[str]:
        program = len(command.words) - len(command.bare)
        arguments = (
            _name_of(each) for each in command.bare[1:] if not re.fullmatch(r"-[vqsx]+|--verbose", each)
        )
        return [*command.words[: program + 1], *arguments]

    return list(map(words_of, _acting_in(line)))


def _name_of(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
