"""One search, over any kinds of document."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from lorebank_core.analysis.analyser import ENGLISH, query_terms
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import InvalidInputError, ModelUnavailableError
from lorebank_core.index.protocol import Filter
from lorebank_core.search.currency import Found, successors_first
from lorebank_core.search.kind import Corpus, DocumentKind
from lorebank_core.search.newest import close_ones_by_date, newest, time_question
from lorebank_core.search.points import of_documents
from lorebank_core.search.retrieval import Options, Retrieved, Retriever
from lorebank_core.search.unmentioned import unmentioned_words
from lorebank_core.text import one_line
from lorebank_core.values.call import Call, Pending
from lorebank_core.values.search import Hit, Query, SearchFilter, Subject
from lorebank_core.values.times import ALL_TIME, Period

_COMPARED_BY_DATE = 12
_COMPARED_BY_STATUS = 40
_MOST_LISTED_DOCUMENTS = 3000
_NAMESAKES = 4

MAX_QUERY_CHARACTERS = 10_000

_MAX_TERMS = 64


@dataclass(frozen=True)
class Results:
    query: Query
    hits: list[Found]
    """The hits, each with the corpus that it is from."""


class Searcher:
    """Runs a search, and tells the caller how far its hits can be trusted."""

    def __init__(
        self, kinds: Sequence[DocumentKind], retriever: Retriever, embedder: Embedder, language: str
    ) -> None:
        self.kinds = kinds
        self._retriever = retriever
        self._embedder = embedder
        self._language = language

    def search(self, call: Call, text: str, limit: int, chosen: SearchFilter | None = None) -> Results:
        """Searches all that the call covers."""
        chosen = chosen or SearchFilter()
        period = Period.between(chosen.since, chosen.until)
        kinds = _kinds_named(self.kinds, chosen.kinds)
        call = replace(call, reads_notes=any(each.name == "file" for each in kinds))
        corpora = [kind.corpus(call) for kind in kinds]
        options = Options(period=period, hides_twins=not call.caller.uses_original)
        return self.search_in(call, corpora, text, limit, options)

    def search_in(
        self,
        call: Call,
        corpora: Sequence[Corpus],
        text: str,
        limit: int,
        options: Options,
    ) -> Results:
        query = parse_query(text, self._embedder, self._language)
        for corpus in corpora:
            corpus.prepare(query)
        retrieved, notices = Retrieved([], 0, []), list[str]()
        if searched := [corpus for corpus in corpora if corpus.scopes]:
            retrieved = self._answer(query, searched, limit, options)
            while sum(corpus.catch_up() for corpus in searched):
                retrieved = self._answer(query, searched, limit, options)
            if retrieved.hits and all(corpus.is_complete() for corpus in corpora):
                retrieved = _with_unmentioned(query, retrieved)
            notices += retrieved.notices + _caveats(call, query, [hit for hit, _ in retrieved.hits])
        for corpus in corpora:
            notices += corpus.finish([hit for hit, _ in retrieved.hits], retrieved.corpus_size)
        call.notices.extend([each for each in dict.fromkeys(notices) if each not in call.notices])
        return Results(replace(query, rarities=retrieved.rarities), retrieved.hits)

    def _answer(self, query: Query, corpora: Sequence[Corpus], limit: int, options: Options) -> Retrieved:
        """The best matches, or for a question about time the newest."""
        question = time_question(query.text)
        if question is None:
            return self._best(query, corpora, limit, options)
        best = self._best(query, corpora, max(limit, _COMPARED_BY_DATE), options)
        hits = []
        if question.subject and options.where == Filter():
            most = limit if question.status is None else max(limit, _COMPARED_BY_STATUS)
            dated = newest(self._retriever.index, corpora, question.subject, options.period, most)
            hits = [each for each in dated if question.wants(each[0].status, each[0].flags)][:limit]
        if not hits:
            return replace(best, hits=close_ones_by_date(best.hits, question)[:limit])
        # A note may have a section such as "Recent changes".
        for hit, corpus in best.hits[: int(limit > 2)]:
            is_listed = any(each.address == hit.address for each, _ in hits)
            if not (is_listed or corpus.is_history) and time_question(" ".join(hit.headings[-1:])):
                hits = [*hits[: limit - 1], (hit, corpus)]
        return replace(best, hits=hits, absent_terms=frozenset())

    def _best(self, query: Query, corpora: Sequence[Corpus], limit: int, options: Options) -> Retrieved:
        found = self._retrieve(query, corpora, limit, options)
        if options.period != ALL_TIME:
            return found
        return replace(found, hits=successors_first(found.hits, self._look_up)[:limit])

    def _retrieve(self, query: Query, corpora: Sequence[Corpus], limit: int, options: Options) -> Retrieved:
        if options.period != ALL_TIME:
            # Without this, a short period's few hits could all lie beyond the candidates.
            most = _MOST_LISTED_DOCUMENTS
            documents = [
                each
                for corpus in corpora
                for each in corpus.changed_in(options.period, Subject.ANYTHING, most)
            ]
            if len(documents) < most:
                options = replace(options, where=of_documents(documents or [""]))
        return self._retriever.retrieve(query, corpora, limit, options)

    def _look_up(self, name: str, corpus: Corpus) -> list[Found]:
        query = parse_query(name, self._embedder, self._language)
        return self._retriever.retrieve(query, [corpus], _NAMESAKES, Options()).hits


def _kinds_named(kinds: Sequence[DocumentKind], names: Sequence[str]) -> Sequence[DocumentKind]:
    """Returns the kinds with these names, or all kinds if no name is given."""
    wanted = {name.strip().lower().removesuffix("s") for name in names} - {""}
    known = sorted(kind.name for kind in kinds)
    if unknown := wanted.difference(known):
        raise InvalidInputError(
            f"There is no kind {one_line(min(unknown), 40)!r}. Choose from: {', '.join(known)}."
        )
    return [kind for kind in kinds if kind.name in wanted or not wanted]


def _with_unmentioned(query: Query, retrieved: Retrieved) -> Retrieved:
    words = unmentioned_words(query, retrieved.absent_terms, [hit.score for hit, _ in retrieved.hits])
    return replace(
        retrieved,
        hits=[(structs.replace(hit, unmentioned=tuple(words)), corpus) for hit, corpus in retrieved.hits],
    )


def _caveats(call: Call, query: Query, hits: list[Hit]) -> list[str]:
    notices: list[str] = []
    if query.model_problem:
        if not hits:
            raise ModelUnavailableError(
                f"No keyword matched, and meaning was not searched. {query.model_problem}"
            )
        notices.append(Pending(f"Searched by keyword only. {query.model_problem}"))
    doubts = []
    if hits and hits[0].unmentioned:
        doubts.append(f"No note mentions {' or '.join(hits[0].unmentioned)}.")
    if hits and all(hit.score.is_weak or hit.score.is_loose for hit in hits):
        doubts.append("These are weak matches: the notes may not cover this. Try other words.")
    if doubts and call.project and not (call.names_project or call.caller.projects):
        doubts.append(f'Only {one_line(call.project.name, 80)} was searched; project "*" searches all.')
    return [*notices, " ".join(doubts)] if doubts else notices


def parse_query(text: str, embedder: Embedder, language: str = ENGLISH) -> Query:
    """Analyses and embeds a question. Without the model, it still has its keywords."""
    if not text.strip():
        raise InvalidInputError("The query is blank. Say what to look for.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InvalidInputError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    # An argument that is not UTF-8 arrives with half characters, which the tokenizer refuses.
    text = text.encode(errors="replace").decode()
    terms = query_terms(text, language)[:_MAX_TERMS]
    try:
        embedding = embedder.embed_query(text)
    except ModelUnavailableError as error:
        return Query(text, terms, None, str(error), language)
    return Query(text, terms, embedding.vector, None, language, embedding.tokens, embedding.readable)
