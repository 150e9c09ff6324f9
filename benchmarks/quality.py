"""Retrieval quality, through MCP; and the cold index of 1,000 files that it needs anyway."""

import os
import time

from benchmarks import datasets
from benchmarks.measuring import (
    lorebank,
    peak_memory,
    run_lorebank,
    seconds,
    spread_of,
    total_over_children,
    until,
)
from benchmarks.run import Run

_IDLE_SECONDS = 30


def measure(run: Run) -> dict:
    result = {}
    modes = {"default": [], "rrf": ["--fusion", "rrf"]}
    if run.rerank_model:
        modes["rerank"] = ["--rerank", "--rerank-model-path", run.rerank_model]
    for name in datasets.NAMES:
        answers, times = {mode: [] for mode in modes}, {mode: [] for mode in modes}
        for store in datasets.load(run.data, name).values():
            data_dir = run.work / "scratch/cold" if store.folder else run.scratch("memories")
            if store.folder:
                run_lorebank(data_dir, "index", "--source-path", store.folder)
            names = {} if store.folder else _written(data_dir, store)
            for mode, flags in modes.items():
                with lorebank(
                    data_dir, *flags, *(["--source-path", store.folder] if store.folder else [])
                ) as agent:
                    until(
                        lambda agent=agent: (
                            agent.is_settled() and "rerank" not in agent.search("warm").notices
                        )
                    )
                    for query, relevant in store.queries:
                        started = time.perf_counter()
                        answers[mode].append((hits_of(agent, query, store.folder, names), relevant))
                        times[mode].append(time.perf_counter() - started)
        result[name] = {mode: datasets.scores(answers[mode]) | spread_of(times[mode]) for mode in modes}
    return result


def hits_of(agent, query, folder, names) -> list[str]:
    if folder:
        return [os.path.relpath(folder / source, folder) for source in agent.search(query, topK=10).sources]
    return [names[hit["id"]] for hit in agent.call("memory_search", query=query, limit=10).json]


def _written(data_dir, store) -> dict[int, str]:
    # One answer has a link with a document's key in it.
    with lorebank(data_dir, "--allow-secrets") as agent:
        memories = [{"content": text} for text in store.texts.values()]
        return dict(
            zip(agent.call("memory_batch_write", memories=memories).json["ids"], store.texts, strict=True)
        )


def measure_cold_index(run: Run) -> dict:
    store, result, times = run.documents(), {}, []
    started = time.perf_counter()
    with peak_memory(result), lorebank(run.scratch("cold"), "--source-path", store.folder) as agent:
        while True:
            asked = time.perf_counter()
            answer = agent.search(store.queries[len(times) % len(store.queries)][0])
            times.append(time.perf_counter() - asked)
            if "yet" not in answer.notices:
                result.setdefault("keywords", time.perf_counter() - started)
            if answer.sources:
                result.setdefault("first", time.perf_counter() - started)
            if "keywords" in result and "pending" not in answer.notices:
                break
            time.sleep(0.5)
        result["full"] = time.perf_counter() - started
        # The first search waits for the start-up, and the last for the end.
        result["search"] = spread_of(times[1:-1])
        time.sleep(2 * _IDLE_SECONDS)  # The flush and the compaction that follow take about half a minute.
        before = _cpu_seconds()
        idle = seconds(lambda: time.sleep(_IDLE_SECONDS))
        result["idle_cpu"] = 100 * (_cpu_seconds() - before) / idle
    return result


def _cpu_seconds() -> float:
    return total_over_children(lambda process: sum(process.cpu_times()[:2]))
