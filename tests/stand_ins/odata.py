"""The part of Azure AI Search's filter language that the stand-in knows. It refuses the rest."""

import operator
import re
from collections import deque

from tests.stand_ins.service import require

_TOKEN = re.compile(r"\s*('(?:[^']|'')*+'|[\w.+-]+|[(),:/])")
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")}


def parse_filter(text, fields):
    """A function of a document."""
    require(not _TOKEN.sub("", text).strip(), "Invalid expression: stray characters")
    tokens = deque(_TOKEN.findall(text))
    types = {name: field["type"] for name, field in fields.items() if field["filterable"]}
    clauses = [_clause(tokens, types)]
    while tokens:
        _take(tokens, "and")
        clauses.append(_clause(tokens, types))
    return lambda document: all(clause(document) for clause in clauses)


def _take(tokens, *expected):
    for word in expected or [None]:
        require(tokens and word in (None, tokens[0]), f"Invalid expression: expected {word or 'more'}")
        taken = tokens.popleft()
    return taken


def _text(token):
    require(token.startswith("'"), "Invalid expression: expected a string")
    return token[1:-1].replace("''", "'")


def _clause(tokens, types):
    word = _take(tokens)
    if word in ("true", "false"):
        return lambda _: word == "true"
    if word == "not":
        inner = _clause(tokens, types)
        return lambda document: not inner(document)
    if word == "search.in":
        _, name, _, listed, _, delimiters, _ = (
            _take(tokens, w) for w in ("(", None, ",", None, ",", None, ")")
        )
        require(types.get(name) == "Edm.String", f"{name} is not a filterable string")
        values = set(re.split(f"[{re.escape(_text(delimiters))}]", _text(listed))) - {""}
        return lambda document: document.get(name) in values
    require(word in types, f"{word} is not a filterable field")
    if types[word] == "Collection(Edm.String)":
        _take(tokens, "/", "any", "(")
        variable, _ = _take(tokens), _take(tokens, ":")
        require(tokens[0] == "search.in", "Only equality is allowed within any() on strings")
        inner, _ = _clause(tokens, {variable: "Edm.String"}), _take(tokens, ")")
        return lambda document: any(inner({variable: value}) for value in document.get(word) or ())
    comparison, literal = _take(tokens), _take(tokens)
    require(comparison in _COMPARISONS, "Invalid expression: expected a comparison")
    if literal == "null":
        return lambda document: _COMPARISONS[comparison](document.get(word), None)
    value = _text(literal) if types[word] == "Edm.String" else float(literal)
    return lambda document: document.get(word) is not None and _COMPARISONS[comparison](document[word], value)
