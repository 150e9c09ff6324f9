"""The entries, the hook and the service that a release set up still start after an upgrade in place."""

import json
import shutil
from dataclasses import dataclass, replace

import pytest

from tests.compatibility.installation import (
    clients_of,
    distinct_entries,
    guidance_blocks,
    servers_of,
    session_start_hooks,
    start_entry,
    start_service,
)
from tests.compatibility.releases import RELEASES
from tests.compatibility.sandbox import Sandbox
from tests.support.clients import connect_with
from tests.support.processes import free_port

AGAINST = RELEASES
MEMORY = "Deploy on Wednesdays"


@dataclass(frozen=True)
class Installation:
    sandbox: Sandbox
    url: str
    clients: list
    configure: list
    """The arguments that it was set up with."""


@pytest.fixture(scope="module", params=["clients start it", "clients use the service"])
def upgraded(request, tmp_path_factory, release, model_cache, store, upgrade):
    """With its service running, on a STAND-IN for systemctl."""
    folder, port = tmp_path_factory.mktemp("installed"), free_port()
    environment, url = release.copy_to(folder / "environment"), f"http://127.0.0.1:{port}"
    sandbox = Sandbox(folder, environment.program, model_cache).create().with_copy_of(store.data)
    settings = [
        store.projects,
        "--toolsets",
        "all",
        "--exclude",
        "drafts/**",
        "--embedding-api-key",
        "unused",
    ]
    sandbox.run("service", "install", *settings, "--port", port)
    if request.param == "clients use the service":
        settings = ["--url", url, "--token", store.tokens["admin"], "--toolsets", "all"]
    clients = clients_of(sandbox)
    configure = ["configure", *settings, *(f"--client={name}" for name in clients), "--yes"]
    sandbox.run(*configure)
    upgrade(environment)
    with start_service(sandbox, url):
        yield Installation(sandbox, url, clients, configure)
    sandbox.wait_until_closed()


def test_every_clients_entry_still_reaches_the_store(upgraded):
    for client, entry in distinct_entries(upgraded.sandbox.home, upgraded.clients).items():
        with start_entry(upgraded.sandbox, entry) as agent:
            assert MEMORY in agent.call("recall_memories", tags=["weekly"]).text, client


def test_the_hook_still_gives_the_projects_context(upgraded, store):
    [command] = session_start_hooks(upgraded.sandbox.home)
    event = {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(store.projects / "shop")}
    output = json.loads(
        upgraded.sandbox.run("-c", command, command="/bin/sh", input=json.dumps(event)).stdout
    )
    assert output["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    assert MEMORY in output["hookSpecificOutput"]["additionalContext"]


def test_the_service_still_serves_the_store_and_the_files(upgraded, store):
    assert upgraded.sandbox.run_json("service", "status")["installed"]
    with connect_with(store.tokens["admin"], f"{upgraded.url}/mcp") as agent:
        assert MEMORY in agent.call("recall_memories", tags=["weekly"]).text
        assert "payments.md" in agent.call("search_memory_bank", query="WebhookInbox").text


def test_the_doctor_accepts_every_entry(upgraded):
    report = upgraded.sandbox.run_json("doctor")
    states = [check["state"] for check in report["checks"] if check["check"] == "clients"]
    assert report["ok"]
    assert len(states) >= len(upgraded.clients)
    assert set(states) == {"ok"}


def test_configuring_again_doubles_nothing(upgraded, tmp_path):
    # On a copy of the clients' files, for the other tests want them as the release wrote them.
    sandbox = replace(upgraded.sandbox, folder=tmp_path)
    shutil.copytree(upgraded.sandbox.home, sandbox.home, ignore=shutil.ignore_patterns(".local"))
    blocks = guidance_blocks(sandbox.home)
    sandbox.run(*upgraded.configure)
    assert {name for client in upgraded.clients for name in servers_of(sandbox.home, client)} == {"lorebank"}
    assert len(session_start_hooks(sandbox.home)) == 1
    assert set(blocks.values()) == {1}
    assert guidance_blocks(sandbox.home).items() >= blocks.items()
