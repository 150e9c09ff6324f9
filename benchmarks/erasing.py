"""What erasing a hundred things costs beside erasing one, in one store that a client keeps searching."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.measuring import lorebank, run_lorebank, seconds, until
from benchmarks.run import Run
from tests.support import write
from tests.support.transcripts import Turn, codex

MANY = 100
RECORDS = 2000

_REPEATS = 3
_NEEDED = _REPEATS * (MANY + 1)


def measure(run: Run) -> dict:
    folder, data_dir = run.scratch("erasing"), run.scratch("erasing-data")
    prose = " ".join(" ".join(run.documents().texts.values()).split())
    texts = (prose[at : at + 200] for at in range(0, len(prose), 200))
    lines = [{"type": "entity", "name": str(n), "observations": [next(texts)]} for n in range(RECORDS)]
    write(folder, {"memory.jsonl": "\n".join(map(json.dumps, lines)), "kept/a.md": "The quokka smiles."})
    for n in range(_NEEDED):
        codex(folder / "home", "/x", [Turn(next(texts), next(texts))], f"c{n}")
        write(folder / f"sources/s{n}", {"memory-bank/a.md": next(texts)})
    run_lorebank(data_dir, "import", folder / "memory.jsonl", "--project", "kept")
    run_lorebank(data_dir, "conversation", "import", folder / "home", "--project", "kept")
    run_lorebank(data_dir, "index", folder / "sources")
    commands = {
        "purge": lambda numbers: ("purge", *(n + 1 for n in numbers), "--yes"),
        "conversation forget": lambda numbers: (
            "conversation",
            "forget",
            *(f"c{n}" for n in numbers),
            "--yes",
        ),
        "source forget": lambda numbers: ("source", "forget", *(folder / f"sources/s{n}" for n in numbers)),
    }
    with lorebank(data_dir, "--source-path", folder / "kept") as agent:
        until(lambda: agent.finds("quokka") and agent.is_settled(), pause=1)
        return {name: _compare(agent, data_dir, command) for name, command in commands.items()}


def _compare(agent, data_dir, command) -> dict:
    """One and many take turns, so that the machine's drift cancels."""
    times, searches, is_over = {1: [], MANY: []}, [], threading.Event()

    def keep_searching():
        while not is_over.wait(0.1):
            searches.append(seconds(lambda: agent.search("quokka")))

    with ThreadPoolExecutor(1) as thread:
        searching, first = thread.submit(keep_searching), 0
        try:
            for count in [1, MANY] * _REPEATS:
                arguments, first = command(range(first, first + count)), first + count
                times[count].append(seconds(lambda each=arguments: run_lorebank(data_dir, *each)))
        finally:
            is_over.set()
        searching.result()
    return {
        "one": median(times[1]),
        "many": median(times[MANY]),
        "search": 1000 * median(searches),
        "slowest_search": 1000 * max(searches),
    }
