"""Facts that were true at an old commit, each saved as a record: which are marked at HEAD?"""

import json
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.run import Run
from lorebank_core.code_history.dating import Written
from lorebank_core.code_history.judge import Judge
from lorebank_core.git.checkout import checkout_at
from lorebank_core.system.history_folder import HistoryFolder
from lorebank_core.workspace.sources import Source
from lorebank_indexer.code_history.cache import HistoryCache
from lorebank_indexer.code_history.keeper import CheckoutKeeper

FACTS = Path(__file__).with_name("facts.jsonl")


def measure(run: Run) -> dict:
    counts = {"tuning": Counter(), "held-out": Counter()}
    for fact, flags in flagged(run, counts):
        sort = "true" if fact["holds"] else "false"
        labels = {flag.label for flag in flags}
        counts[fact["half"]].update(
            [sort, *([f"{sort} marked"] if flags else []), *(f"{sort} {each}" for each in labels)]
        )
    return counts


def flagged(run: Run, halves):
    """Yields each fact with the flags that a record of it would have."""
    facts = [fact for fact in map(json.loads, FACTS.read_text().splitlines()) if fact["half"] in halves]
    for name in sorted({fact["corpus"] for fact in facts}):
        judge = judge_of(run, run.repositories / name)
        for fact in (each for each in facts if each["corpus"] == name):
            command = ["git", "rev-list", "-1", "--format=%H %ct", fact["commit"]]
            commit, time = subprocess.check_output(command, cwd=judge.timeline.root, text=True).split()[-2:]
            yield fact, judge.of_record(fact["text"], Written(int(time), judge.timeline.position_of(commit)))


def judge_of(run: Run, folder: Path) -> Judge:
    source = Source.at(folder)
    keeper = CheckoutKeeper(checkout_at(folder), source, HistoryCache(HistoryFolder(run.work)))
    list(keeper.update())
    return Judge(keeper.timeline, source, shows_subjects=True)
