"""How time and memory grow with one input, from a large but usual size to ten times that."""

import json
import time
import tracemalloc
from functools import partial

from benchmarks.run import Run
from lorebank_cli.wiring import command_call
from lorebank_core.analysis.analyser import query_terms
from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.markup.chunker import chunk_text
from lorebank_core.settings import Settings


def measure(run: Run) -> dict:
    model = MiniLM(Settings().model_cache)
    prose = "\n".join(run.documents().texts.values())

    def read(text):
        return [term_weights(chunk.keywords) for chunk in chunk_text(text, model.window()).chunks]

    def importing(count):
        file = run.scratch("import") / "memory.jsonl"
        lines = (
            {"type": "entity", "name": str(n), "observations": [prose[n : n + 200]]} for n in range(count)
        )
        file.write_text("\n".join(map(json.dumps, lines)))

        def once():
            with command_call(Settings(data_dir=run.scratch("imported"))) as (app, call):
                app.transfer.import_(call, file)

        return once

    cases = {
        "A file of 200 kB": lambda x: partial(read, prose[: 200_000 * x]),
        "A table of 2,000 rows": lambda x: partial(
            read, "|a|b|\n|-|-|\n" + "| a part | its shelf |\n" * 2000 * x
        ),
        "One line of 100 kB": lambda x: partial(read, prose[: 100_000 * x].replace("\n", " ")),
        "500 quotes nested 6 deep": lambda x: partial(read, ("> " * 6 * x + "a\n\n") * 500),
        "Front matter of 5 kB": lambda x: partial(
            read, "---\n" + "key: some words go here\n" * 208 * x + "---\n"
        ),
        "A query of 1,000 characters": lambda x: partial(query_terms, prose[: 1000 * x]),
        "An import of 5,000 records": lambda x: importing(5000 * x),
    }
    return {name: [_cost(case(times)) for times in (1, 10)] for name, case in cases.items()}


def _cost(action) -> dict:
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    started = time.process_time()
    action()
    return {"ms": 1000 * (time.process_time() - started), "mb": peak / 1e6}
