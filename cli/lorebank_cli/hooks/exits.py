"""Whether the command of a hook's event has failed. Only its exit status counts."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from lorebank_core.analysis.error_lines import shows_an_error
from lorebank_core.conversations.transcripts import shell_results
from lorebank_core.conversations.transcripts.events import Exit
from lorebank_core.conversations.transcripts.json_files import decoded
from lorebank_core.conversations.transcripts.json_values import Record, records_at, text_at, value_at

_EXIT_CODE = re.compile(r"Exit code \d")
_TAIL_BYTES = 2 << 20
_TRIES, _PAUSE_SECONDS = 5, 0.02


def failed_output(given: Record) -> str:
    """The output of a command that has ended with another status than 0. Empty for any other event."""
    # Claude Code sends the same event for a timeout and an interruption, but without a status.
    if _EXIT_CODE.match(error := text_at(given, "error")) and not given.get("is_interrupt"):
        return error
    if "turn_id" in given and (output := text_at(given, "tool_response")):
        return output if _has_failed_in_codex(given, output) else ""
    # Cursor gives no status either, but has other types for a timeout and a refusal.
    if given.get("failure_type") == "error" and not given.get("is_interrupt"):
        return text_at(given, "error_message")
    return "\n".join(each.output for each in _exits_in(given) if each.has_failed)


def _exits_in(given: Record) -> Iterator[Exit]:
    """Each of the other clients has the tool's answer under a key of its own."""
    yield from shell_results.gemini_exit("", text_at(given, "tool_response", "llmContent"))
    yield from shell_results.copilot_exit("", text_at(given, "tool_result", "text_result_for_llm"))
    if given.get("tool_name") == "run_in_terminal":
        yield from shell_results.vscode_exit("", text_at(given, "tool_response"))
    yield from shell_results.cursor_exit("", decoded(text_at(given, "tool_output")))
    yield from shell_results.older_cline_exit("", answer := text_at(given, "postToolUse", "result"))
    for result in records_at(decoded(answer)):
        yield from shell_results.cline_exit("", result)


def _has_failed_in_codex(given: Record, output: str) -> bool:
    """Codex's event lacks the status. Its transcript has it, though perhaps only in a moment."""
    path, call = text_at(given, "transcript_path"), text_at(given, "tool_use_id")
    for tries_left in reversed(range(_TRIES) if call and os.path.isfile(path) else ()):
        if (has_failed := _reported_failure(path, call)) is not None:
            return has_failed
        if not (tries_left and shows_an_error(output)):
            break
        time.sleep(_PAUSE_SECONDS)
    return False


def _reported_failure(path: str, call: str) -> bool | None:
    from lorebank_core.conversations.transcripts.readers.codex_items import exit_in_report

    tail = b""
    with suppress(OSError), open(path, "rb") as file:  # Then the status is unknown.
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        tail = file.read(_TAIL_BYTES)
    if (at := tail.rfind(f'"{call}"'.encode(errors="replace"))) < 0:
        return None
    line = tail[tail.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]
    payload = value_at(decoded(line), "payload")
    return next((each.has_failed for each in exit_in_report(value_at(payload, "item") or payload)), None)
