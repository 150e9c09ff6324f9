import json
import signal
import subprocess

import pytest

from tests.support import eventually, many_notes, write
from tests.support.clients import stdio
from tests.support.processes import free_port, processes_with, running

pytestmark = pytest.mark.usefixtures("cold_starts")

HELLO = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.mark.slow
def test_with_no_model_and_a_long_backlog_tools_are_listed_and_replies_explain(bank, tmp_path):
    write(bank, many_notes(2000))
    no_hub = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HUB_OFFLINE": "1"}
    with stdio(bank, "--model-cache", tmp_path / "empty", env=no_hub) as agent:
        assert "search_memory_bank" in agent.tools()
        assert "search_memory_bank" in agent.client.instructions
        eventually(lambda: agent.finds_despite_errors("zq1x"))
        eventually(lambda: "lorebank model download" in agent.search("zq1x").notices)
        assert "keyword only" in agent.search("zq1x").notices
        assert "meaning was not searched" in agent.refusal("search_memory_bank", query="absent")


def test_with_no_usable_data_folder_tools_are_listed_and_calls_say_why(tmp_path):
    with stdio("--data-dir", write(tmp_path, {"file": ""}) / "file" / "data") as agent:
        assert "search_memory_bank" in agent.tools()
        assert "get_index_status" not in agent.tools()
        assert "--data-dir" in agent.refusal("search_memory_bank", query="anything")


@pytest.mark.slow
def test_a_changed_or_deleted_passage_is_not_served_even_without_watching(bank):
    write(bank, {"a.md": "ghost777 was here", "b.md": "the port is 8080", "bad.md": b"\0\1\0\0\2"})
    with stdio(bank, "--no-watch") as agent:
        assert agent.finds("ghost777")
        assert agent.finds("8080")
        (bank / "a.md").unlink()
        write(bank, {"b.md": "the port is 9090"})
        answer = agent.search("ghost777 port")
        assert "ghost777" not in answer.text
        assert "8080" not in answer.text
        assert "bad.md (binary data" in answer.notices
        eventually(lambda: agent.finds("9090"))


@pytest.mark.slow
def test_a_new_project_and_a_new_ignore_rule_take_effect_while_running(projects):
    with stdio(projects, "--rescan-seconds", 3600) as agent:
        eventually(agent.is_settled)
        write(projects, {"new/docs/a.md": "numbat", "loose.md": "bilby"})
        eventually(lambda: agent.finds("numbat") and agent.finds("bilby"))
        assert agent.finds("numbat", project="new")
        write(projects, {"new/.gitignore": "docs/"})
        assert agent.misses("numbat")


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGKILL])
def test_only_json_rpc_reaches_stdout_and_nothing_is_left_behind(bank, data_dir, ending):
    write(bank, {"a.md": "部署 ★ 🎉", "bad.md": b"\0\1\0\0\2"})
    call = {"name": "search_memory_bank", "arguments": {"query": "部署"}}
    messages = [
        {"id": 1, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
        {"id": 3, "method": "tools/call", "params": call},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running(bank, "--debug", env={"LC_ALL": "C", "PYTHONUTF8": "0"}, **pipes) as process:
        process.stdin.write(b"".join(json.dumps({"jsonrpc": "2.0", **m}).encode() + b"\n" for m in messages))
        process.stdin.flush()
        replies = [json.loads(process.stdout.readline()) for _ in range(3)]
        assert any(b"2 notes" in line for line in process.stderr)
        assert processes_with(data_dir)
        if ending == "end of input":
            process.stdin.close()
        else:
            process.send_signal(ending)
        assert process.stdout.read() == b""
        assert process.wait(30) == (-9 if ending == signal.SIGKILL else 0)
    assert "部署 ★ 🎉" in replies[2]["result"]["content"][0]["text"]
    eventually(lambda: not processes_with(data_dir))


@pytest.mark.slow
def test_real_banks_answer(shared_data):
    with stdio(shared_data / "banks" / "setup-crowdin-cli") as agent:
        eventually(agent.is_settled)
        assert "Octokit" in agent.search("which library talks to the GitHub API?").text
        assert agent.call("loadMemoryBank", projectPath="/a/setup-crowdin-cli").text.count("MEMORY BANK") == 6
