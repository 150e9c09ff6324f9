"""Running a command where it can reach nothing but the scripted model.

This module is also the first process inside the namespaces: it reads a job and prints the outcome.
"""

import fcntl
import json
import shutil
import socket
import struct
import subprocess
import sys

from tests.clients.scripted_model import serving
from tests.support import ROOT

SECONDS = 90
SIOCSIFFLAGS = 0x8914
IFF_UP = 1
# With process ids of its own, whatever the command leaves running ends with it.
NAMESPACES = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def obstacle():
    """Why this machine cannot isolate a command, if it cannot."""
    if not shutil.which("unshare"):
        return "unshare is not installed"
    done = _inside("-c", f"import {__name__}; {__name__}.bring_loopback_up()")
    return f"exit status {done.returncode}: {done.stderr.strip()[-300:]}" if done.returncode else None


def run_isolated(command, folder, environment, script=()):
    """Runs a command, which must succeed, and returns the requests that the model was sent."""
    job = {"command": command, "folder": folder, "environment": environment, "script": script}
    done = _inside("-m", __name__, job=json.dumps(job, default=str))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _inside(*arguments, job=""):
    command = [shutil.which("unshare"), *NAMESPACES, sys.executable, *arguments]
    return subprocess.run(command, input=job, cwd=ROOT, env={}, capture_output=True, text=True)


def bring_loopback_up():
    # What `ip link set lo up` does, for machines without iproute2.
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def main(command, folder, environment, script):
    bring_loopback_up()
    with serving(script) as requests:
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=SECONDS
        )
    json.dump(requests, sys.stdout)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(**json.load(sys.stdin)))
