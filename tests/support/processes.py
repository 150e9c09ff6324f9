import atexit
import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psutil

from tests.support import LOREBANK, TLS, eventually
from tests.support.forks import forked

# Below the ports that Linux, macOS and Windows give to outgoing connections and to listeners on port 0.
_PORTS = range(20_000, 32_768)


def run(*arguments, status=0, command=LOREBANK, env=None, **options):
    options.setdefault("input", "")
    line, env = forked([command, *arguments], os.environ if env is None else env, options)
    done = subprocess.run(line, env=env, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr + done.stdout
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


@contextmanager
def running(*arguments, command=LOREBANK, env=None, **options):
    """Never a fork, since the test gets the process itself."""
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
    """A TCP port that no other call gets, in any process, for as long as this one lives."""
    for port in _PORTS:
        # The UDP port of the same number is the lock: it has one holder, and leaves the TCP port free.
        lock = socket.socket(type=socket.SOCK_DGRAM)
        try:
            lock.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            lock.close()
        else:
            atexit.register(lock.close)
            return port
    raise AssertionError(f"no port in {_PORTS} is free")


def status_code(url):
    try:
        return httpx.get(url, trust_env=False, verify=TLS, timeout=10).status_code
    except httpx.TransportError:
        return None


@contextmanager
def gateway(*arguments, command=LOREBANK, env=None, port=None, **options):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    line, env = forked([command, "serve", "--port", port, *arguments], {**os.environ, **(env or {})}, options)
    with running(*line[1:], command=line[0], env=env, **options) as process:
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


@contextmanager
def killed(process):
    process.kill()
    eventually(lambda: _state_of(process) in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD))
    yield


@contextmanager
def suspended(process):
    """A signal takes effect a moment after it is sent, so this waits for it. The process always goes on."""
    process.suspend()
    try:
        eventually(lambda: _state_of(process) == psutil.STATUS_STOPPED)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def _state_of(process):
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD
