"""Lorebank and the peers that search markdown, on the 200 files and in turns."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import datasets
from benchmarks.installing import full_precision_model, install
from benchmarks.measuring import (
    edit_delay,
    empty_server,
    in_turns,
    lorebank,
    run_lorebank,
    running_product,
    seconds,
    spawn_time,
    spread_of,
    timed,
    until,
)
from benchmarks.memory_servers import peer_environment
from benchmarks.quality import hits_of
from benchmarks.run import Run
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.markup.chunker import chunk_text
from lorebank_core.settings import Settings
from tests.support.clients import stdio

IN_PROCESS, EMPTY = "Lorebank, in its process", "An empty tool call"

_INDEXING_ROUNDS = 3


@dataclass
class Product:
    search: Callable[[str], tuple[float, list[str]]]
    """Gives its time and the files."""
    edit_delay: Callable[[], float] | None = None
    start: Callable | None = None
    index_seconds: float | None = None


def measure(run: Run) -> dict:
    openers = {"Lorebank": _lorebank, IN_PROCESS: _in_process, "memsearch": _memsearch}
    openers |= {"basic-memory": _basic_memory, EMPTY: _empty}
    results = {name: {} for name in openers}
    indexing = measure_indexing(run)
    questions, relevant = map(list, zip(*run.documents().queries, strict=True))
    with ExitStack() as stack:
        products = {
            name: stack.enter_context(running_product(opener(run), results[name]))
            for name, opener in openers.items()
        }
        searches = {name: product.search for name, product in products.items()}
        for name, answers in in_turns(searches, questions).items():
            times, hits = zip(*answers, strict=True)
            results[name]["search"] = spread_of(times)
            results[name]["ndcg"] = datasets.scores(list(zip(hits, relevant, strict=True)))["ndcg"]
        for name, product in products.items():
            if product.edit_delay:
                results[name] |= {"edit": product.edit_delay(), "index": product.index_seconds}
    for name, product in products.items():
        if product.start:
            results[name]["spawn"] = median(spawn_time(product.start) for _ in range(3))
    results["Lorebank"] |= indexing
    return results


def measure_indexing(run: Run) -> dict:
    """`lorebank index` in turns with embedding the same chunks and nothing else, on each of two cores."""
    (folder, _), model = run.subset("lorebank-files"), MiniLM(Settings().model_cache)
    model.load()
    chunked = (chunk_text(path.read_text(), model.window()) for path in folder.rglob("*.md"))
    texts = {chunk.embedded for each in chunked for chunk in each.chunks}
    bare, whole = [], []
    with ThreadPoolExecutor(2) as threads:
        for _ in range(_INDEXING_ROUNDS):
            bare.append(seconds(lambda: list(threads.map(model.embed_query, texts))))
            whole.append(
                seconds(lambda: run_lorebank(run.scratch("lorebank"), "index", "--source-path", folder))
            )
    return {"bare": median(bare), "index": median(whole)}


@contextmanager
def _lorebank(run: Run):
    (folder, edited), data_dir = run.subset("lorebank-files"), run.scratch("lorebank")
    run_lorebank(data_dir, "index", "--source-path", folder)
    shutil.copytree(data_dir, run.scratch("lorebank-copy"), dirs_exist_ok=True)

    def start():
        return lorebank(data_dir, "--source-path", folder)

    with start() as agent:
        until(agent.is_settled)
        yield Product(
            timed(lambda query: hits_of(agent, query, folder, {})),
            lambda: edit_delay(edited, agent.finds),
            start,
        )


@contextmanager
def _in_process(run: Run):
    folder, data_dir = (run.work / "scratch" / name for name in ("lorebank-files", "lorebank-copy"))
    with _driver([sys.executable, "-m", "benchmarks.own_driver", folder, data_dir], {}) as (_, ask):
        yield Product(lambda query: _time_and_files(ask(query), folder))


@contextmanager
def _empty(run: Run):
    with empty_server() as agent:
        yield Product(timed(lambda _: agent.call("nothing").sources))


@contextmanager
def _basic_memory(run: Run):
    command = install(run.work, "basic-memory", run.peer_python) / "basic-memory"
    (folder, edited), home = run.subset("basic-memory-files"), run.scratch("basic-memory")
    env = peer_environment(run, home) | {
        "BASIC_MEMORY_HOME": str(folder),
        "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
        "BASIC_MEMORY_SEMANTIC_EMBEDDING_CACHE_DIR": str(full_precision_model(run.work).parent),
        "BASIC_MEMORY_AUTO_UPDATE": "false",
        "BASIC_MEMORY_NO_PROMOS": "1",
    }
    took = seconds(lambda: subprocess.run([command, "reindex"], env=os.environ | env, cwd=home, check=True))

    def start():
        return stdio("mcp", command=command, env=env, cwd=home, mode="legacy")

    with start() as agent:

        def search(query, **options):
            answer = agent.call("search_notes", query=query, page_size=10, output_format="json", **options)
            return [hit["file_path"] for hit in answer.json["results"]]

        search("anything")
        yield Product(
            timed(search),
            lambda: edit_delay(edited, lambda word: search(word, search_type="text")),
            start,
            took,
        )


@contextmanager
def _memsearch(run: Run):
    """It has no MCP server, so it is timed inside its own process, which spares it the protocol."""
    python = install(run.work, "memsearch", run.peer_python) / "python"
    (folder, edited), home = run.subset("memsearch-files"), run.scratch("memsearch")
    script = Path(__file__).with_name("memsearch_driver.py")
    command = [python, "-P", script, folder, home, full_precision_model(run.work)]
    with _driver(command, peer_environment(run, home)) as (took, ask):
        ask("anything")
        yield Product(
            lambda query: _time_and_files(ask(query), folder),
            lambda: edit_delay(edited, lambda word: word in ask(word)["text"]),
            index_seconds=took,
        )


@contextmanager
def _driver(command: list, env: dict):
    """Gives the time that it took to index, and a function to ask it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | env, **pipes) as driver:

        def ask(query):
            print(json.dumps(query), file=driver.stdin, flush=True)
            return json.loads(driver.stdout.readline())

        yield json.loads(driver.stdout.readline()), ask


def _time_and_files(answer: dict, folder: Path) -> tuple[float, list[str]]:
    return answer["seconds"], [os.path.relpath(source, folder) for source in answer["sources"]]
