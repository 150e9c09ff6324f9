"""docker-compose.yml through a real MCP client, and its faults. Each must mend with no manual step."""

import json
import os
import re

import pytest

from lorebank_core.markup.chunker import chunk_text
from tests.support import ROOT, eventually, write
from tests.support.clients import connect, connect_with, stdio
from tests.support.docker import Stack, docker
from tests.support.git import git
from tests.support.processes import run

pytestmark = [pytest.mark.docker, pytest.mark.timeout(300, func_only=True)]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(folder := tmp_path_factory.mktemp("stack"))
    stack.env["LOREBANK_GIT_IGNORE_FILE"] = str(write(folder, {"ignore": "*.local.md"}) / "ignore")
    try:
        stack.make("stack-up")
        yield stack
    finally:
        stack.compose("logs", "--tail=40")
        stack.make("stack-down", "ARGS=--volumes")
    assert stack.containers() == []


@pytest.fixture
def agent(stack):
    eventually(stack.is_current, 120)
    with connect(f"{stack.url}/mcp") as agent:
        yield agent


def note(stack, word):
    write(stack.projects, {f"shop/memory-bank/{word}.md": f"# A word\n\nThe word is {word}.\n"})


def long_note(word, sections):
    return "".join(
        f"## Part {n}\n\n{f'The {word} of shelf {n} is counted daily. ' * 20}\n\n" for n in range(sections)
    )


def test_only_the_gateway_is_published_and_projects_are_read_only(stack, agent):
    assert agent.search("what stops a double charge?").sources[0].startswith("/projects/shop/")
    services = stack.inspect()
    assert sorted(services) == ["gateway", "indexer", "qdrant", "redis", "worker"]
    published = [
        (name, binding["HostIp"])
        for name, service in services.items()
        for bindings in (service["HostConfig"]["PortBindings"] or {}).values()
        for binding in bindings
    ]
    assert published == [("gateway", "127.0.0.1")]
    mounts = [mount for service in services.values() for mount in service["Mounts"]]
    assert [mount["RW"] for mount in mounts if mount["Destination"] == "/projects"] == [False] * 3


def test_an_edit_is_found_over_http_and_by_a_stdio_client_of_the_stack(stack, agent):
    note(stack, "quokka")
    eventually(lambda: agent.finds("quokka"))
    line = ("compose", "exec", "-T", "gateway", "lorebank")
    with stdio(*line, command=ROOT / "deploy/stack.sh", env=stack.env) as desktop:
        assert desktop.finds("quokka")


def test_configure_gets_the_owners_secret_from_the_container(stack, agent, tmp_path):
    env = {**os.environ, "HOME": str(tmp_path), "LOREBANK_CONFIG": str(tmp_path / "config.toml")}
    env = {name: value for name, value in env.items() if not name.startswith("XDG_")}
    run("configure", "--client", "cursor", "--port", stack.env["LOREBANK_PORT"], "--yes", env=env)
    entry = json.loads((tmp_path / ".cursor/mcp.json").read_text())["mcpServers"]["lorebank"]
    with connect_with(entry["headers"]["Authorization"].split()[1], entry["url"]) as owner:
        owner.call("memory_write", content="My zqmine taste is terse.", project="shop", private=True)
        assert (owner.finds("zqmine"), agent.misses("zqmine")) == (True, True)


def test_the_users_own_ignore_file_counts(stack, agent):
    git(stack.projects / "weather-cli", "init")
    write(
        stack.projects, {"weather-cli/a.local.md": "The bilby is mine.", "weather-cli/b.md": "The dunnart."}
    )
    eventually(lambda: agent.finds("dunnart"))
    assert agent.misses("bilby")
    (stack.projects / "weather-cli/a.local.md").unlink()


def test_a_worker_killed_in_a_job(stack, agent):
    write(stack.projects, {"shop/long.md": long_note("numbat", 120)})
    eventually(lambda: "long.md" in stack.inside("redis", "redis-cli", "keys", "lorebank:attempts:*"))
    stack.do("kill", "worker")
    assert "pending" in agent.search("numbat").notices
    stack.do("start", "worker")
    eventually(lambda: agent.finds("numbat"), 120)
    (stack.projects / "shop/long.md").unlink()


def test_redis_flushed_with_jobs_waiting(stack, agent):
    stack.do("pause", "worker")
    note(stack, "wombat")
    eventually(lambda: "wombat" in stack.inside("redis", "redis-cli", "hkeys", "lorebank:jobs"))
    stack.inside("redis", "redis-cli", "flushall")
    stack.do("unpause", "worker")
    eventually(lambda: agent.finds("wombat"))


def test_redis_stopped(stack, agent):
    stack.do("stop", "redis")
    note(stack, "bilby")
    eventually(lambda: "Redis" in agent.search("idempotency").notices)
    assert agent.finds("idempotency")
    assert stack.readiness()["parts"]["redis"] == "down"
    stack.do("start", "redis")
    eventually(lambda: agent.finds("bilby"))


@pytest.mark.parametrize(("fault", "remedy"), [("stop", "start"), ("pause", "unpause")])
def test_qdrant_away(stack, agent, fault, remedy):
    stack.do(fault, "qdrant")
    note(stack, f"dingo{fault}")
    assert re.match(
        "Error: Qdrant at .*(is down|did not answer in 3 s)", agent.refusal("search_memory_bank", query="x")
    )
    assert stack.readiness()["parts"]["index"] == "down"
    assert "indexed later" in agent.call("memory_write", content=f"The word is emu{fault}.").notices
    stack.do(remedy, "qdrant")
    eventually(lambda: all(map(agent.finds_despite_errors, (f"dingo{fault}", f"emu{fault}"))))


def test_qdrants_volume_deleted(stack, agent):
    agent.call("memory_write", content="The word is cassowary.")
    docker("rm", "--force", *stack.containers("qdrant"))
    docker("volume", "rm", f"{stack.name}_index")
    stack.compose("up", "--detach", "--no-build", "qdrant")
    eventually(lambda: all(map(agent.finds_despite_errors, ("idempotency", "cassowary"))), 120)


def test_the_indexer_restarted_after_offline_edits(stack, agent):
    note(stack, "galah")
    eventually(lambda: agent.finds("galah") and stack.is_current())
    stack.do("stop", "indexer")
    folder = stack.projects / "shop/memory-bank"
    (folder / "galah.md").unlink()
    note(stack, "echidna")
    eventually(lambda: "indexer is not running" in agent.search("echidna").notices)
    assert agent.misses("galah")
    stack.do("start", "indexer")
    eventually(lambda: agent.finds("echidna"))


def test_services_stop_cleanly_and_start_in_any_order(stack, agent):
    stack.do("stop", "gateway", "indexer", "worker")
    stack.do("stop", "redis", "qdrant")
    services = stack.inspect()
    for name in ("gateway", "indexer", "worker"):
        assert services[name]["State"]["ExitCode"] == 0, name
    note(stack, "taipan")
    stack.do("start", "worker", "indexer", "gateway")
    eventually(lambda: stack.readiness()["parts"].get("index") == "down")
    stack.do("start", "redis", "qdrant")
    eventually(lambda: agent.finds_despite_errors("taipan"), 120)


def test_down_and_up_with_three_workers_and_edits_during_their_jobs(stack, agent, model):
    agent.call("memory_write", content="The word is platypus.")
    stack.make("stack-down")
    stack.compose("up", "--detach", "--no-build", "--scale", "worker=3")
    eventually(stack.is_current, 120)
    assert agent.finds("idempotency")
    assert agent.finds("platypus")
    for version, sections in enumerate((30, 5, 20, 3)):
        write(
            stack.projects, {f"shop/busy/{n}.md": long_note(f"kiwi{version}x{n}", sections) for n in range(3)}
        )
        eventually(lambda: stack.readiness()["pending"] or agent.finds(f"kiwi{version}x0"))  # noqa: B023
    eventually(lambda: all(agent.finds(f"kiwi3x{n}") for n in range(3)) and stack.is_current(), 120)
    expected = sum(
        len(chunk_text(path.read_text(), model.window()).chunks) for path in stack.projects.rglob("*.md")
    )
    assert json.loads(stack.inside("gateway", "lorebank", "status", "--json"))["chunks"] == expected
    assert int(stack.inside("gateway", "python3", "-c", _COUNT_PASSAGES)) == expected


_COUNT_PASSAGES = """
import httpx
qdrant = httpx.Client(base_url="http://qdrant:6333")
name = qdrant.get("/collections").json()["result"]["collections"][0]["name"]
passages = {"must_not": [{"is_empty": {"key": "source"}}]}
print(qdrant.post(f"/collections/{name}/points/count", json={"filter": passages}).json()["result"]["count"])
"""
