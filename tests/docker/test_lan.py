"""The team set-up, with clients in containers of their own on a private network."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support import eventually
from tests.support.clients import stdio
from tests.support.docker import IMAGE, TeamStack, docker

pytestmark = [pytest.mark.docker, pytest.mark.timeout(300, func_only=True)]

HOST = "membox.test"


class Lan(TeamStack):
    def client(self, token, *options):
        settings = ("-e", f"LOREBANK_TOKEN={token}", "-e", "LOREBANK_CA_FILE=/ca.crt")
        return [
            "run",
            "-i",
            "--rm",
            f"--network={self.name}-lan",
            "-v",
            f"{self.ca}:/ca.crt:ro",
            *settings,
            *options,
            IMAGE,
        ]


@pytest.fixture(scope="module")
def lan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lan")
    lan = Lan(folder, HOST)
    docker("network", "create", "--internal", f"{lan.name}-lan")
    try:
        lan.secret = lan.token("ann", "--project", "shop")
        lan.make("stack-up")
        docker("network", "connect", "--alias", HOST, f"{lan.name}-lan", *lan.containers("caddy"))
        lan.save_ca()
        eventually(lambda: lan.readiness()["status"] == "ready", 120)
        yield lan
    finally:
        lan.compose("logs", "--tail=40")
        lan.make("stack-down", "ARGS=--volumes")
        eventually(lambda: not docker("ps", "-aq", "--filter", f"network={lan.name}-lan"))
        docker("network", "rm", f"{lan.name}-lan")


def test_a_bridge_in_a_container_works_over_tls_and_outlives_a_restart(lan):
    with stdio(*lan.client(lan.secret), "--url", f"https://{HOST}", command="docker") as agent:
        eventually(lambda: agent.finds("idempotency"))
        lan.do("restart", "gateway")
        agent.call("memory_write", content="The word is quokka.")
        assert agent.call("memory_search", query="quokka").json[0]["author"] == "ann"


@pytest.mark.load
def test_fifty_clients_get_no_error_and_lose_no_write(lan):
    script = Path(__file__).with_name("load.py").read_text()
    written = json.loads(
        docker(*lan.client(lan.secret, "--entrypoint=python3"), "-c", script, f"https://{HOST}/mcp")
    )
    export = map(json.loads, lan.inside("gateway", "lorebank", "export", "-").splitlines())
    stored = {
        str(line["record_id"]): line["body"]["content"] for line in export if line["type"] == "revision"
    }
    assert len(written) == 150
    assert written.items() <= stored.items()


def test_the_services_need_their_credentials_and_no_log_has_one(lan):
    assert "NOAUTH" in lan.inside("redis", "env", "-u", "REDISCLI_AUTH", "redis-cli", "ping")
    for url in ("http://qdrant:6333/collections", "http://localhost:5290/metrics"):
        probe = f"import httpx; print(httpx.get({url!r}).status_code)"
        assert lan.inside("gateway", "python3", "-c", probe) == "401"
    logs = lan.compose("logs", stdout=subprocess.PIPE, text=True).stdout
    assert '"level": "info"' in logs
    for secret in (lan.secret, lan.env["LOREBANK_QDRANT_API_KEY"], lan.env["LOREBANK_REDIS_PASSWORD"]):
        assert secret not in logs
