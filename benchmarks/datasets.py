"""The labelled sets, and scoring against them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

NAMES = ("aws-docs", "locomo", "stackfaq")


@dataclass(frozen=True)
class Store:
    """What is searched together, with its questions."""

    texts: dict[str, str]
    queries: list[tuple[str, set[str]]]
    folder: Path | None = None
    """Where the texts are files."""


def load(data: Path, name: str) -> dict[str, Store]:
    """A set's stores, by group."""
    queries = _lines(data / name / "queries.jsonl")

    def questions(group):
        return [(q["query"], set(q["relevant"])) for q in queries if q.get("group", "") == group]

    if (folder := data / name / "docs").is_dir():
        texts = {p.relative_to(folder).as_posix(): p.read_text() for p in sorted(folder.rglob("*.md"))}
        return {"": Store(texts, questions(""), folder.resolve())}
    groups = {}
    for memory in _lines(data / name / "memories.jsonl"):
        groups.setdefault(memory.get("group", ""), {})[memory["id"]] = memory["text"]
    return {group: Store(texts, questions(group)) for group, texts in groups.items()}


def scores(answers: list[tuple[list[str], set[str]]]) -> dict[str, float]:
    """Over pairs of the hits and the relevant ids. Only ten hits count, and repeats among them are
    dropped."""
    rows = []
    for hits, relevant in answers:
        ranks = [rank for rank, hit in enumerate(dict.fromkeys(hits[:10]), start=1) if hit in relevant]
        ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(len(relevant), 10) + 1))
        gain = sum(1 / math.log2(rank + 1) for rank in ranks)
        rows.append(
            (gain / ideal, sum(rank <= 5 for rank in ranks) / len(relevant), 1 / ranks[0] if ranks else 0)
        )
    return dict(zip(("ndcg", "recall", "mrr"), map(fmean, zip(*rows, strict=True)), strict=True))


def _lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]
