"""The same writes and searches on any memory server, and the two peers of that kind."""

import json
import os
import time
import uuid
from statistics import median

from benchmarks import datasets
from benchmarks.installing import full_precision_model, install
from benchmarks.measuring import peak_memory, seconds, spawn_time, spread_of
from benchmarks.run import Run
from tests.support.clients import stdio


def measure_memories(run: Run, start, write, search) -> dict:
    """`search` returns a reply's text; its hits are the memories that occur in it, in that order."""
    result, writes, searches, answers = {}, [], [], []
    with peak_memory(result):
        for store in run.conversations():
            with start(run.scratch("memory-server")) as agent:
                writes += [seconds(lambda text=text: write(agent, text)) for text in store.texts.values()]
                for query, relevant in store.queries:
                    started = time.perf_counter()
                    reply = search(agent, query)
                    searches.append(time.perf_counter() - started)
                    places = {name: _place(text, reply) for name, text in store.texts.items()}
                    answers.append((sorted((n for n in places if places[n] >= 0), key=places.get), relevant))
    spawn = median(spawn_time(lambda: start(run.scratch("memory-server"))) for _ in range(3))
    timings = {"write": spread_of(writes), "search": spread_of(searches), "spawn": spawn}
    return result | timings | {"ndcg": datasets.scores(answers)["ndcg"]}


def _place(text: str, reply: str) -> int:
    text = text.strip()
    return max(
        reply.find(form)
        for form in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    )


def peer_environment(run: Run, home) -> dict[str, str]:
    """A scratch home, the local model, and no telemetry or update checks."""
    return {
        "HOME": str(home),
        "FASTEMBED_CACHE_PATH": str(full_precision_model(run.work).parent),
        "HF_HUB_OFFLINE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "FASTMCP_SHOW_SERVER_BANNER": "false",
    }


def _whole(answer) -> str:
    return f"{answer.text}\n{answer.notices}"


def measure_qdrant_server(run: Run) -> dict:
    command = install(run.work, "mcp-server-qdrant", run.peer_python) / "mcp-server-qdrant"

    def start(home):
        env = {"QDRANT_LOCAL_PATH": str(home / "qdrant"), "COLLECTION_NAME": "memories"}
        return stdio(command=command, env=peer_environment(run, home) | env, cwd=home, mode="legacy")

    return measure_memories(
        run,
        start,
        lambda agent, text: agent.call("qdrant-store", information=text),
        lambda agent, query: _whole(agent.call("qdrant-find", query=query)),
    )


def measure_memory_service(run: Run) -> dict:
    command = install(run.work, "mcp-memory-service", run.peer_python) / "memory"

    def start(home):
        models = home / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2"
        models.mkdir(parents=True)
        os.symlink(full_precision_model(run.work), models / "onnx")
        env = peer_environment(run, home) | {"MCP_MEMORY_USE_ONNX": "1"}
        return stdio("server", command=command, env=env, cwd=home, mode="legacy")

    return measure_memories(
        run,
        start,
        # A conversation id skips its check for duplicates, which would refuse some turns.
        lambda agent, text: agent.call("memory_store", content=text, conversation_id=uuid.uuid4().hex),
        lambda agent, query: _whole(agent.call("memory_search", query=query, limit=10)),
    )
