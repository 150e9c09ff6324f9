"""Asking the index by keywords alone, which needs no model."""

from collections.abc import Sequence

from lorebank_core.index.protocol import Candidate, CandidateQuery, Index
from lorebank_core.search.kind import Corpus
from lorebank_core.search.points import CURSORS

Wanted = Sequence[tuple[Sequence[Corpus], list[int]]]
"""Groups of corpora, each with the terms to look for."""


def candidates_for(index: Index, wanted: Wanted, depth: int) -> list[tuple[Candidate, Corpus]]:
    """The points that have any of their group's terms, from one trip."""
    by_scope = {scope: corpus for corpora, _ in wanted for corpus in corpora for scope in corpus.scopes}
    searches = [
        CandidateQuery(scopes, None, terms, depth)
        for corpora, terms in wanted
        if terms and (scopes := [scope for corpus in corpora for scope in corpus.scopes])
    ]
    if not searches:
        return []
    answers, corpora = index.query(searches, CURSORS), set(by_scope.values())
    for corpus in corpora:
        corpus.compare_with(answers.looked_up)
    if sum(corpus.catch_up() for corpus in corpora):
        answers = index.query(searches)
    found = {each.id: each for search in answers.searches for each in search.found}
    return [(each, by_scope[each.payload["scope"]]) for each in found.values()]
