"""Our own processes, when one is suspended, is short of open files, or has a client that does not read."""

import json
import resource
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest

from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Filter
from lorebank_core.system import local_socket
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.processes import processes_with, running, suspended

pytestmark = [pytest.mark.slow, pytest.mark.timeout(90)]

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
PING = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
READERS = ("memory_list", "memory_status", "handoff_list", "get_context")

on_linux = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it changes another process's limit")


def opened(folder):
    return closing(EdgeIndex(folder, "test", 4))


def soon(find):
    """Looks without a pause, to catch a process in the middle of its start."""
    while not (found := find()):
        pass
    return found


def test_a_host_that_is_suspended_as_it_starts_is_resumed(data_dir, cold_starts):
    with opened(data_dir) as index, ThreadPoolExecutor(1) as threads:
        counted = threads.submit(index.count, Filter())
        soon(lambda: index._host.process).send_signal(signal.SIGSTOP)
        assert counted.result() == 0


def test_a_host_that_is_suspended_as_it_opens_the_shard_is_resumed_by_any_client(data_dir, cold_starts):
    (folder := data_dir / "index/test").mkdir(parents=True)
    with running("-m", "lorebank_core.index.edge.host", folder, 4, command=sys.executable) as host:
        soon(lambda: list(folder.glob("shard*")))
        with suspended(psutil.Process(host.pid)), opened(data_dir) as index:
            assert index.count(Filter()) == 0


@on_linux
def test_a_host_that_ran_out_of_open_files_takes_clients_again(edge_index, data_dir):
    edge_index.count(Filter())
    [host] = processes_with("edge.host", data_dir)
    most = host.num_fds() + 5
    host.rlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(local_socket.connect(data_dir / "index/test", 5)[0])
        eventually(lambda: host.num_fds() >= most)
    with closing(EdgeIndex(data_dir, "test", 4)) as other:
        assert other.count(Filter()) == 0


@on_linux
def test_spare_connections_do_not_fill_the_resident(data_dir):
    with ExitStack() as stack, ThreadPoolExecutor(32) as threads:
        agents = [stack.enter_context(stdio()) for _ in range(7)]
        agents[0].call("memory_list")
        [resident] = processes_with("resident.process", data_dir)
        resident.rlimit(resource.RLIMIT_NOFILE, (256, 256))
        for agent in agents:
            resident.suspend()  # So that all the calls are under way at once, until one resumes it.
            assert len(list(threads.map(agent.call, READERS * 8))) == 32
        eventually(lambda: resident.num_fds() < 100, 10)


def test_a_client_that_never_reads_the_log_is_answered_and_its_server_ends():
    with running(**PIPES) as server:
        for _ in range(40):
            server.stdin.write(b"no JSON\n" * 100 + PING)
            server.stdin.flush()
            *_, pong = (json.loads(server.stdout.readline()) for _ in range(101))
            assert pong["result"] == {}
        server.stdin.close()
        assert server.wait(30) == 0


def test_a_server_whose_client_reads_no_answers_ends_with_its_input():
    with running(**PIPES) as server:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        for method in ("initialize", *["tools/list"] * 20):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": hello}
            server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.close()
        assert server.wait(30) == 0


def test_a_wait_goes_on_only_while_the_peer_shows_life(monkeypatch):
    monkeypatch.setattr(local_socket, "STALL_SECONDS", 0.01)
    signs = [False, True, True]
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(TimeoutError):
        local_socket.ask(ours, b"question", 0.02, signs.pop)
    assert not signs
