"""Running the git program so that it writes nothing, and runs nothing that a repository's settings name."""

import os
import shutil
import subprocess
from pathlib import Path

from lorebank_core.text import one_line

_TIMEOUT_SECONDS = 60
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    # A partial clone would fetch what it lacks, through a command of its choosing.
    "protocol.allow=never",
)


class GitError(Exception):
    """Git is missing, or cannot read the repository. Its caller makes do with less."""


def run_git(git_folder: Path, work_tree: Path, *arguments: str) -> bytes:
    """The output of a command that only reads. Raises GitError."""
    program = shutil.which("git")
    if program is None:
        raise GitError("git is not installed")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "LC_ALL": "C",
    }
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    # Naming the git folder also lets git read a repository of another owner.
    location = ["-C", str(work_tree), f"--git-dir={git_folder}", f"--work-tree={work_tree}"]
    try:
        done = subprocess.run(
            [program, "--no-pager", *settings, *location, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git did not run ({type(error).__name__})") from error
    if done.returncode:
        raise GitError(
            f"git cannot read the repository ({one_line(done.stderr.decode(errors='replace'), 150)})"
        )
    return done.stdout
