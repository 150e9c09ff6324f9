"""The failure hook: how often it speaks over real transcripts, and how many recorded fixes it delivers."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.banks import HALVES
from benchmarks.measuring import lorebank_in, until
from benchmarks.run import Run
from lorebank_cli.wiring import open_app
from lorebank_core.conversations.transcripts.json_files import lines_in
from lorebank_core.conversations.transcripts.json_values import records_at, text_at, texts_in
from lorebank_core.settings import Settings
from lorebank_core.system.reading import digest_of
from lorebank_core.workspace.authors import operator
from tests.support import LOREBANK
from tests.support.git import repository

ERRORS = Path(__file__).with_name("errors.jsonl")
VERDICTS = Path(__file__).with_name("failure_verdicts.json")
"""Whether each message of the replay was to the point, by the hash of the call's id and the message."""


def measure(run: Run) -> dict:
    return {"replay": replay(run), **{half: recorded_fixes(run, half) for half in HALVES}}


def replay(run: Run) -> dict:
    """Each transcript's failed calls go to the hook, and then it is stored. All are of one project."""
    transcripts = run.repositories / "SWEContextBench/cases/SWEContextBench Lite Past Experience"
    folder, data_dir = (
        repository(run.scratch("replay") / "swe", files={"setup.py": ""}),
        run.scratch("replayed"),
    )
    settings, failed, messages = Settings(data_dir=data_dir), 0, []
    with lorebank_in(folder, data_dir) as agent, open_app(settings) as app:
        until(agent.is_settled)
        for path in sorted(transcripts.glob("*.jsonl"), key=_start_of):
            for id_, tool, arguments, error in _failed_calls(path):
                failed += 1
                if text := _told(folder, data_dir, path.stem, tool, arguments, error):
                    key = digest_of(f"{id_} {text}".encode())[:12]
                    messages.append({"key": key, "call": arguments, "error": error[-1500:], "told": text})
            app.conversations.import_(app.resolve(operator(settings), "swe"), path)
            until(lambda: "not indexed yet" not in agent.search("anything").notices)
    (run.work / "failure_messages.json").write_text(json.dumps(messages, indent=1))
    verdicts = json.loads(VERDICTS.read_text())
    labelled = [verdicts[each["key"]] for each in messages if each["key"] in verdicts]
    return {
        "failed": failed,
        "spoken": len(messages),
        "labelled": len(labelled),
        "to_the_point": sum(labelled),
        "characters": fmean(len(each["told"]) for each in messages),
    }


def recorded_fixes(run: Run, half: str) -> dict:
    """A fix is delivered if the message comes from a place that records it."""
    cases = [each for each in map(json.loads, ERRORS.read_text().splitlines()) if each["half"] == half]
    for name in sorted({each["corpus"] for each in cases}):
        folder = run.repositories / name
        with lorebank_in(folder, data_dir := run.indexed(folder)) as agent:
            until(agent.is_settled)
            for number, case in enumerate(cases):
                if case["corpus"] == name:
                    call, error = {"command": case["command"]}, f"Exit code 1\n{case['output']}"
                    case["told"] = _told(folder, data_dir, f"{half} {number}", "Bash", call, error)
    (run.work / f"errors_{half}.json").write_text(json.dumps(cases, indent=1))
    known, unknown = ([each for each in cases if bool(each["answers"]) == has] for has in (True, False))
    right = [each for each in known if any(_is_from(each["told"], place) for place in each["answers"])]
    return {
        "known": len(known),
        "delivered": len(right),
        "from_elsewhere": sum(bool(each["told"]) for each in known) - len(right),
        "unknown": len(unknown),
        "spoken": sum(bool(each["told"]) for each in unknown),
    }


def _told(folder: Path, data_dir: Path, session: str, tool: str, arguments: object, error: str) -> str:
    event = {"hook_event_name": "PostToolUseFailure", "session_id": session, "cwd": str(folder)}
    event |= {"tool_name": tool, "tool_input": arguments, "error": error}
    env = os.environ | {"LOREBANK_CONFIG": os.devnull, "LOREBANK_HOOK_SECONDS": "60", "PWD": str(folder)}
    command = [LOREBANK, "hook", folder, "--data-dir", data_dir]
    output = subprocess.check_output(command, input=json.dumps(event), env=env, cwd=folder, text=True)
    return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]


def _is_from(text: str, place: str) -> bool:
    kind, _, name = place.partition(":")
    return (f"from commit {name[:7]} " if kind == "commit" else f"from {name}:") in text


def _start_of(path: Path) -> str:
    return next(filter(None, (text_at(record, "timestamp") for _, record in lines_in(path))))


def _failed_calls(path: Path) -> Iterator[tuple[str, str, object, str]]:
    calls = {}
    for block in (each for _, record in lines_in(path) for each in records_at(record, "message", "content")):
        if block["type"] == "tool_use":
            calls[block["id"]] = block["id"], block["name"], block["input"]
        elif block.get("is_error") and block["tool_use_id"] in calls:
            yield *calls[block["tool_use_id"]], "\n".join(texts_in(block["content"]))
