"""A question, in the two forms that the index understands, and what it found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from lorebank_core.analysis.analyser import ENGLISH, identifier_shares, query_terms
from lorebank_core.embedding.protocol import Embedder, Vector
from lorebank_core.errors import InvalidInputError, ModelUnavailableError
from lorebank_core.index.protocol import CandidateQuery, Filter
from lorebank_core.search.ranking import Ranked

Hit = TypeVar("Hit")

MAX_QUERY_CHARACTERS = 10_000

_MOST_TERMS = 64


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[int]
    dense: Vector | None
    model_problem: str | None = None
    language: str = ENGLISH

    @classmethod
    def of(cls, text: str, embedder: Embedder, language: str = ENGLISH) -> "Query":
        """Without the model, a query still has its keywords."""
        if not text.strip():
            raise InvalidInputError("The query is blank. Say what to look for.")
        if len(text) > MAX_QUERY_CHARACTERS:
            raise InvalidInputError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
        # An argument that is not UTF-8 arrives with half characters, which the tokenizer refuses.
        text = text.encode(errors="replace").decode()
        terms = query_terms(text, language)[:_MOST_TERMS]
        try:
            return cls(text, terms, embedder.embed_query(text), None, language)
        except ModelUnavailableError as error:
            return cls(text, terms, None, str(error), language)

    @cached_property
    def identifiers(self) -> dict[int, float]:
        return identifier_shares(self.text, self.language)

    def probe(self, scopes: list[str], depth: int, where: Filter) -> CandidateQuery:
        # A passage that has the whole identifier must be a candidate, however many have its parts.
        term_boosts = {term: 1 + len(self.terms) * share**2 for term, share in self.identifiers.items()}
        return CandidateQuery(scopes, self.dense, self.terms, depth, where, term_boosts)


@dataclass
class Results(Generic[Hit]):
    query: Query
    hits: list[Hit] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def conclude(self, ranked: list[Ranked]) -> None:
        """Says how far the hits can be trusted."""
        if problem := self.query.model_problem:
            if not ranked:
                raise ModelUnavailableError(f"No keyword matched, and meaning was not searched. {problem}")
            self.notices.append(f"Searched by keyword only. {problem}")
        if ranked and all(item.weak for item in ranked):
            self.notices.append("These are weak matches: the notes may not cover this. Try other words.")
