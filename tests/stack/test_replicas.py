"""Two gateways as plain processes, on one PostgreSQL, Qdrant and Redis. tests/docker has their faults."""

import json
import os
from itertools import count

import pytest

from tests.support import eventually
from tests.support.clients import connect_with
from tests.support.processes import gateway, run, status_code
from tests.support.team import field_of, new_token, web

pytestmark = pytest.mark.slow


@pytest.fixture
def replicas(postgres_url, stack_env, tmp_path, monkeypatch, request):
    """Each has a data folder of its own, as on two machines."""
    for name, value in stack_env.items():
        monkeypatch.setenv(name, value)
    options = getattr(request, "param", ())
    with (
        gateway("--data-dir", tmp_path / "one", *options) as one,
        gateway("--data-dir", tmp_path / "two", *options) as two,
    ):
        eventually(lambda: status_code(f"{one}/serving") == status_code(f"{two}/serving") == 200)
        yield one, two


def test_writes_restores_and_a_new_index_hold_across_them(replicas, data_dir, tmp_path, link):
    token = new_token(data_dir, "ann")
    with connect_with(token, f"{replicas[0]}/mcp") as one, connect_with(token, f"{replicas[1]}/mcp") as two:
        for number, (writer, reader) in enumerate([(one, two), (two, one)] * 2):
            written = writer.call("memory_write", content=f"The word is zq{number}x.").json["id"]
            assert reader.call("memory_search", query=f"zq{number}x").json[0]["id"] == written
        run("backup", tmp_path / "backup.db")
        one.call("memory_write", content="The word is quokka.")
        run("restore", tmp_path / "backup.db", "--yes")
        for agent in (one, two):
            assert not agent.finds("quokka")
            eventually(lambda agent=agent: agent.finds("zq3x"))

        before = json.loads(link.client.get(link.key("index")))["index"]
        run("reindex", "--language", "german", env=os.environ | {"LOREBANK_REDIS_URL": ""})
        assert json.loads(link.client.get(link.key("index")))["index"] != before
        two.call("memory_write", content="Die Häuser sind verkauft.")
        assert "Häuser" in one.search("Haus").text


def test_sign_ins_legacy_sse_and_revocations_hold_across_them(replicas, data_dir, postgres):
    token, stranger = new_token(data_dir, "ann"), new_token(data_dir, "bob")
    with web(replicas[0]) as first, web(replicas[1]) as second:
        csrf = field_of(first.get("/dashboard/sign-in"), "csrf")
        first.post("/dashboard/sign-in", data={"token": token, "csrf": csrf})
        second.cookies = first.cookies
        assert second.get("/dashboard/records").status_code == 200

        with (
            web(replicas[0], token) as one,
            web(replicas[1], token) as two,
            web(replicas[1], stranger) as other,
            one.stream("GET", "/sse") as stream,
        ):
            events = (line.removeprefix("data: ") for line in stream.iter_lines() if line.startswith("data"))
            address, ping = next(events), {"jsonrpc": "2.0", "id": 7, "method": "ping"}
            assert two.post(address, json=ping).status_code == 202
            assert json.loads(next(events)) == {"jsonrpc": "2.0", "id": 7, "result": {}}
            assert other.post(address, json=ping).status_code == 404
            assert two.post(f"{address[:-32]}{'0' * 32}", json=ping).status_code == 404
            with postgres.down():
                eventually(lambda: status_code(f"{replicas[0]}/serving") == 503)
            assert two.post(address, json=ping).status_code == 202
            run("token", "revoke", "ann")
            assert (two.post(address, json=ping).status_code, len(list(events))) == (401, 1)
        assert second.get("/dashboard/records").status_code == 401


@pytest.mark.parametrize("replicas", [("--rate-limit", 1)], indirect=True)
def test_a_rate_limit_counts_the_requests_to_all_of_them(replicas, data_dir):
    """Each token may ask once a minute, and asks each gateway once."""
    names = count()

    def is_refused_by_the_other():
        token = new_token(data_dir, f"user {next(names)}")
        with web(replicas[0], token) as one, web(replicas[1], token) as two:
            assert one.get("/dashboard/records").status_code == 200
            return two.get("/dashboard/records").status_code == 429

    assert eventually(is_refused_by_the_other, 20)  # The news takes a moment.
