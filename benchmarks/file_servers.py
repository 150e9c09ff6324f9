"""The two peers that search markdown files."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

from benchmarks import datasets
from benchmarks.installing import full_precision_model, install
from benchmarks.measuring import edit_delay, latencies, peak_memory, seconds, spawn_time, spread_of
from benchmarks.memory_servers import peer_environment
from benchmarks.run import Run
from tests.support.clients import stdio


def measure_basic_memory(run: Run) -> dict:
    command = install(run.work, "basic-memory", run.peer_python) / "basic-memory"
    (folder, edited), home, queries = (
        run.subset("basic-memory-files"),
        run.scratch("home"),
        run.documents().queries,
    )
    env = peer_environment(run, home) | {
        "BASIC_MEMORY_HOME": str(folder),
        "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
        "BASIC_MEMORY_SEMANTIC_EMBEDDING_CACHE_DIR": str(full_precision_model(run.work).parent),
        "BASIC_MEMORY_AUTO_UPDATE": "false",
        "BASIC_MEMORY_NO_PROMOS": "1",
    }

    def start():
        return stdio("mcp", command=command, env=env, cwd=home, mode="legacy")

    def search(agent, query, **options):
        return agent.call("search_notes", query=query, page_size=10, output_format="json", **options).json[
            "results"
        ]

    result = {}
    with peak_memory(result):
        result["index"] = seconds(
            lambda: subprocess.run([command, "reindex"], env=os.environ | env, cwd=home, check=True)
        )
        with start() as agent:
            answers = [([hit["file_path"] for hit in search(agent, q)], relevant) for q, relevant in queries]
            result["search"] = latencies(lambda query: search(agent, query[0]), queries)
            result["edit"] = edit_delay(edited, lambda word: search(agent, word, search_type="text"))
    return result | {
        "ndcg": datasets.scores(answers)["ndcg"],
        "spawn": median(spawn_time(start) for _ in range(3)),
    }


def measure_memsearch(run: Run) -> dict:
    """It has no MCP server, so it is timed inside its own process, which spares it the protocol."""
    python = install(run.work, "memsearch", run.peer_python) / "python"
    (folder, edited), home, queries = (
        run.subset("memsearch-files"),
        run.scratch("home"),
        run.documents().queries,
    )
    command = [
        python,
        "-P",
        Path(__file__).with_name("memsearch_driver.py"),
        folder,
        home,
        full_precision_model(run.work),
    ]
    options = {
        "env": os.environ | peer_environment(run, home),
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
    }
    result = {}
    with peak_memory(result), subprocess.Popen(command, text=True, **options) as driver:

        def search(query):
            print(json.dumps(query), file=driver.stdin, flush=True)
            return json.loads(driver.stdout.readline())

        result["index"] = json.loads(driver.stdout.readline())
        answers = [
            ([os.path.relpath(source, folder) for source in search(q)["sources"]], r) for q, r in queries
        ]
        result["search"] = spread_of([search(query)["seconds"] for query, _ in queries])
        result["edit"] = edit_delay(edited, lambda word: word in search(word)["text"])
    return result | {"ndcg": datasets.scores(answers)["ndcg"]}
