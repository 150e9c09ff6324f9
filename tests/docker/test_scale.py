"""Three gateways on PostgreSQL behind Caddy, with mirrored repositories, under load while they fail.

SCALE_CLIENTS sets the number of clients, and LOREBANK_QDRANT_IMAGE a real Qdrant.
"""

import json
import os
import random
import secrets
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support import ROOT, eventually
from tests.support.clients import stdio
from tests.support.docker import IMAGE, TeamStack, docker
from tests.support.git import commit, repository
from tests.support.git_server import TOKEN

pytestmark = [pytest.mark.docker, pytest.mark.load, pytest.mark.timeout(600, func_only=True)]

CLIENTS = int(os.environ.get("SCALE_CLIENTS", 10))
CALLS_A_SECOND = max(CLIENTS / 10, 3)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    stack = TeamStack(folder, "localhost", "scale", "mirror")
    repository(stack.projects / "shop")
    (folder / "token").write_text(TOKEN)
    stack.env |= {
        "LOREBANK_PORT": "0",
        "LOREBANK_POSTGRES_PASSWORD": secrets.token_hex(16),
        "LOREBANK_GIT_REMOTE": "http://git:8000/shop",
        "LOREBANK_GIT_TOKEN_FILE": str(folder / "token"),
        "LOREBANK_MIRROR_SECONDS": "1",
    }
    git = f"{stack.name}-git"
    try:
        subprocess.run([ROOT / "deploy/stack.sh", "images"], env=stack.env, check=True)
        stack.compose("up", "--detach", "--no-build", "postgres")
        eventually(lambda: is_healthy(*stack.containers("postgres")))
        stack.secret = stack.token("ann")
        docker(
            *(
                "run",
                "--detach",
                "--name",
                git,
                "--network",
                f"{stack.name}_default",
                "--network-alias",
                "git",
            ),
            *(
                "--user",
                str(os.getuid()),
                "-v",
                f"{stack.projects}:/repositories:ro",
                "--entrypoint",
                "python3",
            ),
            *(IMAGE, "-c", (ROOT / "tests/support/git_server.py").read_text()),
        )
        stack.make("stack-up")
        stack.save_ca()
        yield stack
    finally:
        subprocess.run(["docker", "rm", "--force", git], capture_output=True)
        stack.compose("logs", "--tail=20")
        stack.make("stack-down", "ARGS=--volumes")


def is_healthy(container):
    return docker("inspect", "--format", "{{.State.Health.Status}}", container) == "healthy"


def bridge(stack):
    address = f"https://localhost:{stack.https_port}"
    return stdio(
        "--url", address, "--ca-file", stack.ca, "--project", "shop", env={"LOREBANK_TOKEN": stack.secret}
    )


class Load:
    """Each client reads three times for each write, and waits in between."""

    def __init__(self, stack):
        self.acknowledged, self.refused, self.unknown, self.failed_reads = {}, [], [], []
        self.reads = []
        self._stack = stack
        self._started = threading.Barrier(CLIENTS + 1, timeout=300)
        self._ending = threading.Event()

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(CLIENTS) as threads:
            clients = [threads.submit(self._work) for _ in range(CLIENTS)]
            try:
                self._started.wait()
                yield self
            finally:
                self._ending.set()
        for each in clients:
            each.result()
        print(  # noqa: T201 - for whoever runs it
            f"{CLIENTS} clients: {len(self.reads)} reads, {len(self.failed_reads)} failed, the slowest "
            f"{max(self.reads):.1f} s; writes: {len(self.acknowledged)} acknowledged, "
            f"{len(self.refused)} refused, {len(self.unknown)} unknown"
        )

    def go_on(self):
        """Returns when the clients have written some more."""
        goal = len(self.acknowledged) + max(CLIENTS // 5, 3)
        eventually(lambda: len(self.acknowledged) >= goal, 120)

    def _work(self):
        with bridge(self._stack) as agent:
            self._started.wait()
            while not self._ending.wait(random.uniform(0, 2 * CLIENTS / CALLS_A_SECOND)):
                if random.random() < 0.25:
                    self._write(agent)
                else:
                    self._read(agent, "search_memory_bank", query="what stops a double charge?")

    def _read(self, agent, tool, **arguments):
        started = time.monotonic()
        answer = agent.attempt(tool, **arguments)
        self.reads.append(time.monotonic() - started)
        if answer.is_error:
            self.failed_reads.append(answer.text)
        return answer

    def _write(self, agent):
        word = f"zq{secrets.token_hex(6)}"
        answer = agent.attempt("memory_write", content=f"The word is {word}")
        if not answer.is_error:
            self.acknowledged[word] = answer.json["id"]
            found = self._read(agent, "memory_search", query=word)
            assert found.is_error or word in found.text
        elif "may or may not" in answer.text:
            self.unknown.append(word)
        else:
            assert "Nothing was changed" in answer.text
            self.refused.append(word)

    def check_stored(self):
        lines = map(json.loads, self._stack.inside("gateway", "lorebank", "export", "-").splitlines())
        stored = [
            (each["body"]["content"].split()[-1], each["record_id"]) for each in lines if "body" in each
        ]
        assert set(self.acknowledged.items()) <= set(stored)
        assert max(Counter(word for word, _ in stored).values()) == 1
        assert not dict(stored).keys() & self.refused


def test_a_push_is_served_from_a_volume_that_only_the_mirror_writes(stack):
    with bridge(stack) as agent:
        eventually(lambda: agent.finds("idempotency"), 120)
        for word in ("quokka", "wombat"):
            commit(stack.projects / "shop", {"memory-bank/word.md": f"# Word\n\nIt is {word}.\n"})
            eventually(lambda word=word: agent.finds(word))
    services = stack.inspect()
    writers = [
        name
        for name, each in services.items()
        for mount in each["Mounts"]
        if mount["Destination"] == "/projects" and mount["RW"]
    ]
    assert writers == ["mirror"]
    shown = stack.compose("logs", stdout=subprocess.PIPE, text=True).stdout + stack.inside(
        "gateway", "lorebank", "status"
    )
    assert "mirrors http://git:8000/shop" in shown
    assert TOKEN not in shown + json.dumps(services)
    assert stack.env["LOREBANK_POSTGRES_PASSWORD"] not in shown


def test_no_read_fails_and_no_write_is_lost_while_gateways_come_and_go(stack):
    gateways = stack.containers("gateway")
    assert len(gateways) == 3
    with Load(stack).running() as load:
        load.go_on()
        docker("kill", gateways[0])
        load.go_on()
        for each in gateways:
            docker("restart", each)
            eventually(lambda each=each: is_healthy(each), 120)
        load.go_on()
    assert load.failed_reads == load.refused == []
    load.check_stored()


def test_no_write_is_lost_when_postgres_restarts_or_crashes(stack):
    with Load(stack).running() as load:
        for signal in ("INT", "KILL"):
            load.go_on()
            docker("restart", "--signal", signal, *stack.containers("postgres"))
        load.go_on()
    assert all("database" in each for each in load.failed_reads)
    load.check_stored()
