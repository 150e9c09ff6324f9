"""Model-labelled questions over real banks and repositories, asked through MCP as an agent would."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.measuring import lorebank, until
from benchmarks.run import Run

QUESTIONS = Path(__file__).with_name("bank_questions.jsonl")
HALVES = ("tuning", "held-out")

_HIT = re.compile(r"^--- Result \d+ ---\nSource: (.*)(?:\n(?:.+\n)*?Lines: (\d+)-(\d+))?$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    question: dict
    rank: int | None
    """Of the first hit whose lines include some of an answer's."""
    is_signalled: bool
    """The reply says that the notes may not know."""
    characters: int


def questions() -> list[dict]:
    return [json.loads(line) for line in QUESTIONS.read_text(encoding="utf-8").splitlines()]


def folder_of(run: Run, corpus: str) -> Path:
    return run.data / corpus if corpus.startswith("banks/") else run.repositories / corpus


def measure(run: Run) -> dict:
    outcomes = []
    for corpus in sorted({question["corpus"] for question in questions()}):
        folder = folder_of(run, corpus)
        with lorebank(run.indexed("--source-path", folder), "--source-path", folder) as agent:
            until(agent.is_settled)
            for question in questions():
                if question["corpus"] == corpus:
                    answer = agent.search(question["query"])
                    outcomes.append(outcome_of(question, folder, answer.text, answer.notices))
    return {half: scores([each for each in outcomes if each.question["half"] == half]) for half in HALVES}


def outcome_of(question: dict, folder: Path, text: str, notices: str) -> Outcome:
    ranks = [
        rank
        for rank, (source, start, end) in enumerate(_HIT.findall(text), start=1)
        for path, first, last in question["answers"]
        if start
        and os.path.relpath(folder / source, folder) == path
        and int(start) <= last
        and first <= int(end)
    ]
    return Outcome(question, min(ranks, default=None), is_signalled(text, notices), len(text) + len(notices))


def is_signalled(text: str, notices: str) -> bool:
    return "No note mentions" in notices or "weak matches" in notices or "--- Result" not in text


def scores(outcomes: list[Outcome]) -> dict:
    answered = [each for each in outcomes if each.question["answers"]]
    by_id = [each for each in answered if each.question["kind"] == "id"]
    unanswerable = [each for each in outcomes if not each.question["answers"]]
    return {
        "answered": len(answered),
        "unanswerable": len(unanswerable),
        "first": fmean(each.rank == 1 for each in answered),
        "top_five": fmean(each.rank is not None for each in answered),
        "id_first": fmean(each.rank == 1 for each in by_id),
        "signalled": fmean(each.is_signalled for each in unanswerable),
        "false_signals": fmean(each.is_signalled for each in answered),
        "characters": fmean(each.characters for each in outcomes),
    }
