"""What a search asks of the index."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from lorebank_core.documents.points import DOCUMENT_FIELD
from lorebank_core.documents.protocol import Corpus
from lorebank_core.index.protocol import CandidateQuery, Filter
from lorebank_core.search.exact import ExactMatches
from lorebank_core.values.search import Query

_DEPTH = 28
_LONG_DEPTH = 200
"""The index knows neither the order of words nor when lines changed, so many candidates may fail on those."""
_FAVOURED_BOOST = 2.0


def candidate_query(
    query: Query,
    exact: ExactMatches,
    corpora: Sequence[Corpus],
    wanted: int,
    where: Filter,
    *,
    is_dated: bool,
) -> CandidateQuery:
    """For enough candidates to choose `wanted` hits from."""
    depth = max(_DEPTH, 2 * wanted)
    favoured = [term for corpus in corpora for term in corpus.favoured_terms]
    return CandidateQuery(
        list(dict.fromkeys(scope for corpus in corpora for scope in corpus.scopes)),
        query.dense,
        [*exact.terms, *favoured],
        max(depth, _LONG_DEPTH) if exact.has_phrase or is_dated else depth,
        where,
        exact.term_boosts() | dict.fromkeys(favoured, _FAVOURED_BOOST),
    )


def beyond(asked: CandidateQuery, documents: Collection[str]) -> CandidateQuery:
    none_of = asked.where.none_of | {DOCUMENT_FIELD: list(documents)}
    return replace(asked, where=replace(asked.where, none_of=none_of))
