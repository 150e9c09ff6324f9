"""Changing model. The second model is the stand-in endpoint's."""

import os
import threading
from contextlib import ExitStack

import pytest

from tests.support import eventually, write
from tests.support.clients import connect, stdio
from tests.support.processes import gateway, run, run_json, running
from tests.support.servers import qdrant_request

pytestmark = pytest.mark.slow


def model_of(agent):
    return agent.call("memory_status").json["model"]


def test_the_old_index_answers_until_the_new_is_whole_and_clients_then_follow(
    embeddings, endpoint, projects, data_dir
):
    with stdio(projects) as agent:
        eventually(agent.is_settled)
        agent.call("memory_write", content="The cat naps by the window.")
        refusal = run("search", "x", *endpoint, "mirror", status=1).stderr
        assert f"`lorebank reindex {' '.join(endpoint)} mirror`" in refusal
        assert embeddings.requests == []

        go_on = threading.Event()
        embeddings.on_request = lambda: len(embeddings.embedded) < 12 or go_on.wait()
        with running("reindex", *endpoint, "mirror") as first:
            eventually(lambda: len(embeddings.embedded) >= 12 and run("reindex", status=1))
            first.kill()
        done = list(embeddings.embedded)
        assert "MiniLM" in model_of(agent)
        assert agent.search("double charge").names[0] == "payments.md"
        agent.call("memory_write", content="Trains leave the station hourly.")

        go_on.set()
        status = run_json("reindex", *endpoint, "mirror")
        assert (status["model"], status["records"], status["pending"]) == ("mirror", 2, 0)
        assert any(embeddings.embedded.count(text) == 1 for text in done), "nothing was resumed"
        eventually(lambda: model_of(agent) == "mirror")
        assert agent.search("double charge").names[0] == "payments.md"
        for query, word in (("sleeping kitten", "cat"), ("railway timetable", "Trains")):
            assert word in agent.call("memory_search", query=query).json[0]["content"]
    assert [folder.name for folder in (data_dir / "index").iterdir()] == [status["index"]]
    assert run_json("status")["model"] == "mirror"
    assert (
        "reindex --embedding-model default" in run("status", "--embedding-model", "default", status=1).stderr
    )
    assert "MiniLM" in run_json("reindex", "--embedding-model", "default")["model"]


def test_a_stack_follows_a_change_of_model_and_dimension(endpoint, projects, stack_env, qdrant_url):
    with ExitStack() as stack:
        for command in (["indexer", projects], ["worker"]):
            stack.enter_context(running(*command, env=stack_env))
        agent = stack.enter_context(connect(f"{stack.enter_context(gateway(projects, env=stack_env))}/mcp"))
        eventually(agent.is_settled)
        name = run_json("reindex", *endpoint, "short", env=os.environ | stack_env)["index"]
        write(projects, {"shop/memory-bank/pets.md": "# Pets\n\nThe cat naps by the window.\n"})
        eventually(lambda: agent.search("sleeping kitten").names[0] == "pets.md")
        assert agent.call("memory_status").json["embedding_dims"] == 256
    collections = qdrant_request("GET", f"{qdrant_url}/collections")["collections"]
    assert [each["name"] for each in collections if name.split("-")[1] in each["name"]] == [name]


def test_the_language_is_the_stores_too(bank):
    write(bank, {"a.md": "# Notiz\n\nDie Zahlungen werden geprüft.\n"})

    def is_weak():
        return run_json("search", "Zahlung")["hits"][0]["score"] < 0.9

    run("index", bank)
    assert is_weak()
    assert "--language german`" in run("status", "--language", "german", status=1).stderr
    run("reindex", "--language", "german")
    assert not is_weak()
