"""Making every field fit to be stored: without secrets, and within its limit."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from lorebank_core.credentials.detector import redacted
from lorebank_core.text import one_line
from lorebank_core.values.conversations import Conversation, Exchange, Failure, Part

LONGEST_MESSAGE = 20_000
MOST_TOUCHED = 40
MOST_FAILURES, MOST_ERROR_LINES, MOST_STEPS = 10, 3, 4

_LONGEST_SECRET = 8000
_LONGEST_LINE = 200
_LONGEST_OF_FAILURE = 300
_NOT_IN_ID = re.compile(r"[^A-Za-z0-9_.-]+|^[.-]")
_CUT = "\n[…the rest was too long to keep]"


def bounded(text: str) -> str:
    """Cuts a text to what cleaning will look at, plus one character to show that there was more."""
    return text[: LONGEST_MESSAGE + _LONGEST_SECRET + 1]


def clean_message(text: str) -> str:
    safe = _safe(text, LONGEST_MESSAGE).replace("\r\n", "\n").strip()
    is_whole = len(safe) <= LONGEST_MESSAGE and len(text) <= LONGEST_MESSAGE + _LONGEST_SECRET
    return safe if is_whole else safe[: LONGEST_MESSAGE - len(_CUT)] + _CUT


def clean_line(text: str, length: int = _LONGEST_LINE) -> str:
    return one_line(_safe(text, length), length)


def clean_id(text: str) -> str:
    return _NOT_IN_ID.sub("_", _safe(text, _LONGEST_LINE))[:_LONGEST_LINE]


def clean_conversation(conversation: Conversation) -> Conversation:
    lines = {
        name: clean_line(getattr(conversation, name)) for name in ("client", "title", "remote", "branch")
    }
    ids = {name: clean_id(getattr(conversation, name)) for name in ("parent", "session")}
    id_ = clean_id(conversation.id) or "unnamed"
    return replace(conversation, **lines, **ids, id=id_, folder=clean_path(conversation.folder))


def clean_path(path: str) -> str:
    return _safe(path, 0)[:4096]


def clean_part(part: Part) -> Part:
    """Cleans a part that comes from elsewhere, such as another machine or an export."""
    return replace(
        part,
        conversation=clean_conversation(part.conversation),
        exchanges=list(map(clean_exchange, part.exchanges)),
    )


def clean_exchange(exchange: Exchange) -> Exchange:
    def lines(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(clean_line, texts))))[:MOST_TOUCHED]

    return replace(
        exchange,
        prompt=clean_message(exchange.prompt),
        replies=tuple(filter(None, map(clean_message, exchange.replies))),
        files=lines(exchange.files),
        commands=lines(exchange.commands),
        branch=clean_line(exchange.branch),
        failures=tuple(map(_clean_failure, exchange.failures[:MOST_FAILURES])),
    )


def _clean_failure(failure: Failure) -> Failure:
    lines, steps, edited = (
        failure.lines[:MOST_ERROR_LINES],
        failure.steps[:MOST_STEPS],
        failure.edited[:MOST_STEPS],
    )
    few = replace(failure, lines=lines, steps=steps, edited=edited)
    return few.with_texts(lambda text: clean_line(text, _LONGEST_OF_FAILURE))


def _safe(text: str, length: int) -> str:
    """Redacts before any cut, which could leave a secret's start unrecognised."""
    start = text[: length + _LONGEST_SECRET].replace("\0", "")
    return redacted(start.encode(errors="replace").decode())
