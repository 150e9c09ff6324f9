"""What a client may write to a server or a bridge on stdio, line by line."""

import json
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from lorebank_server.stdio.server import HANDSHAKE_VERSIONS, STATELESS_VERSIONS
from tests.support import TLS
from tests.support.processes import free_port, gateway, running

CLIENT = {"name": "test", "version": "0"}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
PARSE_ERROR, INVALID_REQUEST = -32700, -32600


def request(id_, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id_, "method": method, "params": params}).encode()


class Wire:
    def __init__(self, process):
        self._process = process

    def replies(self, *lines):
        """Writes the lines at once, and reads until the request with the id "last" is answered."""
        self._process.stdin.write(b"".join(line + b"\n" for line in lines))
        self._process.stdin.flush()
        found = []
        while not found or found[-1].get("id") != "last":
            found.append(json.loads(self._process.stdout.readline()))
        return found


@contextmanager
def started(*arguments):
    with running(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Wire(process)


def after_a_probe_that_timed_out(wire):
    return wire.replies(
        request(0, "server/discover", _meta=ENVELOPE),
        b'{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 0}}',
        request(1, "initialize", **HELLO),
        b'{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        request("last", "tools/list"),
    )


def assert_each_was_answered(replies):
    discovered, initialized, listed = (reply["result"] for reply in replies)
    assert "2026-07-28" in discovered["supportedVersions"]
    assert initialized["protocolVersion"] == HELLO["protocolVersion"]
    assert "search_memory_bank" in {tool["name"] for tool in listed["tools"]}


@pytest.fixture(scope="module")
def server(shared_store):
    """The wire, and the replies to its opening."""
    with started("--data-dir", shared_store) as wire:
        yield wire, after_a_probe_that_timed_out(wire)


def test_initialize_after_an_unanswered_discover_gives_tools(server):
    assert_each_was_answered(server[1])


def test_the_bridge_does_the_same_and_answers_a_bad_first_line():
    with started("--url", f"http://127.0.0.1:{free_port()}") as wire:
        refusal, _ = wire.replies(b"{", request("last", "server/discover", _meta=ENVELOPE))
        assert refusal["error"]["code"] == PARSE_ERROR
        assert_each_was_answered(after_a_probe_that_timed_out(wire))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b"hello", [(None, PARSE_ERROR)]),
        (b'{"jsonrpc": "2.0", "id": 7, "method": "pi', [(None, PARSE_ERROR)]),
        (b"\xff\xfe\0", [(None, PARSE_ERROR)]),
        (b'{"id": "\\ud800"}', [(None, PARSE_ERROR)]),
        (b"7", [(None, INVALID_REQUEST)]),
        (b"null", [(None, INVALID_REQUEST)]),
        (b"[]", [(None, INVALID_REQUEST)]),
        (b"[" + request(7, "ping") + b"]", [(None, INVALID_REQUEST)]),
        (b"{}", [(None, INVALID_REQUEST)]),
        (b'{"jsonrpc": "2.0", "id": 7}', [(7, INVALID_REQUEST)]),
        (b'{"jsonrpc": "2.0", "id": true}', [(None, INVALID_REQUEST)]),
        (b'{"jsonrpc": "2.0", "method": 1}', [(None, INVALID_REQUEST)]),
        (b'{"method": "ping"}', [(None, INVALID_REQUEST)]),
        (b'{"id": 7, "method": "ping"}', [(7, INVALID_REQUEST)]),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', [(None, INVALID_REQUEST)]),
        (b'{"jsonrpc": "2.0", "id": 7, "method": "ping", "params": []}', [(7, INVALID_REQUEST)]),
        (request(7, "ping", text="\ud800"), [(7, PARSE_ERROR)]),
        pytest.param(b"[" * 100_000, [(None, PARSE_ERROR)], id="too deep"),
        # No request was made.
        (b" \r", []),
        (b'{"jsonrpc": "2.0", "id": 7, "result": 5}', []),
        (b'{"jsonrpc": "2.0", "method": "notifications/progress", "params": []}', []),
    ],
)
def test_a_bad_line_gets_one_error_and_the_server_goes_on(server, line, expected):
    *errors, pong = server[0].replies(line, request("last", "ping"))
    assert [(reply.get("id"), reply["error"]["code"]) for reply in errors] == expected
    assert pong["result"] == {}


def test_we_speak_the_versions_that_the_sdk_does():
    assert (HANDSHAKE_VERSIONS, STATELESS_VERSIONS) == (HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2024-11-05", "2025-11-25", "2026-07-28"])
def test_our_answers_are_those_of_the_sdk_in_the_gateway(examples, version):
    is_stateless = version in STATELESS_VERSIONS
    requests = [
        ("server/discover", {}) if is_stateless else ("initialize", HELLO | {"protocolVersion": version}),
        *((method, {}) for method in ("ping", "tools/list", "prompts/list", "resources/list", "no/such")),
        *((method, {}) for method in ("resources/templates/list", "prompts/get", "tools/call")),
        ("prompts/get", {"name": "resume-session", "arguments": {"project": "shop"}}),
        ("prompts/get", {"name": "other"}),
        ("resources/read", {"uri": "lorebank://projects/shop/knowledge.md"}),
        ("resources/read", {"uri": "lorebank://nothing"}),
        ("tools/call", {"name": "memory_stats"}),
        ("tools/call", {"name": "no_such_tool"}),
        ("tools/call", {"name": "memory_list", "arguments": {"wrong": 1}}),
        ("tools/call", {"name": "memory_list", "arguments": 5}),
    ]
    flags = (examples, "--toolsets", "all", "--project", "shop")
    with gateway(*flags) as url, started(*flags) as wire:
        for method, params in requests:
            line = request("last", method, **params, **({"_meta": ENVELOPE} if is_stateless else {}))
            headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
            headers |= {"MCP-Protocol-Version": version, "Mcp-Method": method}
            if name := params.get("name") or params.get("uri"):
                headers["Mcp-Name"] = name
            theirs = httpx.post(
                f"{url}/mcp", content=line, headers=headers, trust_env=False, verify=TLS
            ).json()
            [ours] = wire.replies(line)
            assert ours.get("result") == theirs.get("result"), method
            assert ours.get("error", {}).get("code") == theirs.get("error", {}).get("code"), method
