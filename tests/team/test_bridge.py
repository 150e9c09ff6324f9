import json
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from tests.support.clients import stdio
from tests.support.processes import free_port, gateway, run
from tests.support.team import new_token


@pytest.mark.slow
def test_it_passes_project_and_toolsets_on_and_outlives_a_restart(projects, data_dir, tmp_path):
    port = free_port()
    env = {"MEMEXA_API_KEY": new_token(data_dir, "ann"), "LOREBANK_DATA_DIR": str(tmp_path / "no")}
    flags = ("--url", f"http://127.0.0.1:{port}", "--project", "shop", "--toolsets", "copilot-memory,memexa")
    with stdio(*flags, env=env) as agent, ThreadPoolExecutor(1) as thread:
        assert "save_memory" in agent.tools()
        with gateway(projects, port=port):
            agent.call("add_decision", decision="Use JWT")
            page = agent.run(agent.client.read_resource, "lorebank://projects/shop/decisions.md")
            assert "by ann" in page.contents[0].text
        waiting = thread.submit(agent.call, "save_memory", content="Written during a restart")
        with gateway(projects, port=port):
            waiting.result()
            assert "Found 2 memories" in agent.call("recall_memories").text
            assert "ann     mcp" in run("history").stdout
    assert not (tmp_path / "no").exists()


@pytest.mark.slow
def test_a_date_means_the_users_day_and_not_the_gateways():
    """The two zones are 26 hours apart, so their dates always differ."""
    with gateway(env={"TZ": "WEST+12"}) as url, stdio("--url", url, env={"TZ": "EAST-14"}) as agent:
        agent.call("memory_write", content="Just now")
        [item] = agent.call("memory_list").json["items"]
        day = datetime.fromisoformat(item["created_at"]).astimezone(timezone(timedelta(hours=14))).date()
        assert agent.call("memory_list", since=str(day), until=str(day)).json["totalCount"] == 1
        assert agent.run(agent.client.list_resource_templates).resource_templates


def test_with_a_wrong_token_it_names_the_setting(data_dir):
    new_token(data_dir, "ann")
    with gateway() as url, stdio("--url", f"{url}/mcp", env={"LOREBANK_TOKEN": "lorebank_wrong"}) as stranger:
        assert "LOREBANK_TOKEN" in stranger.refusal("memory_list")


@contextmanager
def flaky_gateway(authority):
    """A stand-in, over TLS, which hangs up on the first call of each tool."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer({"status": "ok"})

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if message["method"] == "tools/list":
                return self.answer({"result": {"tools": []}})
            calls.append(message["params"]["name"])
            if calls.count(calls[-1]) > 1:
                self.answer({"result": {"content": [{"type": "text", "text": "fine"}]}})
            return None

        def answer(self, body):
            self.send_response(200)
            self.send_header("Content-Length", str(len(json.dumps(body))))
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}", calls
        server.shutdown()


def test_a_private_ca_must_be_named():
    with flaky_gateway(trustme.CA()) as (url, calls), stdio("--url", url) as agent:
        assert "--ca-file" in agent.refusal("memory_list")
    assert calls == []


def test_a_read_is_repeated_and_a_write_is_not(tmp_path):
    (authority := trustme.CA()).cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    with flaky_gateway(authority) as (url, calls), stdio("--url", url, "--ca-file", ca_file) as agent:
        assert agent.call("memory_list").text == "fine"
        assert "may or may not have been saved" in agent.refusal("memory_write", content="once")
    assert calls == ["memory_list", "memory_list", "memory_write"]
