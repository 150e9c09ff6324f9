"""The conflict check on model-labelled pairs. The first half was used in making it; the second was not."""

import json
import re
from pathlib import Path

import pytest

from lorebank_core.records.conflicts import ConflictFinder
from lorebank_core.values.records import Body, Details
from tests.support import ROOT


def body(decision):
    return Body(
        "decision",
        decision["decision"],
        details=Details(alternatives=tuple(decision.get("alternatives", ()))),
    )


def test_the_published_precision_and_recall_hold(model):
    pairs = map(json.loads, Path(__file__).with_name("decision_pairs.jsonl").read_text().splitlines()[80:])
    verdicts = [
        (p["conflict"], any(ConflictFinder(model).among([body(p["earlier"]), body(p["later"])])))
        for p in pairs
    ]
    found, false_alarms = verdicts.count((True, True)), verdicts.count((False, True))
    published = re.search(
        r"precision ([\d.]+) and recall ([\d.]+\d)", (ROOT / "benchmarks/README.md").read_text()
    )
    # The model's last digits differ between processors.
    assert found / (found + false_alarms) == pytest.approx(float(published[1]), abs=0.04)
    assert found / 40 == pytest.approx(float(published[2]), abs=0.04)
