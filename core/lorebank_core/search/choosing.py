"""Turns ranked candidates into hits that are still true and do not repeat each other."""

import re
from collections.abc import Callable
from itertools import zip_longest
from operator import itemgetter

from lorebank_core.index.protocol import Candidate
from lorebank_core.search.kind import Corpus
from lorebank_core.search.merging import apart_from, joined, merged
from lorebank_core.search.points import DOCUMENT_FIELD
from lorebank_core.search.ranking import Ranked, diversify
from lorebank_core.values.search import USUAL_HITS, Hit
from lorebank_core.values.times import ALL_TIME, Period

_JOINED_SHARE = 0.8
_WORD = re.compile(r"[^\W_]+")
# What a forge adds to a squashed or merged commit, and what a commit's hit adds to its message.
_NOT_OWN_WORDS = re.compile(
    r"\(#\d+\)|^Merge pull request .*|^Files: .*|\(cherry picked from .*", re.MULTILINE
)

Chosen = list[tuple[Ranked, Hit]]


def document_of(candidate: Candidate) -> str:
    return str(candidate.payload[DOCUMENT_FIELD])


def chosen_hits(
    ranked: list[Ranked],
    limit: int,
    corpus_of: Callable[[Candidate], Corpus],
    period: Period,
    hides_twins: bool,
) -> Chosen:
    """Returns up to `limit` verified hits, best first, spread over their documents."""
    chosen: Chosen = []
    shown_documents: set[str] = set()
    for item in diversify(ranked, lambda each: document_of(each.candidate)):
        if len(chosen) == limit:
            break
        corpus, document = corpus_of(item.candidate), document_of(item.candidate)
        if corpus.one_hit_per_document and document in shown_documents:
            continue
        if not (hit := corpus.verify(item.candidate)):
            continue
        settled = USUAL_HITS if len(chosen) >= USUAL_HITS else 0
        for at, (better_item, better) in enumerate(chosen):
            if (both := merged(better, hit)) and (both is better or (period == ALL_TIME and at >= settled)):
                chosen[at] = (better_item, better if both is better else corpus.assess(both))
                break
        else:
            if hides_twins and any(_is_twin(hit, better) for _, better in chosen):
                continue
            hit = corpus.assess(apart_from(hit, [better for _, better in chosen]))
            if not period.holds(hit.changed) or _join(chosen, settled, item, hit):
                continue
            shown_documents.add(document)
            for at in range(settled, len(chosen) if hides_twins else 0):
                if _is_twin(chosen[at][1], hit):  # The new one says the same, and more.
                    chosen[at] = (chosen[at][0].for_candidate(item.candidate), hit)
                    break
            else:
                chosen.append((item, hit))
    return chosen


def _join(chosen: Chosen, first: int, item: Ranked, hit: Hit) -> bool:
    """Adds `hit` to a better hit, if it is an adjacent section and matches nearly as well."""
    for at, (better_item, better) in list(enumerate(chosen))[first:]:
        if (
            not item.weak
            and item.score >= _JOINED_SHARE * better_item.score
            and (both := joined(better, hit))
        ):
            chosen[at] = (better_item, both)
            return True
    return False


def _is_twin(hit: Hit, of: Hit) -> bool:
    """Whether `of` is another document of the same kind and project with all of `hit`'s words in order.

    Records are left alone, since each has its own id, author and history.
    """
    if (hit.label, hit.project) != (of.label, of.project) or hit.address == of.address:
        return False
    if hit.label == "commit":
        return _words(hit.title) in _words(of.title) and _words(hit.text) in _words(of.text)
    if hit.label != "file" or hit.headings[-1:] != of.headings[-1:]:
        return False
    # Most texts differ early on, so they are compared word by word.
    pairs = zip_longest(*(map(itemgetter(0), _WORD.finditer(each.text.lower())) for each in (hit, of)))
    return all(first == second for first, second in pairs)


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(_NOT_OWN_WORDS.sub('', text).lower()))} "
