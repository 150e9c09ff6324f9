"""What a session reads before its first search: the tool list, the instructions and the start hook."""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.measuring import until
from benchmarks.run import Run
from lorebank_cli.setup.guidance import block_for
from lorebank_core.settings import Settings
from lorebank_core.values.call import STILL_READING
from tests.support import LOREBANK
from tests.support.clients import stdio
from tests.support.team_memory import fill

REPOSITORIES = ("Backlog.md", "hyades-apiserver", "flask", "TZBlog", "tanshu3")
CLIENTS = ("claude-code", "codex")


def measure(run: Run) -> dict:
    return {name: _in_repository(run, run.repositories / name) for name in REPOSITORIES}


def _in_repository(run: Run, folder: Path) -> dict[str, int]:
    env = {
        "HOME": str(run.scratch("fixed-cost-home")),
        "PWD": str(folder),
        "LOREBANK_CONFIG": os.devnull,
        "LOREBANK_DATA_DIR": str(run.scratch("fixed-cost")),
        "LOREBANK_MODEL_CACHE": str(Settings().model_cache),
        "LOREBANK_HOOK_SECONDS": "60",
    }
    with stdio(env=env, cwd=folder) as agent:
        tools = agent.tools()
        listings = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]
        result = {
            "tools": len(json.dumps({"tools": listings}, separators=(",", ":"))),
            "instructions": len(agent.client.instructions),
            "block": len(block_for(tools, "claude-code", ["start"])),
        }
        # The hook needs git's history, and not the index.
        until(lambda: STILL_READING not in agent.search("anything").notices, pause=1)
        result["empty"] = len(_start_hook("claude-code", folder, env))
        fill(agent)
        return result | {client: len(_start_hook(client, folder, env)) for client in CLIENTS}


def _start_hook(client: str, folder: Path, env: dict[str, str]) -> str:
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder)})
    command = [LOREBANK, "hook", "--client", client]
    output = subprocess.check_output(command, input=event, env=os.environ | env, cwd=folder, text=True)
    assert "could not be loaded" not in output, output
    return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""
