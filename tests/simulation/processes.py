"""The product's processes on one scratch store: commands, the gateway and a stdio server."""

import os
import subprocess
import threading
from contextlib import ExitStack, suppress

import psutil
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.simulation.journal import require
from tests.stand_ins.service import KEY
from tests.support import LOREBANK, eventually
from tests.support.clients import connect, connect_with
from tests.support.processes import free_port, processes_with, status_code

DEADLINE_SECONDS = 120

_PROMPT = b"[y/N]"
_SETTINGS = ("LOREBANK_", "MEMORYEXCHANGE_", "COPILOT_", "MEMEXA_", "CLAUDE_")


class Installation:
    """Where the store is, and what every process is started with."""

    def __init__(self, folder, database_url):
        self.folder = folder
        self.data_dir = folder / "data"
        self.projects = folder / "projects"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
        self.env = inherited | {
            "HOME": str(folder),
            "LOREBANK_CONFIG": os.devnull,
            "LOREBANK_DATABASE_URL": database_url or "",
            "LOREBANK_EMBEDDING_API_KEY": KEY,
            # What a lost event or a lost index costs in waiting.
            "LOREBANK_RESCAN_SECONDS": "2",
        }

    def arguments(self, *given):
        return [*map(str, given), "--data-dir", str(self.data_dir)]

    def scratch_folders(self):
        return set(self.data_dir.glob("lorebank-scratch-*"))

    def start(self, *given, **options):
        return subprocess.Popen([LOREBANK, *self.arguments(*given)], env=self.env, cwd=self.folder, **options)

    def kill(self, *words):
        """Kills this store's processes that have these words in their command line. Returns how many."""
        found = processes_with(self.data_dir, *words)
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return len(found)


class Command:
    """A running command, which can be left waiting at its question or for its input."""

    def __init__(self, installation, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.name = " ".join(map(str, arguments)).replace(f"{installation.folder}/", "")
        self.output = self.remarks = ""
        self.is_waiting = self.was_killed = False
        self._last_input = b"y\n"
        self._process = installation.start(*arguments, bufsize=0, **pipes)
        self._deadline = threading.Timer(DEADLINE_SECONDS, self._process.kill)
        self._deadline.daemon = True
        self._deadline.start()

    def await_question(self):
        """Returns once it asks, or has ended without asking. The preview is in `remarks` then."""
        seen = b""
        while _PROMPT not in seen and (more := self._process.stderr.read(65536)):
            seen += more
        self.remarks, self.is_waiting = seen.decode(), True

    def feed(self, content):
        """Writes all but the last byte. More than a pipe holds is taken only once the command is reading."""
        rest, self._last_input = content[:-1], content[-1:]
        with suppress(BrokenPipeError):  # It has failed, as `finish` will tell.
            while rest:
                rest = rest[self._process.stdin.write(rest) :]
        self.is_waiting = True

    def finish(self, kill_after=None):
        """Says yes to any question, or ends the input. Returns whether the command succeeded."""
        try:
            output, remarks = self._process.communicate(self._last_input, timeout=kill_after)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self.was_killed = True
            output, remarks = self._process.communicate()
        self._deadline.cancel()
        self.output, self.remarks = output.decode(), self.remarks + remarks.decode()
        status = self._process.returncode
        require(status >= 0 or self.was_killed, f"`{self.name}` hung or crashed ({status}): {self.remarks}")
        require("Traceback" not in self.remarks, f"`{self.name}` printed a traceback: {self.remarks}")
        return status == 0


class Server:
    """A server that is started again when it is killed, and the SDK's connections to it."""

    def __init__(self, installation, name):
        self.name = name
        self.log = installation.folder / f"{name}.log"
        self.kills = 0
        self.has_lost_resident = False
        self.is_up = True
        self._installation = installation
        self._agents = {}
        self._connections = ExitStack()
        self._broken = []
        self._lock = threading.RLock()

    def agent(self, token):
        """A connection, and how many kills came before it. Waits while the server is restarting."""
        with self._lock:
            if token not in self._agents:
                self._agents[token] = self._connections.enter_context(self._connect(token))
            return self._agents[token], self.kills

    def kill_and_restart(self):
        self.is_up = False
        with self._lock:
            self._kill()
            self.start()
        self.is_up = True

    def drop_broken_connections(self):
        """Call it while no call is under way."""
        while self._broken:
            # The SDK raises here what the kill did to its tasks; each call has dealt with its own.
            with suppress(ExceptionGroup):
                self._broken.pop().close()

    def close(self):
        self._kill()
        self.drop_broken_connections()

    def _kill(self):
        self.kills += 1
        self._broken.append(self._connections.pop_all())
        self._agents = {}
        self._end_process()


class Gateway(Server):
    def __init__(self, installation):
        super().__init__(installation, "gateway")
        self._port = free_port()
        self._process = None
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        arguments = ("serve", self._installation.projects, "--port", self._port, "--rate-limit", 0)
        with self.log.open("a") as log:
            self._process = process = self._installation.start(*arguments, stdout=log, stderr=log)
        eventually(lambda: process.poll() is not None or status_code(f"{self.url}/health"), DEADLINE_SECONDS)
        require(process.poll() is None, f"The gateway did not start: {self.log.read_text()[-2000:]}")

    def _connect(self, token):
        return connect_with(token, f"{self.url}/mcp")

    def _end_process(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class StdioServer(Server):
    def __init__(self, installation):
        super().__init__(installation, "stdio")

    def start(self):
        self.agent(None)  # Its client starts it.

    def _connect(self, token):
        installation = self._installation
        arguments = installation.arguments("stdio", installation.projects)
        parameters = StdioServerParameters(
            command=LOREBANK, args=arguments, env=installation.env, cwd=installation.folder
        )
        log = self._connections.enter_context(self.log.open("a"))
        return connect(stdio_client(parameters, errlog=log))

    def _end_process(self):
        self._installation.kill(" stdio ")
