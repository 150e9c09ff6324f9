"""The ways in which memory servers have lost what they were given."""

import json
import subprocess
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.backends import providers
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.embedding.protocol import Embedding
from lorebank_core.index.protocol import Filter
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from lorebank_core.values.writes import Draft
from tests.support.clients import connect, stdio
from tests.support.processes import gateway, run, run_json, running
from tests.support.rig import parts_of

pytestmark = pytest.mark.slow

MANY = 10_050


def test_texts_that_begin_or_look_alike_all_survive_and_a_day_without_a_handoff_shows(projects):
    texts = [
        "Daily: alpha",
        "Daily: beta",
        "alpha",
        "Alpha",
        *(unicodedata.normalize(f, "café") for f in ("NFC", "NFD")),
    ]
    with stdio(projects / "shop") as agent:
        agent.call("handoff_write", content="Next: refunds")
        ids = [agent.call("memory_write", content=text).json["id"] for text in texts]
        assert [item["content"] for item in agent.call("memory_list").json["items"]] == texts[::-1]
        agent.call("memory_update", id=ids[0], content="Daily: gamma")
        agent.call("log_bug", description="Refunds skip vouchers")
    assert "Daily: alpha" in run("history", "--record", ids[0]).stdout
    with stdio(projects / "shop") as agent:
        context = agent.call("get_context").text
    assert "Refunds skip vouchers" in context
    assert "just now" in context.partition("Next: refunds")[0]


def test_three_clients_append_to_one_record(projects):
    def append(agent, name):
        for number in range(20):
            while True:
                [note] = agent.call("memory_list", project="shop").json["items"]
                change = {
                    "content": f"{note['content']}\n{name}{number}",
                    "expected_revision": note["revision"],
                }
                answer = agent.attempt("memory_update", id=note["id"], **change)
                if not answer.is_error:
                    break
                assert "changed since you read it" in answer.text

    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        clients = [stdio(), stdio(), connect(f"{stack.enter_context(gateway())}/mcp")]
        agents = list(map(stack.enter_context, clients))
        agents[0].call("memory_write", content="Log", project="shop")
        list(threads.map(append, agents, "abc"))
        [note] = agents[2].call("memory_list", project="shop").json["items"]
        assert len(set(note["content"].split())) == 61


def test_any_character_survives_another_locale_and_half_of_one_does_no_harm():
    def ask(process, number, method, params):
        line = json.dumps(
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}, ensure_ascii=False
        )
        process.stdin.write(line.encode(errors="backslashreplace") + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    with running(env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        ask(process, 1, "initialize", hello)
        process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        whole, half = (
            ask(process, number, "tools/call", {"name": "memory_write", "arguments": {"content": text}})
            for number, text in ((2, "部署 ★ 🎉"), (3, "half \ud83d"))
        )
        assert not whole["result"]["isError"]
        assert "half a character" in half["error"]["message"]
        listed = ask(process, 4, "tools/call", {"name": "memory_list"})["result"]["content"][0]["text"]
    assert [each["content"] for each in json.loads(listed)["items"]] == ["部署 ★ 🎉"]


class SameVector(MiniLM):
    """A STAND-IN for the model, which would take minutes."""

    def embed_passages(self, texts):
        return [Embedding([1.0] + [0.0] * 383) for _ in texts]


def test_over_ten_thousand_records_are_all_there_after_every_kind_of_copy(data_dir, tmp_path, monkeypatch):
    settings = Settings(data_dir=data_dir)
    with command_call(settings) as (app, call):
        for start in range(0, MANY, 1000):
            app.memories.add_all(
                call, [Draft(f"Item {number}") for number in range(MANY)[start : start + 1000]]
            )
    monkeypatch.setattr(providers, "open_embedder", lambda *_: SameVector(settings.model_cache))
    with command_call(settings, Mode.INSPECT) as (app, call):
        parts = parts_of(app)
        for _ in range(3):
            parts.records.step()
        assert 0 < parts.index.count(Filter({"log": ["record"]})) < MANY
    with command_call(settings, Mode.INSPECT) as (app, call):
        app.indexing.catch_up(call)
        assert len(parts_of(app).index.scan(Filter({"log": ["record"]}), ["record"])) == MANY
    assert run_json("export", tmp_path / "export", "--private")["records"] == MANY
    assert run_json("import", tmp_path / "export", "--data-dir", tmp_path / "a")["records"] == MANY
    run("backup", tmp_path / "backup")
    run("restore", tmp_path / "backup", "--data-dir", tmp_path / "b")
    assert len(run_json("rollback", 1, "--dry-run", "--data-dir", tmp_path / "b")["changes"]) == MANY
