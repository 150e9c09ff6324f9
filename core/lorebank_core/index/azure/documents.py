"""Converting our points and filters to Azure AI Search's documents and OData filters."""

import itertools
import math
from typing import Any

import msgspec

from lorebank_core.index.protocol import DENSE, KEYWORD_FIELDS, NUMBER_FIELDS, TERMS, Filter, Point

Document = dict[str, Any]

PAYLOAD = "lorebank_payload"
"""The field for a point's payload. It also identifies an index as one that we created."""
WEIGHTS = "weights"
STAMP = "stamp"
"""A field that differs with each write, and so shows when one has become visible."""

_LIST_FIELDS = ("labels",)


def definition(name: str, dimensions: int) -> dict[str, Any]:
    """Returns the body of the request that creates the index."""

    def field(name: str, kind: str = "Edm.String", **attributes: object) -> dict[str, object]:
        # Unless told otherwise, the API turns all four on, and then refuses long texts.
        off = dict.fromkeys(("searchable", "filterable", "sortable", "facetable"), False)
        return {"name": name, "type": kind, "retrievable": True, **off, **attributes}

    kinds = dict.fromkeys(KEYWORD_FIELDS, "Edm.String") | dict.fromkeys(NUMBER_FIELDS, "Edm.Double")
    kinds |= dict.fromkeys(_LIST_FIELDS, "Collection(Edm.String)")
    return {
        "name": name,
        "fields": [
            field("id", key=True, filterable=True, sortable=True),
            *(field(name, kind, filterable=True) for name, kind in kinds.items()),
            *map(field, (PAYLOAD, WEIGHTS, STAMP)),
            field(TERMS, searchable=True, retrievable=False, analyzer="whitespace"),
            field(
                DENSE,
                "Collection(Edm.Single)",
                searchable=True,
                dimensions=dimensions,
                vectorSearchProfile=DENSE,
            ),
        ],
        "vectorSearch": {
            "algorithms": [{"name": "hnsw", "kind": "hnsw", "hnswParameters": {"metric": "cosine", "m": 10}}],
            "profiles": [{"name": DENSE, "algorithm": "hnsw"}],
        },
    }


def document_of(point: Point, stamp: str) -> Document:
    document = {key: point.payload[key] for key in (*KEYWORD_FIELDS, *NUMBER_FIELDS) if key in point.payload}
    document |= {
        "@search.action": "upload",
        "id": point.id,
        STAMP: stamp,
        PAYLOAD: msgspec.json.encode(point.payload).decode(),
        WEIGHTS: msgspec.json.encode(point.terms).decode(),
        # Our own terms, as numbers; repeats let Azure's BM25 choose the candidates much as ours would.
        TERMS: " ".join(f"{term} " * math.ceil(2 * weight) for term, weight in point.terms.items()),
    }
    if point.dense:
        document[DENSE] = point.dense
    return document


def payload_of(document: Document) -> dict[str, Any]:
    return msgspec.json.decode(document[PAYLOAD], type=dict[str, Any])


def weights_of(document: Document) -> dict[int, float]:
    return msgspec.json.decode(document[WEIGHTS], type=dict[int, float])


def filter_of(where: Filter, after: str | None = None) -> str:
    """Returns the OData expression for a filter; with `after`, only for the ids above that one."""
    clauses = [_one_of(key, values) for key, values in where.any_of.items()]
    clauses += [f"not {_one_of(key, values)}" for key, values in where.none_of.items() if values]
    for key, (low, high) in where.between.items():
        bounds = [
            f"{key} {word} {bound:f}" for word, bound in (("ge", low), ("le", high)) if bound is not None
        ]
        clauses += bounds or [f"{key} ne null"]
    if where.ids is not None:
        clauses.append(_one_of("id", where.ids))
    if where.except_ids:
        clauses.append(f"not {_one_of('id', where.except_ids)}")
    if after:
        clauses.append(f"id gt {_literal(after)}")
    return " and ".join(clauses) or "true"


def _one_of(key: str, values: list[str]) -> str:
    if not values:
        return "false"
    used = set("".join(values))
    delimiters = itertools.chain("|,;", map(chr, itertools.count(0xA1)))
    delimiter = next(character for character in delimiters if character not in used)
    arguments = f"{_literal(delimiter.join(values))}, {_literal(delimiter)}"
    return (
        f"{key}/any(v: search.in(v, {arguments}))"
        if key in _LIST_FIELDS
        else f"search.in({key}, {arguments})"
    )


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
