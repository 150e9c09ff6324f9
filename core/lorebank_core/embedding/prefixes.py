"""The words with which some models expect a query, or a passage, to begin."""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


_TASK = "Given a web search query, retrieve relevant passages that answer the query"
# By the model's name, wherever it is served. The words are those of its training.
_KNOWN = {
    r"qwen3-embedding|papr-embed": Prefixes(f"Instruct: {_TASK}\nQuery:"),
    r"e5-.*instruct": Prefixes(f"Instruct: {_TASK}\nQuery: "),
    r"\be5-": Prefixes("query: ", "passage: "),
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"arctic-embed(2|.*v2)": Prefixes("query: "),
    r"bge-\w+-zh": Prefixes("为这个句子生成表示以用于检索相关文章："),
    r"bge-\w+-en|arctic-embed|mxbai-embed-large": Prefixes(
        "Represent this sentence for searching relevant passages: "
    ),
}


def prefixes_of(model: str) -> Prefixes:
    for pattern, prefixes in _KNOWN.items():
        if re.search(pattern, model.lower()):
            return prefixes
    return Prefixes()
