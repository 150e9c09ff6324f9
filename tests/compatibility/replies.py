"""What is public in each form of reply, as docs/compatibility.md has it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from tests.compatibility.shapes import Among, InOrder, Like, differences

# Scores, wording, and what describes the index.
_FREE_FIELDS = {
    *("score", "distance", "weak"),
    *("age", "detail", "error", "message", "notes", "notices", "skipped", "suggestion", "summary"),
    *("index", "chunks", "last_indexed"),
}
_GROWING_LISTS = {"checks", "findings"}
_FREE_LABELS = {"Index name", "Indexed chunks", "Last indexed"}


@dataclass(frozen=True)
class Form:
    read: Callable
    """From a reply's text to a value."""
    promised: Callable = lambda value: value
    """From the released value to what later ones must still have."""

    def differences(self, released, current, at=""):
        promise = self.promised(self.read(released))
        try:
            return differences(promise, self.read(current), at)
        except ValueError:
            return [f"{at}: has another form: {current!r:.300}"]


def loosened(value, name=None):
    if name in _FREE_FIELDS:
        return Like(value)
    if isinstance(value, dict):
        return {key: loosened(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        items = [loosened(item) for item in value]
        return Among(items) if name in _GROWING_LISTS else items
    return value


def _best(hits):
    """Scores may change, and with them every place but the first, which each query makes plain."""
    assert hits, "the recorded search found nothing"
    return Among([loosened(hits[0])])


def _search_results(text):
    opening, *entries = re.split(r"^--- Result \d+ ---\n", text, flags=re.MULTILINE)
    hits = []
    for entry in entries:
        header, _, body = entry.partition("\n\n")
        fields = dict(line.split(": ", 1) for line in header.splitlines())
        fields.pop("Match", None)  # It follows from the score.
        hits.append(fields | {"text": body.strip()})
    return {"opening": _without_figures(opening), "hits": hits}


def _labelled(text):
    return {"heading": text.partition("\n")[0], **dict(re.findall(r"^- \*\*(.+?):\*\* (.*)$", text, re.M))}


def _without_figures(text):
    return re.sub(r"\d+(\.\d+)?", "N", text).splitlines()


def hits_under(key):
    return Form(json.loads, lambda reply: loosened(reply) | {key: _best(reply[key])})


def mentioning(*facts, but_not=()):
    """For prose, which may be reworded and rearranged as long as it tells the same."""

    def promised(told):
        assert told == dict.fromkeys(facts, True) | dict.fromkeys(but_not, False), "in the recorded reply"
        return told

    return Form(lambda text: {fact: fact in text for fact in (*facts, *but_not)}, promised)


ANYTHING = Form(str, Like)
TEXT = Form(str)
LINES = Form(str.splitlines, InOrder)
TIMED_LINES = Form(_without_figures, InOrder)
JSON = Form(json.loads, loosened)
JSON_HITS = Form(json.loads, _best)
SEARCH_RESULTS = Form(
    _search_results, lambda found: {"opening": InOrder(found["opening"]), "hits": _best(found["hits"])}
)
LABELLED = Form(_labelled, lambda found: {k: Like(v) if k in _FREE_LABELS else v for k, v in found.items()})
