"""Following each failed command of a session, to see whether it was made to work.

What comes next after an error is seldom its fix. So a fix counts only if the same job then succeeds.
"""

from lorebank_core.analysis.error_lines import at_both_ends, may_show_trouble, telling_lines
from lorebank_core.analysis.shell import Command, commands_in
from lorebank_core.conversations.transcripts.attempts import Attempt, wording_of
from lorebank_core.conversations.transcripts.cleaning import MOST_ERROR_LINES
from lorebank_core.conversations.transcripts.jobs import Job, is_idle
from lorebank_core.values.conversations import Whereabouts

_MOST_CALLS_LATER = 25
_MOST_OPEN = 5
_PASSING_ON = ("tail", "head", "tee", "cat")


class Recoveries:
    """The failures of one session that may still be overcome."""

    def __init__(self) -> None:
        self._open: list[Attempt] = []
        self._unexplained: list[Attempt] = []
        """Those that were just overcome, on which the assistant's next words may be."""

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    def note_prompt(self, text: str) -> None:
        """A failure waits for its fix over a prompt or two, in which the user may give the hint."""
        self._unexplained = []
        for attempt in self._open:
            attempt.take_prompt(text)
        self._age(_MOST_CALLS_LATER // 2)

    def note_reply(self, text: str) -> None:
        for attempt in [*self._open, *self._unexplained]:
            attempt.said.append(text)
        self._unexplained = []

    def note_edit(self, files: list[str], where: Whereabouts) -> None:
        for attempt in self._open:
            attempt.take_edits(files, where)
        self._age(1)

    def note_failure(self, line: str, output: str, where: Whereabouts) -> list[Attempt]:
        """Returns the attempt that begins, if the error is a new one and says something."""
        self._age(1)
        attempt = Attempt(line, where, at_both_ends(telling_lines(output, line), MOST_ERROR_LINES))
        if not (attempt.lines and attempt.commands):
            return []
        for earlier in self._open:
            if earlier.has_error_of(attempt.lines) and earlier.job.is_done_by(attempt.job):
                earlier.steps, earlier.edited, earlier.said, earlier.hint = (
                    [],
                    [],
                    [],
                    "",
                )  # It has not helped.
                return []
        self._open = [*self._open, attempt][-_MOST_OPEN:]
        return [attempt]

    def note_success(self, line: str, output: str, where: Whereabouts) -> list[Attempt]:
        """Returns the attempts whose job has now been done."""
        commands = commands_in(line) if self._open else []
        jobs = {at: Job.of(each) for at, each in enumerate(commands) if not is_idle(each)}
        edited = [file for at in jobs for file in commands[at].files_written]
        passed = []
        for attempt in list(self._open):
            at = next((at for at, job in jobs.items() if attempt.job.is_done_by(job)), None)
            attempt.take_edits(edited if at is None else (), where)
            if at is None:
                attempt.steps += [(line, where)] * any(not each.only_looks for each in jobs.values())
            elif _has_succeeded(commands[at:], output):
                self._open.remove(attempt)
                # A message that the successful run prints too was only noise.
                noise = {wording_of(each) for each in telling_lines(output, line)}
                attempt.lines = [each for each in attempt.lines if wording_of(each) not in noise]
                attempt.passed = line
                passed.append(attempt)
        self._unexplained += passed
        self._age(1)
        return passed

    def _age(self, calls: int) -> None:
        for attempt in self._open:
            attempt.calls_since += calls
        self._open = [each for each in self._open if each.calls_since <= _MOST_CALLS_LATER]


def _has_succeeded(commands: list[Command], output: str) -> bool:
    """Whether the first of a line's last commands has succeeded, given that the line has."""
    if all(each.then in ("", "&&") for each in commands):
        return True
    # After a pipe only the output can tell, and only if it is passed on.
    is_passed_on = all(each.then in ("", "|") for each in commands) and all(
        each.program in _PASSING_ON for each in commands[1:]
    )
    return is_passed_on and bool(output.strip()) and not may_show_trouble(output)
