"""No caller stalls the rest: by waiting writes, cancelled calls or idle connections."""

import os
import resource
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import anyio
import httpx
import pytest
import uvicorn

from lorebank_cli.wiring import open_app
from lorebank_core.context.use_cases import ProjectContext
from lorebank_core.errors import CancelledError
from lorebank_core.index.protocol import Filter
from lorebank_core.settings import Settings
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.values.caller import Caller
from lorebank_core.values.mode import Mode
from lorebank_server.http import connections
from lorebank_server.http.gateway import build_web_app
from lorebank_server.threads import THREADS_PER_QUEUE, run_for
from tests.support import eventually
from tests.support.clients import connect
from tests.support.processes import gateway

pytestmark = pytest.mark.slow


@contextmanager
def gateway_in_process(data_dir):
    settings = Settings(data_dir=data_dir)
    with open_app(settings, Mode.GATEWAY) as app, socket.create_server(("127.0.0.1", 0)) as listener:
        web_app = build_web_app(app, settings, admits_anonymous=True)
        config = uvicorn.Config(web_app, log_config=None, http=connections.Connection)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_searches_are_answered_while_many_writes_wait_for_the_database(data_dir):
    with gateway() as url, connect(f"{url}/mcp") as agent, ThreadPoolExecutor(45) as threads:
        agent.call("memory_write", content="The word is quokka.")
        with closing(sqlite3.connect(data_dir / "lorebank.db")) as other_process:
            other_process.execute("BEGIN IMMEDIATE")
            writes = [threads.submit(agent.attempt, "memory_write", content=f"Item {n}") for n in range(45)]
            for _ in range(20):
                assert agent.finds("quokka")
            assert not [each for each in writes if each.done() and not each.result().is_error]
            assert not all(each.done() for each in writes)
        assert any(not each.result().is_error for each in writes)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_cancelled_calls_stop_and_those_that_waited_never_begin(data_dir, monkeypatch, mode):
    begun, stopped = [], []

    def endless(self, call):
        """A stand-in for a long check."""
        begun.append(call)
        try:
            eventually(raise_if_cancelled)
        except CancelledError:
            stopped.append(call)
            raise

    async def call_many_and_cancel(client):
        async with anyio.create_task_group() as tasks:
            for _ in range(20):
                tasks.start_soon(client.call_tool, "validate_context", {})
            await anyio.to_thread.run_sync(eventually, lambda: len(begun) >= THREADS_PER_QUEUE)
            await client.call_tool("memory_list", {})
            assert len(begun) == THREADS_PER_QUEUE
            tasks.cancel_scope.cancel()

    monkeypatch.setattr(ProjectContext, "validate", endless)
    with gateway_in_process(data_dir) as url:
        with connect(f"{url}/mcp", mode=mode) as agent:
            agent.run(call_many_and_cancel, agent.client)
        eventually(lambda: len(stopped) == len(begun))


def test_cancelled_work_that_cannot_stop_yet_keeps_its_thread_from_the_next():
    begun, may_end = [], threading.Event()

    def work():
        begun.append(None)
        may_end.wait(60)

    async def cancel_many():
        for _ in range(2 * THREADS_PER_QUEUE):
            with anyio.move_on_after(0.05):
                await run_for(Caller(), "slow", work)
        count = len(begun)
        may_end.set()
        return count, await run_for(Caller(), "slow", lambda: "free again")

    count, answer = anyio.run(cancel_many)
    assert 0 < count <= THREADS_PER_QUEUE
    assert answer == "free again"


def address_of(url):
    return "127.0.0.1", urlsplit(url).port


@pytest.fixture
def many_open_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 2048:
        pytest.skip("this user may not have 2,048 files open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_more_idle_connections_than_the_gateway_may_have_files_do_no_harm(many_open_files):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    with gateway(preexec_fn=few_files) as url, ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(address_of(url))) for _ in range(1100)]
        with connect(f"{url}/mcp") as agent:
            agent.call("memory_write", content="The word is quokka.")
            assert agent.finds("quokka")
        assert idle[0].recv(1) == b""


def test_the_embedded_index_answers_a_process_with_over_a_thousand_open_files(many_open_files, edge_index):
    with ExitStack() as stack:
        for _ in range(1030):
            stack.enter_context(open(os.devnull))
        assert edge_index.count(Filter()) == 0


@pytest.mark.parametrize("sent", [b"", b"POST /mcp HT", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\nGE"])
def test_a_connection_that_never_finishes_a_request_is_closed(data_dir, monkeypatch, sent):
    monkeypatch.setattr(connections, "FIRST_REQUEST_SECONDS", 0.2)
    monkeypatch.setattr(connections, "KEEP_ALIVE_SECONDS", 0.2)
    with (
        gateway_in_process(data_dir) as url,
        socket.create_connection(address_of(url), timeout=60) as connection,
    ):
        connection.sendall(sent)
        while connection.recv(4096):
            pass
        assert httpx.get(f"{url}/health", trust_env=False).is_success
