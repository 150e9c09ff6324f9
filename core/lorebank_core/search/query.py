"""A question, in the two forms that the index understands."""

from dataclasses import dataclass

from lorebank_core.embedding.embedder import Embedder, Vector
from lorebank_core.errors import InvalidInputError, ModelUnavailableError
from lorebank_core.index.seam import Probe, Where
from lorebank_core.search.analyser import query_terms

MAX_QUERY_CHARACTERS = 10_000

_MOST_TERMS = 64


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[int]
    dense: Vector | None
    model_problem: str | None = None

    @classmethod
    def of(cls, text: str, embedder: Embedder) -> "Query":
        """Without the model, a query still has its keywords."""
        if not text.strip():
            raise InvalidInputError("The query is blank. Say what to look for.")
        if len(text) > MAX_QUERY_CHARACTERS:
            raise InvalidInputError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
        # An argument that is not UTF-8 arrives with half characters, which the tokenizer refuses.
        text = text.encode(errors="replace").decode()
        terms = query_terms(text)[:_MOST_TERMS]
        try:
            return cls(text, terms, embedder.embed_query(text))
        except ModelUnavailableError as error:
            return cls(text, terms, None, str(error))

    def probe(self, scopes: list[str], depth: int, where: Where) -> Probe:
        return Probe(scopes, self.dense, self.terms, depth, where)

    def notices(self) -> list[str]:
        return [f"Searched by keyword only. {self.model_problem}"] if self.model_problem else []
