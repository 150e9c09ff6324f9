"""Making repositories with the real git."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.support import write

_GIT = shutil.which("git")
_IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.com")


@contextmanager
def held_git(folder, command):
    """The real git behind a script. Yields its environment, and a file that holds a command up."""
    hold = folder / "hold"
    script = (
        f'#!/bin/sh\ncase " $* " in *" {command} "*) while [ -e "{hold}" ]; do sleep 0.05; done;; esac\n'
        f'exec "{_GIT}" "$@"\n'
    )
    (write(folder, {"git": script}) / "git").chmod(0o755)
    try:
        yield {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}, hold
    finally:
        hold.unlink(missing_ok=True)


def git(folder, *arguments, env=None):
    folder.mkdir(parents=True, exist_ok=True)
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **(env or {})}
    command = [_GIT, *_IDENTITY, "-c", "protocol.file.allow=always", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, errors="surrogateescape")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files=None, message="Change", on=None, by="Test"):
    """Commits everything, whatever git would ignore. A file of None is deleted; `on` is the day."""
    files = files or {}
    for name in (name for name, content in files.items() if content is None):
        git(folder, "rm", "-r", "--force", name)
    git(
        write(folder, {name: each for name, each in files.items() if each is not None}),
        "add",
        "--all",
        "--force",
    )
    times = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{on}T12:00:00") if on else {}
    git(folder, "commit", "--allow-empty", "-m", message, env=times | {"GIT_AUTHOR_NAME": by})
    return git(folder, "rev-parse", "HEAD")


def repository(folder, remote=None, files=None):
    git(folder, "init", "--initial-branch", "main")
    commit(folder, files)
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def set_remote(folder, remote):
    git(folder, "config", "remote.origin.url", remote)


def worktree(folder, path, branch=None):
    git(folder, "worktree", "add", "-b", branch or path.name, path)
    return path
