"""A conversation as text. What was said is quoted, so that none of it can pass for our own lines."""

from typing import NamedTuple

from lorebank_core.text import one_line, split_lines
from lorebank_core.values.conversations import Exchange

_ENDING_LENGTH = 300


class Rendered(NamedTuple):
    lines: list[str]
    messages: list[tuple[int, str]]
    """The prompt and the replies, each with the number of its first line."""
    touched_from: int
    """The line at which the files, commands and errors begin."""


def rendered(position: int, exchange: Exchange) -> Rendered:
    lines, messages = [f"## Exchange {position}"], []
    speaker = "Summary of the conversation so far:" if exchange.is_summary else "Assistant:"
    asker = "Task from another agent:" if exchange.is_delegated else "User:"
    for label, text in ((asker, exchange.prompt), (speaker, "\n\n".join(exchange.replies))):
        if text:
            lines.append(label)
            messages.append((len(lines) + 1, text))
            lines += [f"> {line}" if line else ">" for line in map(_one_line, split_lines(text))]
    touched_from = len(lines) + 1
    if exchange.files:
        lines.append(f"Files: {', '.join(f'`{each}`' for each in exchange.files)}")
    if exchange.commands:
        lines += ["Commands:", *(f"> {each}" for each in exchange.commands)]
    if exchange.failures:
        lines += ["Errors:", *(f"> {each}" for each in exchange.errors)]
    return Rendered(lines, messages, touched_from)


def ending_of(last: Exchange, length: int = _ENDING_LENGTH) -> str:
    """How a conversation ended, from its last exchange."""
    if not last.replies:
        return one_line(
            f"without an answer to: {last.prompt}" if last.prompt else "in the middle of work", length
        )
    return one_line(
        f"in the middle of work, after: {last.replies[-1]}" if last.is_unfinished else last.replies[-1],
        length,
    )


def _one_line(line: str) -> str:
    """Replaces form feeds and the like with spaces, since some readers also break lines at them."""
    return " ".join(line.splitlines())
