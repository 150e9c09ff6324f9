import json

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.settings import Settings
from tests.support import eventually
from tests.support.clients import connect, connect_with
from tests.support.processes import gateway, run, run_json
from tests.support.team import new_token, web

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def ping(http, address="/mcp"):
    return http.post(address, json=PING, headers={"Accept": "application/json, text/event-stream"})


def test_a_token_is_printed_once_and_only_its_hash_is_kept(data_dir):
    [secret] = run("token", "create", "ann").stdout.split()
    files = list(data_dir.iterdir())
    assert files
    assert not [path for path in files if secret.encode() in path.read_bytes()]


def test_a_token_is_listed_with_its_role_and_projects():
    run("token", "create", "ann", "--role", "read", "--project", "a", "--project", "b", "--expires", "9d")
    [listed] = run_json("token", "list")
    assert listed["name"] == "ann"
    assert listed["role"] == "read"
    assert listed["projects"] == ["a", "b"]
    assert listed["state"] == "active"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["create", "Ann"], "already"),
        (["create", "bob", "--expires", "soon"], "90d"),
        (["revoke", "bob"], "no token 'bob'"),
    ],
)
def test_a_wrong_token_command_says_why(data_dir, arguments, said):
    new_token(data_dir, "ann")
    assert said in run("token", *arguments, status=1).stderr


def test_the_first_token_locks_for_good_and_a_restore_revives_none(data_dir, tmp_path):
    run("backup", tmp_path / "open.db")
    with gateway() as url, web(url) as anonymous:
        assert ping(anonymous).status_code == 200
        with (
            web(url, new_token(data_dir, "ann")) as ann,
            web(url, new_token(data_dir, "bob", expires="2s")) as bob,
        ):
            assert [ping(http).status_code for http in (anonymous, ann)] == [401, 200]
            run("backup", tmp_path / "with-ann.db")
            run("token", "revoke", "ann")
            eventually(lambda: ping(bob).status_code == 401)
            for backup in ("with-ann.db", "open.db"):
                run("restore", tmp_path / backup, "--yes")
                assert [ping(http).status_code for http in (anonymous, ann, bob)] == [401] * 3


def test_a_restore_into_an_empty_store_names_the_tokens_that_it_brings(data_dir, tmp_path):
    new_token(data_dir, "ann")
    run("backup", tmp_path / "with-ann.db")
    assert (
        "work here now: ann"
        in run("restore", tmp_path / "with-ann.db", "--data-dir", tmp_path / "new").stderr
    )


def test_an_open_stream_belongs_to_its_token_and_ends_with_it(data_dir):
    ann, bob = new_token(data_dir, "ann"), new_token(data_dir, "bob")
    with gateway() as url, web(url, ann) as own, web(url, bob) as other:
        with connect_with(ann, f"{url}/sse?project=shop") as agent:
            agent.call("memory_write", content="By SSE")
            assert agent.call("memory_list").json["items"][0]["author"] == "ann"
        with own.stream("GET", "/sse") as stream:
            lines = stream.iter_lines()
            address = next(line for line in lines if line.startswith("data: ")).removeprefix("data: ")
            assert [ping(http, address).status_code for http in (other, own)] == [404, 202]
            run("token", "revoke", "ann")
            assert ping(own, address).status_code == 401
            assert len(list(lines)) < 10


def test_limits_refuse_quickly_and_no_secret_is_logged(data_dir, tmp_path):
    ann, bob = new_token(data_dir, "ann"), new_token(data_dir, "bob")
    flags = ("--rate-limit", 30, "--debug", "--log-format", "json")
    with (
        (tmp_path / "log").open("w") as log,
        gateway(*flags, stderr=log) as url,
        web(url, ann) as greedy,
        web(url, bob) as other,
    ):
        refused = eventually(lambda: (response := ping(greedy)).status_code == 429 and response)
        assert "--rate-limit" in refused.text
        assert int(refused.headers["Retry-After"]) >= 1
        assert ping(other).status_code == 200
        assert "8 MiB" in other.post("/mcp", content=b" " * (9 << 20)).text
        assert "no toolset" in ping(other, "/mcp?toolsets=nonesuch").text
    logged = (tmp_path / "log").read_text()
    assert all(json.loads(line)["level"] for line in logged.splitlines())
    assert ann not in logged


def test_an_address_narrows_the_tools_but_never_widens_what_the_operator_chose():
    with gateway("--toolsets", "lean,memory-bank") as url:
        with connect(f"{url}/mcp?toolsets=context-bridge") as agent:
            assert set(agent.tools()) == {
                "memory_write",
                "memory_update",
                "handoff_write",
                "handoff_acknowledge",
            }
            assert "get_context" not in agent.client.instructions
        with connect(f"{url}/sse?read_only=true") as agent:
            assert "may only read" in agent.refusal("memory_write", content="x")


def test_a_sign_in_ends_with_its_token(data_dir):
    secret = new_token(data_dir, "ann")
    with command_call(Settings(data_dir=data_dir)) as (app, call):
        cookie = app.tokens.sign_in(secret)
        assert app.tokens.by_sign_in(cookie).name == "ann"
        app.tokens.revoke(call, "ann")
        assert app.tokens.by_sign_in(cookie) is None
