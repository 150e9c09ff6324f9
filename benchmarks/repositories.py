"""Model-labelled questions over repositories' notes and commits: is the answer in one default reply?"""

import json
import re
from pathlib import Path
from statistics import fmean

from benchmarks.banks import HALVES, is_signalled
from benchmarks.measuring import lorebank_in, until
from benchmarks.run import Run

QUESTIONS = Path(__file__).with_name("repository_questions.jsonl")

_SEPARATOR = re.compile(r"^--- Result \d+ ---$", re.MULTILINE)


def questions(*halves: str) -> list[dict]:
    every = map(json.loads, QUESTIONS.read_text(encoding="utf-8").splitlines())
    return [each for each in every if each["half"] in halves]


def measure(run: Run) -> dict:
    outcomes = []
    for corpus in sorted({question["corpus"] for question in questions(*HALVES)}):
        folder = run.repositories / corpus
        with lorebank_in(folder, run.indexed(folder)) as agent:
            until(agent.is_settled)
            for question in questions(*HALVES):
                if question["corpus"] == corpus:
                    answer = agent.search(question["query"])
                    outcomes.append(outcome_of(question, answer.text, answer.notices))
    return {half: scores([each for each in outcomes if each["half"] == half]) for half in HALVES}


def outcome_of(question: dict, text: str, notices: str) -> dict:
    """A hit has the answer if it is from one of the answer's places, and shows the words that state it."""
    ranks = [
        rank
        for rank, hit in enumerate(_SEPARATOR.split(text)[1:], start=1)
        for place, _, _, key in question["answers"]
        if _is_from(hit, place) and _plain(key) in _plain(hit)
    ]
    return question | {
        "rank": min(ranks, default=None),
        "is_signalled": is_signalled(text, notices),
        "characters": len(text) + len(notices),
    }


def scores(outcomes: list[dict]) -> dict:
    answered = [each for each in outcomes if each["answers"]]
    unanswerable = [each for each in outcomes if not each["answers"]]
    return {
        "answered": len(answered),
        "unanswerable": len(unanswerable),
        "first": fmean(each["rank"] == 1 for each in answered),
        "in_reply": fmean(each["rank"] is not None for each in answered),
        "signalled": fmean(each["is_signalled"] for each in unanswerable),
        "false_signals": fmean(each["is_signalled"] for each in answered),
        "characters": fmean(each["characters"] for each in outcomes),
    }


def _is_from(hit: str, place: str) -> bool:
    source = hit.split("\n")[1].removeprefix("Source: ")
    if place.startswith("commit:"):
        return source.startswith(f"lorebank://commits/{place.removeprefix('commit:')[:7]}")
    return f"/{source}".endswith(f"/{place}")


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
