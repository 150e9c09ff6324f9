"""The hits that are strong enough to be told for a prompt."""

import math

from lorebank_core.analysis.analyser import query_words
from lorebank_core.recall.items import item_of
from lorebank_core.search.kind import Corpus
from lorebank_core.search.newest import time_question
from lorebank_core.search.ranking import EXACT
from lorebank_core.search.searcher import Searcher
from lorebank_core.values.call import Call
from lorebank_core.values.hooks import MOST_ITEMS, RECALLED_PROMPT_LENGTH, RecalledItem
from lorebank_core.values.search import Hit

# The score that a hit needs for a prompt of so many words. Each further word lowers all scores a little.
_STRONG_SCORE, _USUAL_WORDS, _LOSS_PER_LOG_OF_WORDS = 1.125, 7, 0.15
_LEAST_WORDS = 3


def about_prompt(searcher: Searcher, call: Call, prompt: str) -> list[RecalledItem]:
    # A prompt says what it is about at its start. What follows is often a log or a listing.
    text = prompt.strip()[:RECALLED_PROMPT_LENGTH]
    words = query_words(text)
    count = sum(len(word.terms) // 2 if word.whole is None else 1 for word in words)
    if count < _LEAST_WORDS and not any(word.is_identifier for word in words):
        return []  # Such as "yes, go on", which has been said before, about anything.
    if (question := time_question(text)) and question.subject:
        return []
    results = searcher.search(call, text, MOST_ITEMS)
    least = _STRONG_SCORE - _LOSS_PER_LOG_OF_WORDS * math.log(max(count, _LEAST_WORDS) / _USUAL_WORDS)
    items = (
        item_of(hit, corpus, results.query)
        for hit, corpus in results.hits
        if _strength(hit, corpus) >= least and not hit.is_elsewhere
    )
    # Two passages of one decision are both told by its outcome.
    return list({each.text.partition("\n")[2] or each.text: each for each in items}.values())


def _strength(hit: Hit, corpus: Corpus) -> float:
    """Scores a hit for recall. An exact name match counts in a note, but not as a mention in history."""
    if corpus.is_history:  # Without its prior too, which orders the kinds and says nothing of the match.
        return sum(value for name, value in hit.score.parts.items() if name != EXACT)
    return hit.score.value
