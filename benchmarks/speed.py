"""Lorebank on the data that the peers get: the 200 files, and three conversations."""

import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import datasets
from benchmarks.measuring import (
    edit_delay,
    latencies,
    lorebank,
    peak_memory,
    run_lorebank,
    seconds,
    spawn_time,
    until,
)
from benchmarks.memory_servers import measure_memories
from benchmarks.quality import hits_of
from benchmarks.run import Run
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.markdown.chunker import chunk_markdown
from lorebank_core.settings import Settings
from tests.support.clients import stdio

_EMPTY_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"


def measure(run: Run) -> dict:
    (folder, edited), data_dir, queries = (
        run.subset("lorebank-files"),
        run.scratch("lorebank"),
        run.documents().queries,
    )
    files = {"bare": _bare_model(folder)}
    source = ("--source-path", folder)
    with peak_memory(files):
        files["index"] = seconds(lambda: run_lorebank(data_dir, "index", *source))
        with lorebank(data_dir, *source) as agent:
            until(agent.is_settled)
            files["ndcg"] = datasets.scores([(hits_of(agent, q, folder, {}), r) for q, r in queries])["ndcg"]
            files["search"] = latencies(lambda query: agent.search(query[0], topK=10), queries)
            files["edit"] = edit_delay(edited, agent.finds)
    spawns = [
        (
            spawn_time(lambda: lorebank(data_dir, *source)),
            spawn_time(lambda: stdio("-c", _EMPTY_SERVER, command=sys.executable)),
        )
        for _ in range(7)
    ]
    files["spawn"], files["empty_spawn"] = map(median, zip(*spawns, strict=True))
    memories = measure_memories(
        run,
        lorebank,
        lambda agent, text: agent.call("memory_write", content=text),
        lambda agent, query: "\n".join(
            hit["content"] for hit in agent.call("memory_search", query=query).json
        ),
    )
    return {"files": files, "memories": memories}


def _bare_model(folder) -> float:
    """Embedding the same chunks and doing nothing else, one run on each of two cores."""
    model = MiniLM(Settings().model_cache)
    model.load()
    texts = {
        c.embedded
        for path in folder.rglob("*.md")
        for c in chunk_markdown(path.read_text(), model.window()).chunks
    }
    with ThreadPoolExecutor(2) as threads:
        return seconds(lambda: list(threads.map(model.embed_query, texts)))
