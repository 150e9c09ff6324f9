"""Telling whether two readings gave the same words, and joining what each of them has."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from lorebank_core.credentials.detector import REDACTED
from lorebank_core.values.conversations import Closing, Exchange

_DISTINCTIVE_CHARACTERS = 40


def is_distinctive(*texts: str) -> bool:
    """Whether these words are unlikely to be said twice, as "Go on" and "Done" are."""
    return sum(map(len, texts)) >= _DISTINCTIVE_CHARACTERS


def is_same_text(one: str, other: str) -> bool:
    """Whether two texts are the same but for redaction. Two releases may hide different secrets in a text."""
    return one == other or _fits(one, other) or _fits(other, one)


def is_beginning_of(start: str, whole: str) -> bool:
    """Whether `whole` begins with `start`. A client may save a reply while it is still being written."""
    return whole.startswith(start) or is_same_text(start, whole)


def is_padded(prompt: str, own_words: str) -> bool:
    """Whether a prompt is the user's own words with a client's lines before or after them."""
    return bool(own_words) and f"\n{own_words}\n" in f"\n{prompt}\n"


def have_same_course(one: Exchange, other: Exchange) -> bool:
    """Whether the replies of one exchange are the beginning of the other's."""
    return all(
        is_beginning_of(first, second) or is_beginning_of(second, first)
        for first, second in zip(one.replies, other.replies, strict=False)
    )


def texts_of(exchange: Exchange) -> tuple[str, ...]:
    """What the assistant said and touched."""
    return (*exchange.replies, *exchange.commands, *exchange.files)


def joined_replies(old: Sequence[str], new: Sequence[str], elsewhere: Collection[str]) -> tuple[str, ...]:
    """Merges old and new replies in order, each once, without new ones that a neighbouring exchange has."""
    joined: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        olds, news = old[start:end], [] if tag == "equal" else new[new_start:new_end]
        news = [
            each for each in news if each not in elsewhere and not any(_is_cut(each, one) for one in olds)
        ]
        joined += [each for each in olds if not any(is_beginning_of(each, one) for one in news)] + news
    return tuple(joined)


def _is_cut(start: str, whole: str) -> bool:
    return len(start) < len(whole) and whole.startswith(start)


def _fits(redacted: str, text: str) -> bool:
    if REDACTED not in redacted:
        return False
    first, *middle, last = redacted.split(REDACTED)
    position = len(first)
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return bool(first or last) and text.startswith(first) and text.endswith(last, position)


def is_leftover(unchecked: Exchange, checked: Sequence[Exchange], closing: Closing) -> bool:
    """Whether a whole reading of the transcript shows a stored exchange to be a double, or nobody's words."""
    if closing.is_discarded or unchecked.at in closing.withheld:
        return True
    replies = [reply for each in checked for reply in each.replies] if unchecked.replies else []
    if not all(any(is_same_text(each, one) for one in replies) for each in unchecked.replies):
        return False
    if not unchecked.prompt:
        commands = {command for each in checked for command in each.commands}
        return bool(unchecked.replies or (texts_of(unchecked) and commands.issuperset(unchecked.commands)))
    return any(_is_double(unchecked, each) for each in checked) or _is_interjection(
        unchecked, checked, closing
    )


def _is_double(unchecked: Exchange, checked: Exchange) -> bool:
    has_prompt = is_padded(unchecked.prompt, checked.prompt) or is_same_text(unchecked.prompt, checked.prompt)
    return has_prompt and (not unchecked.replies or unchecked.replies[0] in checked.replies)


def _is_interjection(unchecked: Exchange, checked: Sequence[Exchange], closing: Closing) -> bool:
    """Whether the transcript covers an exchange's time and replies, but has no such prompt of the user's."""
    span = closing.conversation
    if not span.started_at <= unchecked.at <= span.ended_at:
        return False
    return is_distinctive(*unchecked.replies) or all(
        each.at != unchecked.at for each in checked if each.prompt
    )
