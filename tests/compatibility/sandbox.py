"""A program with a scratch home, data folder and working folder of its own."""

import json
import os
import shutil
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import psutil

from tests.support import TLS, clients, eventually, forks, processes, write

# A STAND-IN for systemctl: it does nothing, and says that the service runs.
_SYSTEMCTL = "#!/bin/sh\necho active\n"
_PLACES_OF_THE_DEVELOPER = ("XDG_", "CLAUDE_", "CLINE_", "CODEX_", "GEMINI_", "COPILOT_")
_HOLE = bytes(1 << 16)


@dataclass(frozen=True)
class Sandbox:
    folder: Path
    program: Path
    model_cache: Path

    def create(self):
        # A port of its own, or `configure` would find the developer's gateway.
        write(self.config.parent, {self.config.name: f"port = {processes.free_port()}\n"})
        write(self.home, {"bin/systemctl": _SYSTEMCTL})
        (self.home / "bin/systemctl").chmod(0o755)
        self.log.touch()
        return self

    def with_program(self, program):
        return replace(self, program=Path(program))

    def with_copy_of(self, data):
        shutil.copytree(data, self.data, copy_function=_copy_with_holes)
        return self

    @property
    def home(self):
        return self.folder / "Ann Lee"

    @property
    def data(self):
        """The default, since most installations name none."""
        return self.home / ".local/share/lorebank"

    @property
    def config(self):
        return self.home / ".config/lorebank/config.toml"

    @property
    def log(self):
        """What its servers wrote to stderr."""
        return self.folder / "servers.log"

    def env(self, more=None):
        # Blank stands for absent: the helpers that start servers can only add to this process's variables.
        blank = [name for name in os.environ if name.startswith(_PLACES_OF_THE_DEVELOPER)]
        return {
            **os.environ,
            **dict.fromkeys([*blank, "LOREBANK_DATA_DIR", "LOREBANK_CONFIG", "PYTHONPATH"], ""),
            "PYTHONDONTWRITEBYTECODE": "",  # Or each of some hundred starts would compile everything again.
            "HOME": str(self.home),
            "PATH": str(self.home / "bin"),
            "LOGNAME": "ann",
            "LOREBANK_MODEL_CACHE": str(self.model_cache),
            "LOREBANK_HOOK_SECONDS": "120",
            **(more or {}),
        }

    def run(self, *arguments, env=None, **options):
        options.setdefault("command", self.program)
        return processes.run(*arguments, env=self.env(env), cwd=self.folder, **options)

    def run_json(self, *arguments, env=None, **options):
        return processes.run_json(
            *arguments, command=self.program, env=self.env(env), cwd=self.folder, **options
        )

    def stdio(self, *arguments, env=None):
        line, env = forks.forked([self.program, *arguments], self.env(env))
        logged = ("-c", 'log=$1; shift; exec "$@" 2>>"$log"', "-", self.log, *line)
        return clients.stdio(*logged, command="/bin/sh", env=env, cwd=self.folder)

    @contextmanager
    def gateway(self, *arguments, token=None):
        with (
            self.log.open("ab") as log,
            processes.gateway(
                *arguments, command=self.program, env=self.env(), cwd=self.folder, stderr=log
            ) as url,
        ):
            wait_until_ready(url, token)
            yield url

    def settings(self, *flags, env=None):
        """As they are in effect. `config get` contacts none of the addresses among them."""
        shown = self.run("config", "get", "--json", *flags, env={"LOREBANK_MODEL_CACHE": "", **(env or {})})
        return json.loads(shown.stdout.replace(str(self.folder), "SANDBOX"))

    def declared(self, what):
        """The program's "commands" or its "routes"."""
        script = Path(__file__).with_name("declarations.py")
        return json.loads(self.run("-P", script, what, command=self.program.with_name("python")).stdout)

    def index_hosts(self):
        """The processes that were started on a folder of this store's embedded index."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if any(word.startswith(f"{self.data}/index") for word in process.cmdline()):
                    found.append(process)
        return found

    def wait_until_closed(self):
        """A host outlives its last client by the time that it takes to write the index out."""
        eventually(lambda: not self.index_hosts())


def web(url, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60, verify=TLS, **options)


@contextmanager
def signed_in(url, token):
    """A browser. Without a token, it has only been to the first page."""
    with web(url) as browser:
        browser.get("/dashboard/sign-in")
        if token:
            assert browser.post("/dashboard/sign-in", data={"token": token, **csrf_of(browser)}).is_redirect
        yield browser


def csrf_of(browser):
    return {"csrf": browser.cookies["lorebank_csrf"]}


def wait_until_ready(url, token=None):
    """Once a store has tokens, only an unlimited one is told what is still pending."""

    def is_ready(http):
        with suppress(httpx.TransportError):
            ready = http.get("/ready")
            return ready.is_success and not ready.json().get("pending")

    with web(url, token) as http:
        eventually(lambda: is_ready(http))


def _copy_with_holes(source, target):
    """The index's files are 200 MB long, and nearly all of that is holes."""
    with open(source, "rb") as original, open(target, "wb") as copy:
        while block := original.read(len(_HOLE)):
            if block == _HOLE:
                copy.seek(len(block), os.SEEK_CUR)
            else:
                copy.write(block)
        copy.truncate()
    shutil.copystat(source, target)
