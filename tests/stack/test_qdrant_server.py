import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.embedding.minilm import DIMENSIONS
from lorebank_core.errors import IndexUnavailableError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.index.protocol import KEYWORD_FIELDS, Filter, Point, Upsert, point_id
from lorebank_core.index.qdrant.collection import Layout, OwnedCollection
from lorebank_core.index.qdrant.index import QdrantIndex
from lorebank_core.index.qdrant.server import QdrantServer
from lorebank_core.settings import load_settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.mode import Mode
from lorebank_core.values.writes import Draft
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.git import repository
from tests.support.processes import run, run_json
from tests.support.rig import parts_of
from tests.support.servers import QDRANT_KEY, REAL_QDRANT, qdrant_request

pytestmark = pytest.mark.slow

QUESTIONS = ["what stops a double charge?", "idempotency key", "how is the catalogue searched", "Postgres"]


def owned(server, name, **layout):
    return OwnedCollection(server, name, Layout(**{"dimensions": DIMENSIONS, **layout}))


def test_it_ranks_as_the_embedded_index_does(projects, qdrant_env):
    def answers(env):
        with stdio(projects, env=env) as agent:
            eventually(agent.is_settled)
            return [agent.search(q, topK=10, project=p) for q in QUESTIONS for p in ("shop", "*")]

    for from_server, embedded in zip(answers(qdrant_env), answers({}), strict=True):
        assert len(embedded.sources) == 10
        assert from_server.text == embedded.text


def test_many_may_create_one_collection_at_once(qdrant_server, qdrant_index, namespace):
    def write(number):
        index = QdrantIndex(qdrant_server, owned(qdrant_server, namespace))
        index.apply([Upsert([Point(point_id(number), {"scope": "a"})])])

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, range(6)))
    assert qdrant_index.count(Filter()) == 6


@pytest.mark.skipif(not REAL_QDRANT, reason="the stand-in has no shards or payload indexes")
def test_a_new_collection_has_its_shards_and_payload_indexes(qdrant_server, qdrant_index, namespace):
    found = qdrant_server.client.get_collection(owned(qdrant_server, namespace, shards=2, replicas=2).ready())
    assert found.config.params.shard_number == 2
    assert found.config.params.replication_factor == 2
    assert set(KEYWORD_FIELDS) < found.payload_schema.keys()


def test_a_collection_with_other_vectors_is_left_alone(qdrant_server, qdrant_index, namespace):
    owned(qdrant_server, namespace, dimensions=8).ready()
    with pytest.raises(IndexUnavailableError, match="left untouched"):
        qdrant_index.count(Filter())
    assert qdrant_server.client.collection_exists(namespace)


def test_a_lost_collection_is_not_passed_off_as_no_results(projects, qdrant_env, qdrant_url):
    with stdio(projects, "--rescan-seconds", 3600, env=qdrant_env) as agent:
        eventually(agent.is_settled)
        name = run_json("status", projects, env={**os.environ, **qdrant_env})["index"]
        qdrant_request("DELETE", f"{qdrant_url}/collections/{name}")
        assert "pending" in agent.search("idempotency").notices
        eventually(lambda: agent.finds("idempotency"))


@pytest.mark.skipif(not QDRANT_KEY, reason="the server needs no key")
def test_a_wrong_key_is_named_but_not_shown(qdrant_url):
    with closing(QdrantServer(qdrant_url, "wrong-secret", 30)) as server:
        with pytest.raises(IndexUnavailableError, match="LOREBANK_QDRANT_API_KEY") as caught:
            owned(server, "unused").ready()
        assert "wrong-secret" not in str(caught.value)


@pytest.mark.parametrize(
    "reply", [None, b"", b"HTTP/1.0 200 OK\r\n\r\n<html>"], ids=["hangs", "closes", "html"]
)
def test_a_broken_server_is_an_error_that_names_it(projects, reply):
    def answer(listener):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection:
                connection.recv(65536)
                connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        if reply is not None:
            threading.Thread(target=answer, args=(listener,), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with stdio(projects, "--qdrant-url", url, "--qdrant-timeout", 0.5) as agent:
            error = agent.refusal("search_memory_bank", query="payments")
    assert f"Qdrant at {url}" in error
    assert "LOREBANK_QDRANT_URL" in error


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["worker"], "LOREBANK_REDIS_URL"),
        (["indexer", "--redis-url", "redis://127.0.0.1:1"], "--qdrant-url"),
        (["status", "--qdrant-url", "qdrant:6333"], "http://HOST:PORT"),
    ],
)
def test_wrong_settings_say_what_to_set(arguments, advice):
    assert advice in run(*arguments, status=1).stderr


@pytest.mark.parametrize("project", ["shop", "*", None])
def test_a_search_takes_one_request(projects, qdrant_env, data_dir, monkeypatch, project):
    repository(projects / "shop", files={"pay.py": "IDEMPOTENCY = True"})
    for name, value in qdrant_env.items():
        monkeypatch.setenv(name, value)
    settings = load_settings({"directory": projects, "watch": False})
    caller = Caller(local=True, folder=describe_folder(str(projects / "shop")))
    with open_app(settings, Mode.INDEX) as app:
        app.memories.add(app.resolve(caller), Draft("A retried charge reuses its idempotency key."))
        app.indexing.catch_up(app.resolve(caller))
    with open_app(settings, Mode.INSPECT) as app:
        parts, requests = parts_of(app), []
        eventually(lambda: not any("yet" in notice for notice in searched(app, caller, "Postgres", "*")[1]))
        parts.indexer.stop()
        parts.index._client.http.client.add_middleware(
            lambda request, send: requests.append(request) or send(request)
        )
        labels, _ = searched(app, caller, "what stops a double charge?", project)
        assert {"file", "memory"} <= labels
        assert len(requests) == 1


def searched(app, caller, query, project):
    call = app.resolve(caller, project)
    return {hit.label for hit in app.search.everything(call, query, 10).hits}, call.notices
