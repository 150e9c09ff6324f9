"""A STAND-IN for Azure AI Search, after its REST specification 2024-07-01 and its documented limits."""

import math
import re
import threading
import time
from collections import Counter, deque

import numpy

from tests.stand_ins.odata import parse_filter
from tests.stand_ins.service import KEY, RefusalError, StandIn, require

_PATH = re.compile(r"/indexes(?:\('([^']+)'\)(?:/docs/(search\.index|search\.post\.search))?)?")
_SEARCH_KEYS = {
    "count",
    "filter",
    "orderby",
    "queryType",
    "search",
    "searchFields",
    "searchMode",
    "select",
    "top",
}
_TYPES = {
    "Edm.String": str,
    "Edm.Double": int | float,
    "Collection(Edm.String)": list,
    "Collection(Edm.Single)": list,
}
_LONGEST_TERM_BYTES = 32_766


class _Index:
    def __init__(self, definition):
        self.definition = definition
        self.fields = {}
        self.visible = {}
        self.waiting = deque()
        for field in definition["fields"]:
            require(re.fullmatch(r"[A-Za-z]\w{0,127}", field["name"]), "Invalid field name")
            require(field["type"] in _TYPES, "Invalid field type")
            self.fields[field["name"]] = {"filterable": True, "sortable": True, "facetable": True, **field}
            if "dimensions" in field:
                profiles = [each["name"] for each in definition["vectorSearch"]["profiles"]]
                require(
                    field["vectorSearchProfile"] in profiles and field["searchable"], "Invalid vector field"
                )
                require(2 <= field["dimensions"] <= 3072 and not field["filterable"], "Invalid vector field")
        [self.key] = [name for name, field in self.fields.items() if field.get("key")]

    def check(self, document):
        require(
            re.fullmatch(r"(?!_)[\w=-]{1,1024}", document.get(self.key, ""), re.ASCII), "Invalid document key"
        )
        for name, value in document.items():
            require(name in self.fields, f"The property {name} does not exist")
            field = self.fields[name]
            require(value is None or isinstance(value, _TYPES[field["type"]]), f"Wrong type for {name}")
            require("dimensions" not in field or len(value) == field["dimensions"], "Wrong vector length")
            is_one_term = isinstance(value, str) and (
                field["filterable"] or field["sortable"] or field["facetable"]
            )
            require(
                not is_one_term or len(value.encode()) <= _LONGEST_TERM_BYTES,
                f"A term in {name} is too large",
            )

    def documents(self):
        while self.waiting and self.waiting[0][0] <= time.monotonic():
            _, key, document = self.waiting.popleft()
            self.visible.pop(key, None)
            self.visible |= {key: document} if document else {}
        return list(self.visible.values())


class AzureSearch(StandIn):
    def __init__(self):
        super().__init__()
        self.indexes = {}
        self.delay = 0.08
        self.page_size = 1000
        self.item_faults = deque()
        """A status code for each of the next documents."""
        self._lock = threading.Lock()

    def answer(self, method, path, query, headers, body):
        require(query == {"api-version": "2024-07-01"}, "Invalid or missing api-version")
        require(headers["api-key"] == KEY, f"The key {headers['api-key']} is not valid", 403)
        require(match := _PATH.fullmatch(path), "Not found", 404)
        name, operation = match.groups()
        with self._lock:
            if (method, name) == ("POST", None):
                return 201, self.create(body)
            require(name in self.indexes, f"No index with the name {name} was found", 404)
            index = self.indexes[name]
            if (method, operation) == ("GET", None):
                return 200, index.definition
            if (method, operation) == ("DELETE", None):
                del self.indexes[name]
                return 204, None
            require(method == "POST" and operation, "Method not allowed", 405)
            return (
                self._write(index, body["value"])
                if operation == "search.index"
                else self._search(index, body)
            )

    def create(self, definition):
        name = definition["name"]
        require(re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name) and 2 <= len(name) <= 128, "Invalid index name")
        require(name not in self.indexes, "The index exists already", 409)
        self.indexes[name] = _Index(definition)
        return definition

    def _write(self, index, actions):
        require(0 < len(actions) <= 1000, "A batch holds 1 to 1,000 documents")
        documents = [{k: v for k, v in action.items() if k != "@search.action"} for action in actions]
        for document in documents:
            index.check(document)
        results = []
        # Within a batch no order is promised.
        for action, document in reversed(list(zip(actions, documents, strict=True))):
            require(action["@search.action"] in ("upload", "delete"), "Unknown action")
            key, code = document[index.key], self.item_faults.popleft() if self.item_faults else 200
            results.append({"key": key, "status": code == 200, "statusCode": code, "errorMessage": None})
            if code == 200:
                kept = document if action["@search.action"] == "upload" else None
                index.waiting.append((time.monotonic() + self.delay, key, kept))
        return 200 if all(result["status"] for result in results) else 207, {"value": results}

    def _search(self, index, request):
        require(request.keys() <= _SEARCH_KEYS | {"vectorQueries", "vectorFilterMode"}, "Unknown parameter")
        everything = index.documents()
        found = list(filter(parse_filter(request.get("filter", "true"), index.fields), everything))
        if "vectorQueries" in request:
            require("search" not in request, "The stand-in has no hybrid queries")
            scored = _by_vector(index, found, *request["vectorQueries"])
        elif "search" in request:
            scored = _by_words(index, found, everything, request)
        else:
            scored = [(1.0, document) for document in found]
        if order := request.get("orderby"):
            require(index.fields[order]["sortable"], f"{order} is not sortable")
            scored.sort(key=lambda pair: pair[1][order])
        selected = request.get("select", index.key).split(",")
        if not all(index.fields.get(name, {}).get("retrievable") for name in selected):
            raise RefusalError("A selected field is not retrievable")
        top = request.get("top", 50)
        page = scored[: min(top, self.page_size)]
        answer = {
            "value": [{"@search.score": s, **{name: d.get(name) for name in selected}} for s, d in page]
        }
        if len(page) < min(top, len(scored)):
            answer["@search.nextPageParameters"] = request | {"skip": len(page), "top": top - len(page)}
        return 200, answer | ({"@odata.count": len(scored)} if request.get("count") else {})


def _by_vector(index, documents, query):
    name, vector = query["fields"], numpy.array(query["vector"])
    require(
        query["kind"] == "vector" and len(vector) == index.fields[name]["dimensions"], "Wrong vector length"
    )
    cosines = [
        (vector @ d[name] / numpy.linalg.norm(vector) / numpy.linalg.norm(d[name]), d)
        for d in documents
        if name in d
    ]
    return sorted(((float(1 / (2 - c)), d) for c, d in cosines), key=lambda pair: -pair[0])[: query["k"]]


def _by_words(index, documents, everything, request):
    name = request["searchFields"]
    require(index.fields[name].get("searchable"), f"{name} is not searchable")
    require("^" not in request["search"] or request.get("queryType") == "full", "Boosts need the full syntax")
    boosts = {
        word: float(boost or 1) for word, _, boost in (w.partition("^") for w in request["search"].split())
    }
    require(len(boosts) <= 1024, "Too many clauses")
    frequencies = Counter(word for each in everything for word in boosts.keys() & each[name].split())
    scored = []
    for document in documents:
        counts = Counter(word for word in document[name].split() if word in boosts)
        parts = (
            boosts[w] * math.log(1 + len(everything) / frequencies[w]) * n / (n + 1.2)
            for w, n in counts.items()
        )
        scored += [(sum(parts), document)] if counts else []
    return sorted(scored, key=lambda pair: -pair[0])
