"""Making repositories with the real git."""

import os
import shutil
import subprocess

from tests.support import write

_GIT = shutil.which("git")
_IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.com")


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = [_GIT, *_IDENTITY, "-c", "protocol.file.allow=always", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files=None):
    """Commits everything, whatever git would ignore."""
    git(write(folder, files or {}), "add", "--all", "--force")
    git(folder, "commit", "--allow-empty", "-m", "Change")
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
