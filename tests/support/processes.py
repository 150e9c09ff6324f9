import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psutil

from tests.support import LOREBANK, eventually


def run(*arguments, status=0, command=LOREBANK, **options):
    options.setdefault("input", "")
    done = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr + done.stdout
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


@contextmanager
def running(*arguments, command=LOREBANK, env=None, **options):
    with subprocess.Popen(
        [command, *map(str, arguments)], env={**os.environ, **(env or {})}, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def status_code(url):
    try:
        return httpx.get(url, trust_env=False, timeout=10).status_code
    except httpx.TransportError:
        return None


@contextmanager
def gateway(*arguments, env=None, port=None, **options):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    with running("serve", "--port", port, *arguments, env=env, **options) as process:
        eventually(lambda: process.poll() is not None or status_code(f"{url}/health"))
        assert process.poll() is None
        yield url


def processes_with(*words):
    """This test run's live processes that have all these words in their command line."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if all(str(word) in " ".join(process.cmdline()) for word in words):
                found.append(process)
    return found
