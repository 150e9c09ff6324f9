"""The originals' launch lines, with only the command swapped, and their documents' example calls."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import LOREBANK, eventually, write
from tests.support.clients import connect, stdio
from tests.support.originals import copilot_memory
from tests.support.processes import free_port, run, run_json, running, status_code

pytestmark = pytest.mark.slow

DECISION = {"decision": "Sign with JWT", "context": "No shared state", "alternatives": ["Sessions"]}
BUG = {"description": "An empty body gives 500", "cause": "No null check", "solution": "Validate first"}


def example_calls(project, closed_port):
    """Each with the arguments that the originals' documents give it, and what its reply must hold."""
    progress = {"completed_tasks": ["Routes"], "current_task": "Refresh tokens", "blockers": []}
    waiting = {"interval_seconds": 10, "timeout_seconds": 300}
    return [
        (
            "search_memory_bank",
            {"query": "double charge", "currentFilePath": "src/a.ts", "topK": 5},
            "--- Result 1 ---",
        ),
        ("get_memory_file", {"filePath": "memory-bank/progress.md"}, "# Progress"),
        ("get_index_status", {}, "## Memory Exchange Index Status"),
        (
            "loadMemoryBank",
            {"projectPath": str(project), "memoryBankDir": "memory-bank"},
            "=== [1/6] MEMORY BANK",
        ),
        ("memory_write", {"content": "One", "tags": ["project:shop", "type:decision"]}, '{"id":1'),
        ("memory_batch_write", {"memories": [{"content": "Two", "tags": []}]}, '{"ids":[2]'),
        ("memory_search", {"query": "one", "limit": 10}, '"distance"'),
        ("memory_list", {"page": 1, "pageSize": 20, "tags": ["project:shop"]}, '"totalCount"'),
        ("memory_update", {"id": 1, "content": "Uno"}, '"updated":true'),
        ("memory_delete", {"id": 2}, '"deleted":true'),
        ("memory_status", {}, '"embedding_dims":384'),
        ("handoff_write", {"content": "Next", "project": "context-bridge", "ttl_days": 7}, '"id":3'),
        ("handoff_list", {"project": "context-bridge"}, '"content":"Next"'),
        ("handoff_acknowledge", {"id": 3}, '"acknowledged":true'),
        ("save_memory", {"category": "preference", "content": "Prefers pytest"}, "4"),
        ("recall_memories", {}, "Prefers pytest"),
        ("update_memory", {"memory_id": 4, "content": "", "category": "lesson", "tags": "a,b"}, "4"),
        ("memory_stats", {}, "lesson"),
        ("forget_memory", {"memory_id": 4}, "4"),
        (
            "monitor_command",
            {"command": "echo 1/1 Running", "stop_pattern": "1/1.*Running", **waiting},
            "matched",
        ),
        (
            "run_long_command",
            {"command": "echo ERROR 2>&1", "timeout_seconds": 300, "stop_pattern": "Done|ERROR"},
            "matched",
        ),
        (
            "poll_url",
            {
                "url": f"http://localhost:{closed_port}/health",
                "expected_status": 200,
                "expected_body_pattern": "healthy",
            }
            | {"interval_seconds": 5, "timeout_seconds": 1},
            "Timed out",
        ),
        (
            "update_context",
            {"decisions": [DECISION], "bugs": [BUG], "progress": progress, "files_changed": ["a.ts"]},
            "snapshot",
        ),
        ("get_context", {"task_hint": "Signing in", "max_tokens": 12000}, "Sign with JWT"),
        ("search_memory", {"query": "How do we sign?", "type": "decision", "limit": 5}, "Sign with JWT"),
        ("compare_sessions", {"n": 3}, '"added"'),
        ("add_decision", DECISION, '"id"'),
        ("log_bug", BUG | {"file": "src/parser.ts"}, '"id"'),
        ("get_project_status", {}, "Refresh tokens"),
        ("validate_context", {}, '"findings"'),
    ]


@pytest.fixture
def sdk_env(request):
    if request.param == "2.x":
        return {}
    folder = request.config.cache.mkdir("mcp-1") / sys.implementation.cache_tag
    if not (folder / "pydantic_settings").exists():
        # Its other dependencies are those of 2.x.
        packages = ["mcp==1.30.*", "httpx-sse", "pydantic-settings", "python-dotenv"]
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-deps"]
        subprocess.run([*install, "--target", folder, *packages], check=True)
    return {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize("sdk_env", ["2.x", "1.x"], indirect=True)
def test_every_example_call_works(sdk_env, projects, request):
    calls = example_calls(projects / "shop", free_port())
    line = [LOREBANK, "--toolsets", "all,copilot-memory", "--source-path", projects / "shop", "--debug"]
    script = Path(__file__).with_name("plain_client.py")
    version, *replies = json.loads(
        run(script, *line, command=sys.executable, input=json.dumps(calls), env=os.environ | sdk_env).stdout
    )
    assert version[0] == request.node.callspec.id[0]
    for (name, _, expected), reply in zip(calls, replies, strict=True):
        assert expected in reply, name


def test_memory_exchanges_server_and_indexer_lines(projects, tmp_path):
    bank, database = projects / "shop/memory-bank", tmp_path / "exchange.db"
    write(tmp_path, {"model.onnx": "x"})
    shared = (
        "--toolsets",
        "memory-exchange",
        f"--database-path={database}",
        "--model-path",
        tmp_path / "model.onnx",
    )
    assert "10 of 10" in run(*shared, "-s", bank, "-p", "local", "-f", "--index-name", "x").stdout
    with stdio(*shared, "--source-path", bank, "--provider", "local", "--build-index", "--watch") as agent:
        assert agent.tools().keys() == {"search_memory_bank", "get_memory_file"}
        assert agent.finds("idempotency")
    assert not database.exists()
    assert (tmp_path / "exchange.db.lorebank/lorebank.db").exists()


def test_the_help_leaves_out_the_originals_flags():
    words = set(run("stdio", "--help").stdout.split())
    assert "--toolsets" in words
    assert words.isdisjoint({"--build-index", "--database-path", "--transport"})


@pytest.fixture
def with_app_settings(tmp_path):
    """A folder with MemoryExchange's settings file."""
    section = {
        "SourcePath": "/a,b",
        "Provider": "Local",
        "ExcludePatterns": ["x/**"],
        "Debug": True,
        "Watch": True,
    }
    section |= {"Local": {"ModelPath": ""}, "AzureOpenAI": {"EmbeddingDeployment": "file"}}
    return write(
        tmp_path, {"appsettings.json": "// Ours\n" + json.dumps({"Logging": {}, "MemoryExchange": section})}
    )


def test_its_settings_file_gives_way_to_its_variables_and_those_to_ours(with_app_settings):
    env = os.environ | {
        "MEMORYEXCHANGE_AZURE_OPENAI_DEPLOYMENT": "theirs",
        "MEMORYEXCHANGE_WATCH": "true",
        "LOREBANK_WATCH": "0",
    }
    found = run_json("config", "get", "--toolsets", "memory-exchange", cwd=with_app_settings, env=env)
    assert found["source-path"] == ["/a,b"]
    assert found["exclude"] == ["x/**"]
    assert found["debug"] is True
    assert found["azure-openai-deployment"] == "theirs"
    assert found["watch"] is False


def test_its_settings_file_is_not_read_without_its_toolset(with_app_settings):
    assert run_json("config", "get", cwd=with_app_settings)["source-path"] == []


def test_copilot_memorys_database_is_left_alone_and_the_advice_works(tmp_path, monkeypatch):
    monkeypatch.delenv("LOREBANK_DATA_DIR")
    before = copilot_memory(file := tmp_path / "my memory.db").read_bytes()
    monkeypatch.setenv("COPILOT_MEMORY_DB", str(file))
    with stdio("--toolsets", "copilot-memory") as agent:
        advice = agent.call("save_memory", content="New", category="lesson").notices
    run(*shlex.split(advice.partition("run: lorebank")[2]))
    port = free_port()
    with running("--toolsets", "copilot-memory", "--transport", "sse", "--port", port):
        eventually(lambda: status_code(f"http://127.0.0.1:{port}/health"))
        with connect(f"http://127.0.0.1:{port}/sse") as agent:
            assert "Prefers pytest" in agent.call("recall_memories").text
    assert file.read_bytes() == before
