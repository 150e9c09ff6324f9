"""The prompts in which a user may have corrected their agent. Words pick them, and an agent judges."""

import re
import time
from collections.abc import Iterator
from itertools import islice, pairwise

from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.conversations import Exchange, StoredConversation
from lorebank_core.values.review import Correction

_DAYS = 30
_MOST_CONVERSATIONS = 100
_MOST_EXCHANGES = 300
_MOST_FOUND = 20
_QUOTE_LENGTH = 280
_LONGEST_PROMPT = 1500
"""A longer prompt is a task or a pasted text, whose rules are for that task."""
_CORRECTS = re.compile(
    r"^\W*(?:no|nope|stop|wait|wrong|actually|nein|non|нет)\b"
    r"|\b(?:don'?t|do not|never|always|from now on|instead"
    r"|(?:should|must)(?:n'?t| not)|(?:I|we)(?: already|'ve)? (?:told|said|asked)|that'?s (?:not|wrong)"
    r"|why did you|we (?:use|prefer)|I prefer|remember (?:to|that))\b|, not \w|不要|别用|不对",
    re.IGNORECASE,
)


def recent_corrections(store: Store, call: Call) -> list[Correction]:
    """The caller's own, in the call's project, the latest first."""
    if not call.project:
        return []
    latest = store.conversations.latest_on(call.caller.author_id, call.project.id, None, _MOST_CONVERSATIONS)
    since = time.time() - _DAYS * 86400
    found = [each for one in latest if one.conversation.ended_at > since for each in _found_in(store, one)]
    return sorted(found, key=lambda each: -each.at)[:_MOST_FOUND]


def _found_in(store: Store, stored: StoredConversation) -> Iterator[Correction]:
    rows = islice(
        store.conversations.exchanges(stored, max(stored.count - _MOST_EXCHANGES, 1)), _MOST_EXCHANGES + 1
    )
    for earlier, row in pairwise(rows):
        prompt = row.exchange.prompt.replace("’", "'")
        if (
            len(prompt) <= _LONGEST_PROMPT
            and not row.exchange.is_delegated
            and (match := _CORRECTS.search(prompt))
        ):
            start = 0 if match.end() < _QUOTE_LENGTH // 2 else prompt.rfind(". ", 0, match.start()) + 1
            yield Correction(
                "…" * bool(start) + one_line(row.exchange.prompt[start:], _QUOTE_LENGTH),
                stored.conversation.address(row.position),
                row.exchange.at or stored.conversation.ended_at,
                _last_deed(earlier.exchange),
            )


def _last_deed(exchange: Exchange) -> str:
    deeds = [*(f"ran `{one_line(each, 80)}`" for each in exchange.commands[-2:])]
    deeds += [f"touched {one_line(each, 80)}" for each in exchange.files[-2:]]
    return ", ".join(deeds or (f"said {one_line(each, 120)!r}" for each in exchange.replies[-1:]))
