"""Batches, ids and unknown tools as each version of MCP has them, on every way in."""

import json
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.support import TLS
from tests.support.clients import connect
from tests.support.processes import gateway, running

INVALID_REQUEST, INVALID_PARAMS = -32600, -32602
OLD, NEW = "2025-03-26", "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": NEW, "io.modelcontextprotocol/clientCapabilities": {}}
ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
NOTICE = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def request(id_, method, **params):
    return {"jsonrpc": "2.0", "id": id_, "method": method, "params": params}


def hello(version):
    client = {"name": "test", "version": "0"}
    return request(0, "initialize", protocolVersion=version, capabilities={}, clientInfo=client)


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def post(url, body, **headers):
    return httpx.post(url, content=encoded(body), headers=ACCEPT | headers, trust_env=False, verify=TLS)


@pytest.fixture(scope="module")
def url(shared_store):
    with gateway("--data-dir", shared_store) as url:
        yield url


@contextmanager
def on_stdio(*arguments):
    with running(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def exchange(*bodies):
            process.stdin.write(b"".join(encoded(body) + b"\n" for body in bodies))
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        def ask(version, *bodies):
            assert "result" in exchange(
                request(0, "server/discover", _meta=META) if version == NEW else hello(version)
            )
            return exchange(*bodies)

        yield ask


@pytest.fixture(scope="module", params=["stdio", "bridge", "http"])
def ask(request, url, shared_store):
    """Sends bodies under a version, and returns the answer to the last. The others must get none."""

    def over_http(version, *bodies):
        headers = {} if version == OLD else {"MCP-Protocol-Version": version, "Mcp-Method": "tools/list"}
        *unanswered, last = (post(f"{url}/mcp", body, **headers) for body in bodies)
        assert [(each.status_code, each.content) for each in unanswered] == [(202, b"")] * len(unanswered)
        return last.json()

    if request.param == "http":
        yield over_http
    else:
        with on_stdio(
            *(("--url", url) if request.param == "bridge" else ("--data-dir", shared_store))
        ) as ask:
            yield ask


def test_a_batch_gets_one_list_with_an_answer_to_each_request(ask):
    batch = [
        request(1, "ping"),
        NOTICE,
        request("two", "tools/call", name="memory_list"),
        request(3, "tools/call", name="no_such_tool"),
        request(None, "ping"),
        7,
        [request(4, "ping")],
    ]
    answers = ask(OLD, [NOTICE, NOTICE], batch)
    by_id = {each["id"]: each for each in answers}
    assert by_id[1]["result"] == {}
    assert "totalCount" in by_id["two"]["result"]["content"][0]["text"]
    assert by_id[3]["error"]["code"] == INVALID_PARAMS
    assert [each["error"]["code"] for each in answers if each["id"] is None] == [INVALID_REQUEST] * 3
    assert len(answers) == 6


@pytest.mark.parametrize(("version", "size"), [(OLD, 0), (OLD, 501), ("2025-06-18", 1), (NEW, 1)])
def test_a_batch_that_cannot_be_taken_gets_one_error(ask, version, size):
    assert ask(version, [request(n, "ping") for n in range(size)])["error"]["code"] == INVALID_REQUEST


@pytest.mark.parametrize("version", [OLD, "2025-11-25", NEW])
@pytest.mark.parametrize("id_", [None, 1.5, True, {}, "unreadable"])
def test_an_id_that_is_none_is_refused_and_is_null_only_in_the_early_versions(ask, version, id_):
    params = {"_meta": META} if version == NEW else {}
    answer = ask(version, b"{" if id_ == "unreadable" else request(id_, "tools/list", **params))
    assert answer["error"]["code"] == (-32700 if id_ == "unreadable" else INVALID_REQUEST)
    assert answer.get("id", "absent") == (None if version == OLD else "absent")


def test_a_request_of_2026_without_capabilities_is_refused(ask):
    answer = ask(NEW, request(1, "tools/list", _meta={"io.modelcontextprotocol/protocolVersion": NEW}))
    assert answer["error"]["code"] == INVALID_PARAMS


def test_a_cancelled_call_does_not_hold_up_its_batch():
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    slow = request(1, "tools/call", name="run_long_command", arguments={"command": "sleep 100"})
    with on_stdio("--toolsets", "monitor") as ask:
        assert [each["id"] for each in ask(OLD, [slow, request(2, "ping")], cancel)] == [2]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_sees_an_unknown_tool_as_the_protocols_error(url, mode):
    with connect(f"{url}/mcp", mode=mode) as agent:
        assert agent.lacks("no_such_tool")


def test_a_batch_on_legacy_sse_is_answered_on_its_stream(url):
    with httpx.stream("GET", f"{url}/sse", trust_env=False, verify=TLS) as stream:
        events = (line.removeprefix("data: ") for line in stream.iter_lines() if line.startswith("data: "))
        address = url + next(events)
        post(address, hello(OLD))
        next(events)
        assert post(address, [NOTICE, request(1, "ping"), request(2, "ping")]).status_code == 202
        assert {json.loads(next(events))["id"] for _ in range(2)} == {1, 2}


def test_each_message_of_a_batch_counts_towards_the_rate_limit():
    with gateway("--rate-limit", 30) as url:
        answers = post(f"{url}/mcp", [request(n, "ping") for n in range(20)]).json()
    assert sorted(each["id"] for each in answers) == list(range(20))
    assert any("Over the limit" in each.get("error", {}).get("message", "") for each in answers)
