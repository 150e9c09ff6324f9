"""Putting what is current before what it has overtaken. Age alone moves nothing."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from lorebank_core.analysis.stop_words import STOP_WORDS
from lorebank_core.search.kind import Corpus
from lorebank_core.search.ranking import EXACT
from lorebank_core.values.search import Hit

Found = tuple[Hit, Corpus]

OUTDATED_FACTOR = 0.93
RETIRED_FACTOR = 0.75

# The least share of the older hit's score that the newer needs, and of their words that they must share.
_MUCH_THE_SAME = (0.85, 0.5)
_OF_ANOTHER_KIND = (0.7, 0.4)
_SETTLES_IT = (0.6, 0.25)
_REVERSES_IT = (0.7, 0.3)
_MAY_REVERSE_IT = (0.45, 0.3)
_ASKED_BY_NAME = 0.3

_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u9fff]{2,}")
_STEM_LENGTH = 5
_OPEN = re.compile(
    r"\b(?:not (?:yet )?(?:fixed|resolved|solved|working)|un(?:fixed|resolved|solved)|undecided|tbd"
    r"|(?:known|open) (?:issue|bug|problem|question)|status\W{1,6}open|still (?:broken|fail|open))"
    r"|未修复|未解决|未修正",
    re.IGNORECASE,
)
_SETTLED = re.compile(
    r"\b(?:fix(?:ed|es)?|resolved|solved|solution|decided)\b|已修复|已解决|修正済", re.IGNORECASE
)

_REVERSAL = re.compile(
    r"\b(?:revert(?:s|ed|ing)?|revers(?:es|ed)|no longer|(?:roll|switch|go|went|mov|chang)\w* back"
    r"|undo(?:es|ne)|re-?(?:enabl|introduc|add)\w*|restored?|withdrawn?|abandon(?:s|ed)?|after all)\b"
)

_MOST_LOOKED_UP = 3


def current_first(found: Sequence[Found]) -> list[Found]:
    """Moves outdated hits behind those that match nearly as well, and any hit behind a similar newer one."""
    ordered = list(found)
    for at in reversed(range(len(ordered) - 1)):
        while at + 1 < len(ordered) and _yields(ordered[at][0], ordered[at + 1][0]):
            ordered[at : at + 2] = ordered[at + 1], ordered[at]
            at += 1
    for at in range(1, len(ordered)):
        if (
            place := next((each for each in range(at) if _overtakes(ordered[at], ordered[each])), None)
        ) is not None:
            ordered.insert(place, ordered.pop(at))
    # A reversal that matches less well follows the best hit, with a score that keeps it in a short reply.
    for at, (hit, corpus) in enumerate(ordered[1:], start=1):
        best = ordered[0][0]
        if _reverses(hit, best, _MAY_REVERSE_IT):
            score = replace(hit.score, value=max(hit.score.value, _SETTLES_IT[0] * best.score.value))
            del ordered[at]
            ordered.insert(1, (replace(hit, score=score), corpus))
            break
    return ordered


def is_asked_by_name(hit: Hit, rather_than: Hit | None = None) -> bool:
    other = rather_than.score.parts.get(EXACT, 0) if rather_than else 0
    return hit.score.parts.get(EXACT, 0) > other + _ASKED_BY_NAME


def _yields(hit: Hit, to: Hit) -> bool:
    if not hit.flags or to.score.is_weak or is_asked_by_name(hit, to):
        return False
    if _is_retired(hit):
        # What replaces a note is another note or a record, and what reverts a commit is a commit.
        is_alike = (hit.label == "commit") == (to.label == "commit") and not to.history
        if is_alike and not _is_retired(to) and to.score.value > RETIRED_FACTOR * hit.score.value:
            return True
    return not to.flags and to.score.value > OUTDATED_FACTOR * hit.score.value


def _is_retired(hit: Hit) -> bool:
    return any(flag.is_status and not flag.is_partial for flag in hit.flags)


def _reverses(new: Hit, old: Hit, shares: tuple[float, float]) -> bool:
    """Whether a hit says that it takes something back, and speaks of what an earlier one does."""
    if (
        (new.changed or 0) < (old.changed or 0)
        or new.score.value < shares[0] * old.score.value
        or new.score.is_weak
    ):
        return False
    # Only a changelog has entries of different times under one date.
    if new.changed == old.changed and not (new.history and old.history):
        return False
    said = _reversals(f"{new.title}\n{new.text}")
    if not said or _reversals(old.text):
        return False
    old_words = _words(f"{old.title} {old.text}")
    return any(len(words & old_words) >= max(2, shares[1] * len(words)) for words in map(_words, said))


@lru_cache(maxsize=64)
def _reversals(text: str) -> tuple[str, ...]:
    """Returns the lines that take something back. Cached, because each hit is compared with every other."""
    return tuple(filter(_REVERSAL.search, text.lower().split("\n")))


def _overtakes(newer: Found, older: Found) -> bool:
    (new, new_corpus), (old, old_corpus) = newer, older
    if new.changed is None or old.changed is None or new.score.is_weak or (new.flags and not old.flags):
        return False
    if _reverses(new, old, _REVERSES_IT) and not is_asked_by_name(old, new):
        return True
    if new_corpus.is_history and not old_corpus.is_history:
        return False
    resolution = min(new_corpus.time_resolution, old_corpus.time_resolution)
    share = new.score.value / old.score.value if old.score.value > 0 else 0
    if new.changed - old.changed <= resolution or share < _SETTLES_IT[0] or is_asked_by_name(old, new):
        return False
    new_words, old_words = _words(new.text), _words(old.text)
    shared = len(new_words & old_words)
    of_shorter = shared / (min(len(new_words), len(old_words)) or 1)
    if of_shorter >= _SETTLES_IT[1] and _is_open(old) and not _is_open(new) and _is_settled(new):
        return True
    if new.history and not old.history:
        return False
    if new_corpus is not old_corpus:
        return share >= _OF_ANOTHER_KIND[0] and of_shorter >= _OF_ANOTHER_KIND[1]
    return share >= _MUCH_THE_SAME[0] and shared >= _MUCH_THE_SAME[1] * len(new_words | old_words)


def _is_open(hit: Hit) -> bool:
    return hit.status == "open" or _OPEN.search(f"{hit.title}\n{hit.text}") is not None


def _is_settled(hit: Hit) -> bool:
    return hit.status == "fixed" or _SETTLED.search(hit.text) is not None


@lru_cache(maxsize=512)
def _words(text: str) -> frozenset[str]:
    """Returns a text's roughly stemmed words. The analyser would take longer than the rest of a search."""
    return frozenset(word[:_STEM_LENGTH] for word in set(_WORD.findall(text.lower())) - STOP_WORDS)


def successors_first(found: Sequence[Found], look_up: Callable[[str, Corpus], list[Found]]) -> list[Found]:
    """Moves a superseded decision's successor before it, unless the old one was asked for by name.
    `look_up` searches a corpus for a name."""
    hits, seen, at = list(found), set[str](), 0
    while at < len(hits) and len(seen) < _MOST_LOOKED_UP:
        old, corpus = hits[at]
        at += 1
        if not old.successor or old.successor in seen or old.score.is_weak or is_asked_by_name(old):
            continue
        seen.add(old.successor)
        named = (hit for hit, _ in look_up(old.successor, corpus) if is_asked_by_name(hit))
        new = next(
            (hit for hit in named if hit.project == old.project and not _is_same_entry(hit, old)), None
        )
        if new is None or any(_is_same_entry(hit, new) for hit, _ in hits[:at]):
            continue
        listed = next((each for each in hits if _is_same_entry(each[0], new)), None)
        if listed:
            hits.remove(listed)
        at -= 1  # It may be superseded in turn.
        hits.insert(at, (replace(listed[0] if listed else new, score=old.score), corpus))
    return hits


def _is_same_entry(first: Hit, second: Hit) -> bool:
    return first.address == second.address and first.sections[:1] == second.sections[:1]
