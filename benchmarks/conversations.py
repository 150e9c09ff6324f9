"""SWE-ContextBench Lite: finding the earlier conversation that helps with a new bug, and being told of it."""

import json
import os
import re
import shutil
import subprocess
import time
import uuid
from pathlib import Path
from statistics import fmean

import msgspec

from benchmarks.measuring import lorebank, peak_memory, run_lorebank, seconds, until
from benchmarks.run import Run
from lorebank_cli.hooks.messages import Listener
from lorebank_core.conversations.transcripts.assembly import Assembly, TranscriptFile
from lorebank_core.conversations.transcripts.placing import Placing
from lorebank_core.conversations.transcripts.readers import claude_code
from lorebank_core.values.hooks import RECALL_TOOL, RecalledItem

PROJECT = "swe"

_COPIES = 38
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def measure(run: Run) -> dict:
    cases = run.repositories / "SWEContextBench/cases"
    transcripts, data_dir = cases / "SWEContextBench Lite Past Experience", run.scratch("conversations")
    ids, prose = _ids_and_prose(transcripts, run.scratch("prose"))
    questions = []
    for label in map(json.loads, (run.data / "swe-context/labels.jsonl").read_text().splitlines()):
        statement = json.loads((cases / f"SWEContextBench Lite/{label['id']}.json").read_text())[
            "problem_statement"
        ]
        questions.append((statement.strip(), ids[label["relevant"][0]]))
    result = {
        "as_markdown": seconds(
            lambda: run_lorebank(run.scratch("prose-store"), "index", "--source-path", prose)
        )
    }
    started = time.perf_counter()
    with peak_memory(result):
        run_lorebank(data_dir, "conversation", "import", transcripts, "--project", PROJECT)
        with lorebank(data_dir, "--project", PROJECT) as agent:
            until(lambda: "not indexed yet" not in agent.search("anything").notices, pause=0.3)
            result["keywords"] = time.perf_counter() - started
            until(agent.is_settled, pause=0.5)
            result["full"] = time.perf_counter() - started
    with lorebank(data_dir, "--project", PROJECT) as agent:
        until(agent.is_settled)
        result["Lorebank"] = _scores(questions, lambda query: " ".join(agent.search(query, topK=10).sources))
        result["recall"] = {
            "first line": _recall(agent, [(text.splitlines()[0], right) for text, right in questions]),
            "whole report": _recall(agent, questions),
        }
    if deja := shutil.which("deja"):
        result["deja-vu"] = _scores(questions, _deja_vu(deja, transcripts, run.scratch("deja-home")))
    return result | {"large": measure_large(run, transcripts)}


def measure_large(run: Run, transcripts: Path) -> dict:
    """The same conversations under many ids, and twice over in one file, until all are found by keyword."""
    folder, files = run.scratch("many-transcripts"), sorted(transcripts.glob("*.jsonl"))
    with (folder / "long.jsonl").open("wb") as long:
        long.writelines(file.read_bytes() for file in files * 2)
    for file in files * _COPIES:
        (folder / f"{uuid.uuid4()}.jsonl").symlink_to(file)
    data_dir, result = (
        run.scratch("many-conversations"),
        {"gigabytes": sum(each.stat().st_size for each in folder.iterdir()) / 1e9},
    )
    with peak_memory(result):
        run_lorebank(data_dir, "conversation", "import", folder, "--project", PROJECT)
        with lorebank(data_dir) as agent:
            result["keywords"] = until(
                lambda: "not indexed yet" not in agent.search("anything").notices, pause=2
            )
    return result


def _ids_and_prose(transcripts: Path, folder: Path) -> tuple[dict[str, str], Path]:
    """Each task's conversation, and a folder with the prompts and replies of each as markdown."""
    ids = {}
    for path in transcripts.glob("*.jsonl"):
        assembly = Assembly(TranscriptFile("claude-code", path.stem, 1), Placing(lambda _: PROJECT), None, {})
        parts = list(assembly.parts(claude_code.read(path, 0)))
        text = "\n\n".join(
            said for part in parts for each in part.exchanges for said in (each.prompt, *each.replies)
        )
        (folder / f"{path.stem}.md").write_text(text)
        if task := re.search(r"instance_id: (\S+)", text):
            ids[task[1]] = parts[-1].conversation.id
    return ids, folder


def _scores(questions: list[tuple[str, str]], search) -> dict[str, float]:
    ranks = []
    for statement, right in questions:
        found = list(dict.fromkeys(_ID.findall(search(statement.splitlines()[0]))))[:10]
        ranks.append(found.index(right) + 1 if right in found else float("inf"))
    return {
        "first": fmean(rank == 1 for rank in ranks),
        "top_five": fmean(rank <= 5 for rank in ranks),
        "mrr": fmean(1 / rank for rank in ranks),
    }


def _recall(agent, prompts: list[tuple[str, str]]) -> dict[str, float]:
    """The right conversation is absent where the hook says that the prompt is in that very one."""

    def told(prompt, own=None):
        return agent.call(RECALL_TOOL, prompt=prompt, conversation=own).json

    def heard(prompt):
        message = Listener(Path(), "").news("prompt", msgspec.convert(told(prompt), list[RecalledItem]))
        return message.parts if message else ()

    return {
        "silent": fmean(not told(prompt, right) for prompt, right in prompts),
        "delivered": fmean(any(right in source for source in heard(prompt)) for prompt, right in prompts),
    }


def _deja_vu(program: str, transcripts: Path, home: Path):
    shutil.copytree(transcripts, home / ".claude/projects/swe")
    env = {"HOME": str(home), "PATH": os.defpath, "DEJA_OFFLINE": "1"}

    def ask(*arguments):
        line = ["unshare", "--map-root-user", "--net", program, *arguments]
        return subprocess.run(line, env=env, cwd=home, capture_output=True, text=True).stdout

    ask("index")
    return lambda query: ask("search", "--json", "--", query)
