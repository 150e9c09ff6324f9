"""Starting Lorebank's processes without paying for the imports each time, which are most of what they cost.

A forked process is a real one, with its own streams, folder, environment, signals and exit status, and runs
the real entry point. But it has imported everything and loaded the model, and its parent is the fork server.
A test of start-up itself asks for the fixture `cold_starts`.
"""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

from tests.support import LOREBANK, fork_server

# The interpreter, or a library as it is imported, reads these. A fork would miss a change to one.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "HF_", "OMP_", "OPENBLAS_", "ORT_", "COVERAGE_")
# The model sets the last two in any process that loads it.
_MAKE_NO_DIFFERENCE = ("PYTHONDONTWRITEBYTECODE", "HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY")
_PLAIN_OPTIONS = {"input", "cwd", "timeout", "stderr"}
_ROOM_FOR_A_COMMAND_LINE = " " * 2000

_servers = {}
"""This test process's fork servers, by the program that each runs."""


class _ForkServer:
    """Started when it is first needed."""

    def __init__(self, python, model_cache):
        self._model_cache = str(model_cache)
        self.python = str(python)
        self._env = dict(os.environ)
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._address = None

    def suits(self, env):
        return _read_at_start(env) == _read_at_start(self._env)

    @property
    def address(self):
        with self._lock:
            self._address = self._address or self._start()
            return self._address

    def close(self):
        self._stack.close()

    def _start(self):
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="lorebank-forks-"))
        address = f"{folder}/socket"
        process = subprocess.Popen(
            [self.python, "-P", fork_server.__file__, address, self._model_cache, _ROOM_FOR_A_COMMAND_LINE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            # A library that notes the home folder when it is imported must not lead a test to the real one.
            env={**self._env, "HOME": folder, "PYTHONDONTWRITEBYTECODE": ""},
            start_new_session=True,
            text=True,
        )
        self._stack.enter_context(process)
        said = ""
        for line in process.stdout:
            if line == "ready\n":
                return address
            said += line
        raise AssertionError(f"the fork server did not start: {said}")


def _read_at_start(env):
    return {
        name: value
        for name, value in env.items()
        if value and name.startswith(_READ_AT_START) and name not in _MAKE_NO_DIFFERENCE
    }


def _server_for(program, env):
    server = _servers.get(program)
    return server if server and server.suits(env) else None


def forked(line, env, options=()):
    """The command line and environment that run `line` in a fork; or the same, where a fork could differ.

    `options` are those for `subprocess`.
    """
    line = list(map(str, line))
    if _PLAIN_OPTIONS.issuperset(options) and (server := _server_for(line[0], env)):
        return fork_server.through_handle(server.address, [server.python, *line], env)
    return line, env


@contextmanager
def serving(program, python, model_cache=""):
    """Has `forked` fork this `lorebank` program, which that interpreter runs."""
    # Off Linux, a fork without an exec is unsafe or impossible.
    if sys.platform != "linux" or os.environ.get("TEST_COLD_STARTS"):
        yield
        return
    with closing(_ForkServer(python, model_cache)) as server:
        _servers[str(program)] = server
        try:
            yield
        finally:
            del _servers[str(program)]


def for_hosts():
    """Has the embedded index's hosts forked too, where this process starts them."""

    def address():
        server = _server_for(LOREBANK, os.environ)
        return server and server.address

    return patch.object(subprocess, "Popen", fork_server.forking_services(address))


def switched_off():
    return patch.dict(_servers, clear=True)
