"""The stack's three commands as plain processes. Its faults are tested in containers, under tests/docker."""

import os

import httpx
import pytest

from tests.support import eventually, write
from tests.support.clients import connect
from tests.support.processes import gateway, run, running, status_code

pytestmark = pytest.mark.slow


def test_the_parts_start_in_any_order_and_each_absence_is_named(projects, stack_env):
    with gateway(projects, env=stack_env) as url, connect(f"{url}/mcp") as agent:
        assert "indexer is not running" in agent.search("idempotency").notices
        assert not agent.is_settled()
        with running("indexer", projects, env=stack_env):
            eventually(lambda: "files still pending" in agent.search("idempotency").notices)
            assert "No worker is running" in agent.search("idempotency").notices
            assert not agent.is_settled()
            ready = httpx.get(f"{url}/ready", trust_env=False)
            assert ready.status_code == 503
            assert ready.json()["parts"]["worker"] == "down"
            assert ready.json()["pending"] > 10
            assert "Down (worker)" in run("status", status=1, env={**os.environ, **stack_env}).stdout
            with running("worker", env=stack_env):
                eventually(agent.is_settled)
                assert agent.finds("idempotency")
                eventually(lambda: status_code(f"{url}/ready") == 200)
                write(projects, {"new/a.md": "# New\n\nThe word is quokka.\n", "new/b.md": b"\0\1\2\0\3"})
                eventually(lambda: agent.finds("quokka"))
                eventually(lambda: "b.md (binary" in agent.search("quokka").notices)
