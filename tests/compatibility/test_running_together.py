"""A released process goes on running while today's code uses its data folder, or replaces its package."""

import sqlite3
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support import LOREBANK, eventually
from tests.support.clients import connect_with

# These tests follow a host to its parent, and replace code that is yet to be imported.
pytestmark = pytest.mark.usefixtures("cold_starts")

WORDS = ("aardvark", "bandicoot", "capybara", "dugong", "echidna", "fossa", "gerenuk", "hyrax")


@contextmanager
def over_stdio(sandbox, store):
    with sandbox.stdio(store.projects) as agent:
        yield agent


@contextmanager
def as_a_gateway(sandbox, store):
    with sandbox.gateway(store.projects) as url, connect_with(store.tokens["admin"], f"{url}/mcp") as agent:
        yield agent


class Writes:
    """Keeps what has been acknowledged."""

    def __init__(self):
        self.acknowledged = {}
        self._words = iter(WORDS)

    def by_todays(self, agent):
        content = self._next()
        self.acknowledged[content] = agent.call("memory_write", content=content, project="shop").json["id"]
        eventually(lambda: finds(agent, content))

    def by_released(self, agent):
        content = self._next()
        answer = works_or_refuses_clearly(agent, "memory_write", content=content, project="shop")
        if not answer.is_error:
            self.acknowledged[content] = answer.json["id"]
        works_or_refuses_clearly(agent, "search_memory_bank", query=content)
        works_or_refuses_clearly(agent, "get_context", project="shop", task_hint=content)
        works_or_refuses_clearly(agent, "update_context", project="shop", summary=content)
        works_or_refuses_clearly(agent, "validate_context", project="shop")

    def _next(self):
        return f"The {next(self._words)} was seen"


def works_or_refuses_clearly(agent, tool, **arguments):
    answer = agent.attempt(tool, **arguments)
    assert answer.text.strip()
    if answer.is_error:
        assert "unexpectedly" not in answer.text  # How a release reports an exception of its own.
        assert "Traceback" not in answer.text
    return answer


def finds(agent, content):
    answer = agent.attempt("memory_search", query=content)
    return not answer.is_error and content in [hit["content"] for hit in answer.json]


def assert_nothing_is_lost(sandbox, writes):
    sandbox.wait_until_closed()
    assert "Traceback" not in sandbox.log.read_text()
    with sandbox.with_program(LOREBANK).stdio() as agent:
        stored = agent.call("memory_list", ids=list(writes.acknowledged.values())).json["items"]
        assert {item["content"]: item["id"] for item in stored} == writes.acknowledged
        eventually(lambda: all(finds(agent, content) for content in writes.acknowledged))
    with closing(sqlite3.connect(sandbox.data / "lorebank.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []


def hosts_run_by(sandbox, program):
    return [host for host in sandbox.index_hosts() if Path(host.cmdline()[0]).parent == Path(program).parent]


def end(host):
    host.kill()
    eventually(lambda: not host.is_running() or host.status() == psutil.STATUS_ZOMBIE)


@contextmanager
def suspended_without_its_host(sandbox):
    """Awake, it would at once start another host."""
    [host] = hosts_run_by(sandbox, sandbox.program)
    server = host.parent()
    assert psutil.Process() in server.parents()
    # With the write lock held here, it cannot fall asleep holding it.
    with closing(sqlite3.connect(sandbox.data / "lorebank.db", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        server.suspend()
        eventually(lambda: server.status() == psutil.STATUS_STOPPED)
    try:
        end(host)
        yield
    finally:
        server.resume()


@pytest.fixture(params=[over_stdio, as_a_gateway])
def serve(request):
    return request.param


def test_both_go_on_with_the_index_host_that_the_released_process_started(old, store, serve):
    writes = Writes()
    with serve(old.with_copy_of(store.data), store) as released:
        writes.by_released(released)
        assert writes.acknowledged
        with old.with_program(LOREBANK).stdio(store.projects) as current:
            assert hosts_run_by(old, old.program)
            writes.by_todays(current)
            writes.by_released(released)
            writes.by_todays(current)
        writes.by_released(released)
    assert_nothing_is_lost(old, writes)


def test_both_go_on_with_the_index_host_that_todays_process_started(old, store, serve):
    writes = Writes()
    with serve(old.with_copy_of(store.data), store) as released, ExitStack() as todays:
        writes.by_released(released)
        assert writes.acknowledged
        with suspended_without_its_host(old):
            current = todays.enter_context(old.with_program(LOREBANK).stdio(store.projects))
            writes.by_todays(current)
            assert hosts_run_by(old, LOREBANK)
        writes.by_released(released)
        writes.by_todays(current)
        todays.close()
        writes.by_released(released)
    assert_nothing_is_lost(old, writes)


def test_a_released_client_that_starts_after_todays_works_or_refuses_clearly(old, store):
    writes = Writes()
    with old.with_copy_of(store.data).with_program(LOREBANK).stdio(store.projects) as current:
        writes.by_todays(current)
        with old.stdio(store.projects) as released:
            writes.by_released(released)
        writes.by_todays(current)
    assert_nothing_is_lost(old, writes)


def test_a_released_process_goes_on_when_its_package_is_replaced(old, release, store, upgrade, serve):
    environment, writes = release.copy_to(old.folder / "environment"), Writes()
    installed = old.with_copy_of(store.data).with_program(environment.program)
    with serve(installed, store) as released:
        writes.by_released(released)
        assert writes.acknowledged
        upgrade(environment)
        writes.by_released(released)
        # The next host that it starts is made of today's code.
        end(*hosts_run_by(installed, environment.program))
        writes.by_released(released)
        with installed.stdio(store.projects) as current:
            writes.by_todays(current)
            writes.by_released(released)
    assert_nothing_is_lost(old, writes)
