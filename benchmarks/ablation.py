"""What each part of the ranking earns: the same sets with one part taken out."""

from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from benchmarks import datasets, replica
from benchmarks.run import Run
from lorebank_core.analysis import analyser, bm25
from lorebank_core.markup import chunker, outline
from lorebank_core.search import exact, retrieval

# Each: what is patched, whether the index changes, and what becomes of a query.
PARTS = {
    "Everything": ([], False, None),
    "BM25 alone": ([], False, lambda query: replace(query, dense=None, tokens=None)),
    "Vectors alone": ([], False, lambda query: replace(query, terms=[], tokens=None)),
    "No word-level or whole-file rescoring": ([], False, lambda query: replace(query, tokens=None)),
    "No whole-file score": ([(replica.NamingCorpus, "document_scopes", ())], False, None),
    "No bonus for exact matches": ([(exact.ExactMatches, "bonus", lambda *_: 0)], False, None),
    "No spreading over files": ([(retrieval, "diversify", lambda ranked, _: ranked)], False, None),
    "No stop words": ([(analyser, "STOP_WORDS", frozenset())], False, None),
    "No stemming": ([(analyser, "stem", lambda word, _: word.casefold())], True, None),
    "No length normalisation": ([(bm25, "B", 0)], True, None),
    "No heading path in vectors": ([(chunker, "_prefix", lambda *_: ("", 0, False))], True, None),
    "No cleaning of markup": ([(outline, "clean_line", str.strip)], True, None),
}


def measure(run: Run) -> dict:
    model = replica.RememberingModel(run.work / "embeddings.pickle")
    sets = {name: list(datasets.load(run.data, name).values()) for name in datasets.NAMES}

    def indexes():
        analyser._word_terms.cache_clear()
        analyser._terms_by_word.cache_clear()
        return {name: [replica.build(store, model) for store in stores] for name, stores in sets.items()}

    usual, result = indexes(), {}
    for part, (patches, changes_index, alter) in PARTS.items():
        with ExitStack() as stack:
            for target in patches:
                stack.enter_context(patch.object(*target))
            analyser.query_words.cache_clear()
            built = indexes() if changes_index else usual
            result[part] = {
                name: datasets.scores(
                    [
                        answer
                        for store, index in zip(stores, built[name], strict=True)
                        for answer in replica.answers(store, index, model, alter or (lambda query: query))
                    ]
                )
                for name, stores in sets.items()
            }
        model.save()
    return result
