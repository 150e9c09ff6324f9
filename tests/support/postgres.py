"""A real PostgreSQL of the tests' own."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from lorebank_core.settings import Settings
from tests.support.processes import free_port, suspended

PROGRAMS = Path(sys.executable).with_name("postgresql")
DATABASES = ("sqlite", "postgresql")
PASSWORD = "zq-password-of-the-tests"
VARIABLE = "LOREBANK_DATABASE_URL"
_NOBODY = 65534


class Postgres:
    def __init__(self, folder):
        self.port = free_port()
        self._folder = folder
        # It refuses to run as root.
        self._as_user = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        if self._as_user:
            os.chown(folder, _NOBODY, _NOBODY)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        self._run(
            "initdb",
            "-U",
            "lorebank",
            "--pwfile",
            "password",
            "-A",
            "password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )

    def url(self, name="postgres"):
        return f"postgresql://lorebank:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def new_schema(self):
        """Much quicker to make than a database."""
        name = f"test_{secrets.token_hex(4)}"
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"

    def execute(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def start(self, *, is_synced=False):
        """Without syncing, what is committed survives a crash of the server, though not of the machine."""
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if is_synced else 'off'}"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    @contextmanager
    def down(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def suspended(self, *, admits_new_connections=False):
        """Its system still takes connections and bytes, so nothing fails by itself."""
        first = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        with ExitStack() as stack:
            if not admits_new_connections:
                stack.enter_context(suspended(first))
            for child in first.children():
                with suppress(psutil.NoSuchProcess):
                    if "127.0.0.1" in " ".join(child.cmdline()) or not admits_new_connections:
                        child.suspend()
                        stack.callback(_resume, child)
            yield

    def _run(self, program, *arguments):
        line = [PROGRAMS.resolve() / program, "-D", self._folder / "data", *arguments]
        env = os.environ | {"LC_ALL": "C"}
        done = subprocess.run(line, cwd=self._folder, env=env, capture_output=True, **self._as_user)
        assert done.returncode == 0, done.stderr


def _resume(process):
    with suppress(psutil.NoSuchProcess):
        process.resume()


@contextmanager
def running_postgres(**options):
    folder = Path(tempfile.mkdtemp(prefix="lorebank-postgres-"))
    try:
        server = Postgres(folder)
        server.start(**options)
        try:
            yield server
        finally:
            server.crash()
    finally:
        shutil.rmtree(folder)


def settings_for(data_dir, **others):
    """On the database that the test's subprocesses use."""
    return Settings(data_dir=data_dir, database_url=os.environ.get(VARIABLE) or None, **others)
