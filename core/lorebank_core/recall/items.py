"""A hit as an item of a hook's message."""

from lorebank_core.replies.passages import shown_range
from lorebank_core.search.kind import Corpus
from lorebank_core.values.hooks import HOOK_OPENING, MOST_CHARACTERS, RecalledItem
from lorebank_core.values.search import Hit, Query

ROOM = MOST_CHARACTERS - len(HOOK_OPENING) - 2
"""One item may fill a message, because one whole passage is worth more than three scraps."""

_GIST_LENGTH = 60
_LEAST_TEXT = 100


def item_of(
    hit: Hit, corpus: Corpus, query: Query, room: int = ROOM, *, is_rule: bool = False
) -> RecalledItem:
    text = corpus.cite(hit, query, room)
    if (excess := len(text) - room) > 0:  # The source, the date and the flags come on top of the length.
        text = corpus.cite(hit, query, max(room - excess - 2 * text.count("\n"), _LEAST_TEXT))
    key = hit.address if corpus.one_hit_per_document else f"{hit.address}:{shown_range(hit)[0]}"
    body = next(
        (line for line in hit.text.split("\n") if len(line) > _GIST_LENGTH // 3 and not line.startswith("#")),
        hit.text,
    )
    return RecalledItem(key, hit.source, text, body[:_GIST_LENGTH], is_rule)


def is_retired(hit: Hit) -> bool:
    return any(flag.is_status and not flag.is_partial for flag in hit.flags)
