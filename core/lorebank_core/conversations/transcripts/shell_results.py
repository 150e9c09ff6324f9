"""The exit status in what a client's shell tool has answered. Transcripts and hooks get the same answers."""

import re
from collections.abc import Iterator

from lorebank_core.conversations.transcripts.events import Exit
from lorebank_core.conversations.transcripts.json_values import text_at, value_at

_INTERRUPTED = 130
_HELD_AT_EACH_END = 4000
_LONGEST_ENDING = 1000

_GEMINI_START = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_GEMINI_FILLING = re.compile(r"^(?:Stderr: )?\(empty\)$|^Stderr: ", re.MULTILINE)
# Newer versions leave out each line that has nothing to tell, and so a status of 0.
_GEMINI_ENDING = re.compile(
    r"(?:\nError: \(none\))?(?:\nExit Code: (?P<status>\S+))?(?:\nSignal: (?:\(none\)|0|(?P<signal>\S+)))?"
    r"(?:\nBackground PIDs: .*)?\Z"
)
_COPILOT_ENDING = re.compile(r"<(?:exited|shellId: [^<>\n]{1,200} completed) with exit code (\d+)>")
_VSCODE_ENDING = re.compile(r"\nCommand exited with code (\d+)\s*\Z")
_CLINE_FAILURE = re.compile(r"\[Command exited with code (\d+)\]\n?")
_CLINE_RUNNING = ("The user chose to proceed", "The command was still starting", "[Command is still running")
_OLDER_CLINE_START = re.compile(
    r"Command (?:failed with |executed successfully \()exit code (\d+)\)?\.(?:\nOutput:\n)?"
)


def exit_with(call: str, status: object, output: str) -> Iterator[Exit]:
    """Yields nothing for a status that is no number, or that of a command which the user has interrupted."""
    if isinstance(status, str) and status.isdecimal() and len(status) <= 10:
        status = int(status)
    if isinstance(status, int) and status >= 0 and status != _INTERRUPTED:
        yield Exit(call, status != 0, output)


def shortened(exit_: Exit) -> Exit:
    """Keeps both ends of the output, for a reader that holds a whole session in memory."""
    if len(exit_.output) <= 2 * _HELD_AT_EACH_END:
        return exit_
    # Only whole lines stay, because a secret that has lost its start would not be recognised.
    start = exit_.output[:_HELD_AT_EACH_END].rpartition("\n")[0]
    end = exit_.output[-_HELD_AT_EACH_END:].partition("\n")[2]
    return Exit(exit_.id, exit_.has_failed, f"{start}\n\n{end}")


def gemini_exit(call: str, text: str) -> Iterator[Exit]:
    body = text.rpartition("\nProcess Group PGID: ")[0]
    start, ending = _GEMINI_START.search(body), _ending_of(body, _GEMINI_ENDING)
    if start and ending and not ending["signal"]:
        output = _GEMINI_FILLING.sub("", body[start.end() : ending.start()])
        yield from exit_with(call, ending["status"] or 0, output)


def copilot_exit(call: str, text: str) -> Iterator[Exit]:
    # What hooks have added may follow the status.
    at = max(text.rfind("<exited with "), text.rfind("<shellId: "))
    if ending := _COPILOT_ENDING.match(text, at):
        yield from exit_with(call, ending[1], text[:at])


def vscode_exit(call: str, text: str) -> Iterator[Exit]:
    """Yields only a failure, since the text does not tell a success from an unknown status."""
    text = text.partition("\n<PreToolUse-context>")[0]
    if ending := _ending_of(text, _VSCODE_ENDING):
        yield from exit_with(
            call, ending[1], text[: ending.start()].replace("Command produced no output", "")
        )


def cline_exit(call: str, result: object) -> Iterator[Exit]:
    """Takes the result of one of a call's commands."""
    text, has_succeeded = text_at(result, "result"), value_at(result, "success")
    if has_succeeded and not text.startswith(_CLINE_RUNNING):
        yield Exit(call, False, text)
    elif has_succeeded is False and (start := _CLINE_FAILURE.match(text)):
        yield from exit_with(call, start[1], text[start.end() :])


def older_cline_exit(call: str, text: str) -> Iterator[Exit]:
    if start := _OLDER_CLINE_START.match(text):
        yield from exit_with(call, start[1], text[start.end() :])


def cursor_exit(call: str, result: object) -> Iterator[Exit]:
    if isinstance(result, dict) and not (result.get("rejected") or result.get("isRunningInBackground")):
        output = text_at(result, "output") or f"{text_at(result, 'stdout')}\n{text_at(result, 'stderr')}"
        yield from exit_with(call, result.get("exitCodeV2", result.get("exitCode")), output)


def _ending_of(text: str, ending: re.Pattern[str]) -> re.Match[str] | None:
    return ending.search(text, max(len(text) - _LONGEST_ENDING, 0))
