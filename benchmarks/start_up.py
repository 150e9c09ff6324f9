"""How soon a client is served, in turns with an empty SDK server; and what each further client costs."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from statistics import median

from benchmarks.measuring import (
    empty_server,
    run_lorebank,
    seconds,
    spawn_time,
    total_over_children,
    until,
)
from benchmarks.run import Run
from lorebank_core.settings import Settings
from tests.clients.codex import Codex
from tests.clients.home import SHOP, Home
from tests.support import LOREBANK
from tests.support.clients import stdio

CODEX_RUNS = 10

# Its words are in many of the guides, so the hook has passages to read and reject.
_ERROR = (
    "Exit code 1\nerror: the instance's security group refused the pipeline's upload to the backup bucket"
)
_ROUNDS = 11
_FURTHER_CLIENTS = 4


def measure(run: Run) -> dict:
    (folder, _), data_dir, home = run.subset("start-up-files"), run.scratch("start-up"), run.scratch("home")
    run_lorebank(data_dir, "index", "--source-path", folder)
    question = run.documents().queries[0][0]

    # One home for the hook and the clients, or they would not share a resident.
    env = {
        "HOME": str(home),
        "LOREBANK_CONFIG": os.devnull,
        "LOREBANK_MODEL_CACHE": str(Settings().model_cache),
    }

    def start():
        return stdio("--data-dir", data_dir, "--source-path", folder, env=env, cwd=folder)

    def first_answer() -> float:
        started = time.perf_counter()
        with start() as agent:
            assert agent.search(question).sources
            return time.perf_counter() - started

    def hook(**event) -> bytes:
        done = subprocess.run(
            [LOREBANK, "hook", "--data-dir", data_dir, "--source-path", folder],
            input=json.dumps({"cwd": str(folder), **event}).encode(),
            env=os.environ | env,
            capture_output=True,
            check=True,
        )
        assert not done.stderr, done.stderr
        return done.stdout

    def start_hook():
        assert b"additionalContext" in hook(session_id=next(names))

    def silent_hook(**event):
        assert not hook(session_id="0", **event)

    names, file = map(str, itertools.count()), str(next(folder.rglob("*.md")))
    read = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": file}}
    push = {
        "tool_name": "Bash",
        "tool_input": {"command": "cd deploy && git push origin main 2>&1 | tail -5"},
    }
    result = _medians({"cold": lambda: spawn_time(start), "cold_empty": lambda: spawn_time(empty_server)})
    with ExitStack() as clients:
        first = clients.enter_context(start())
        until(first.is_settled)
        # With nothing stored, the start hook has nothing to say.
        first.call("handoff_write", content="Next: review the guides.")
        result |= _medians(
            {
                "second": first_answer,
                "hook": lambda: seconds(start_hook),
                "empty": lambda: spawn_time(empty_server),
            }
        )
        first.call("memory_write", content="Never rewrite a shared branch.", commands=["git push --force"])
        result |= _medians(
            {
                "silent_read": lambda: seconds(lambda: silent_hook(**read)),
                "silent_prompt": lambda: seconds(
                    lambda: silent_hook(
                        hook_event_name="UserPromptSubmit", prompt=f"Bake me {next(names)} plum tarts"
                    )
                ),
                "silent_command": lambda: seconds(lambda: silent_hook(hook_event_name="PreToolUse", **push)),
                "silent_failure": lambda: seconds(
                    lambda: silent_hook(hook_event_name="PostToolUseFailure", error=_ERROR, **push)
                ),
                "bare": lambda: seconds(lambda: subprocess.run([sys.executable, "-c", ""], check=True)),
            }
        )
        before = _megabytes()
        for _ in range(_FURTHER_CLIENTS):
            clients.enter_context(start()).search(question)
        result["client_rss"] = (_megabytes() - before) / _FURTHER_CLIENTS
    return result | {"codex": _codex_runs_with_tools(run)}


def _codex_runs_with_tools(run: Run) -> int:
    """In how many runs of the real Codex the model's first request has our tools. Each start is cold."""
    home = Home(run.scratch("codex"), Codex(waits=False), Settings().model_cache)
    return sum(bool(home.run(SHOP).tools) for _ in range(CODEX_RUNS))


def _medians(measures: dict) -> dict[str, float]:
    rounds = [{name: measure() for name, measure in measures.items()} for _ in range(_ROUNDS)]
    return {name: median(each[name] for each in rounds) for name in measures}


def _megabytes() -> float:
    return total_over_children(lambda process: process.memory_info().rss) / 1e6
