"""What an earlier release stored of a transcript, and today's reading of it shows to be doubled or nobody's.

An exchange that the transcript no longer has is none of that, and stays.
"""

from collections.abc import Sequence

from lorebank_core.store.exchange_likeness import is_distinctive, is_padded, is_same_text, texts_of
from lorebank_core.values.conversations import Closing, Exchange


def is_leftover(unchecked: Exchange, checked: Sequence[Exchange], closing: Closing) -> bool:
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
    """The transcript covers its time and has its replies, but does not count its prompt as the user's."""
    span = closing.conversation
    if not span.started_at <= unchecked.at <= span.ended_at:
        return False
    return is_distinctive(*unchecked.replies) or all(
        each.at != unchecked.at for each in checked if each.prompt
    )
