"""Running the git program so that it writes nothing, and runs nothing that a repository's settings name."""

import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from lorebank_core.system.process_groups import end_group, kill_group
from lorebank_core.system.programs import find_program
from lorebank_core.text import one_line

_TIMEOUT_SECONDS = 60
_LAST_WORDS_SECONDS = 1
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    # A partial clone would fetch what it lacks, through a command of its choosing.
    "protocol.allow=never",
    # These keep git's memory small. A larger file is not compared line by line.
    "core.bigFileThreshold=512k",
    "core.deltaBaseCacheLimit=16m",
    "core.packedGitWindowSize=2m",
    "core.packedGitLimit=16m",
    # A hunk's heading is then the method that it lies in, and not only the class.
    "diff.default.xfuncname=^([A-Za-z_].*|[ \t]+(def|class|fn|func|function|pub"
    "|public|private|protected|static|async) [^;]*)$",
)
_CONFIG_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
"""The `GIT_` variables that are kept: they locate the user's config. Others could name another repository."""


class GitError(Exception):
    """Git is missing, or cannot read the repository. Its caller makes do with less."""


def run_git(git_folder: Path, work_tree: Path, *arguments: str, given: bytes = b"") -> bytes:
    """The output of a command that only reads, with `given` as its input. Raises GitError."""
    with stream_git(git_folder, work_tree, *arguments, given=given) as output:
        return output.read()


@contextmanager
def stream_git(
    git_folder: Path, work_tree: Path, *arguments: str, given: bytes = b"", seconds: float = _TIMEOUT_SECONDS
) -> Iterator[IO[bytes]]:
    """Streams a read-only git command's output, if too long to hold. The block must read it to the end."""
    process = _start(git_folder, work_tree, arguments)
    output = cast(IO[bytes], process.stdout)
    complaint = bytearray()
    feeder = threading.Thread(
        target=_feed, args=(process.stdin, given, process.stderr, complaint), daemon=True
    )
    timer = threading.Timer(seconds, kill_group, [process.pid])
    timer.daemon = True
    feeder.start()
    timer.start()
    try:
        yield output
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
    finally:
        timer.cancel()
        end_group(process)
        output.close()
        feeder.join(_LAST_WORDS_SECONDS)
    if process.returncode != 0:
        reason = one_line(complaint.decode(errors="replace"), 150) or "it took too long"
        raise GitError(f"git cannot read the repository ({reason})")


def _start(git_folder: Path, work_tree: Path, arguments: Sequence[str]) -> "subprocess.Popen[bytes]":
    program = find_program("git")
    if program is None:
        raise GitError("git is not installed")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name in _CONFIG_VARIABLES
    }
    environment |= {
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "LC_ALL": "C",
    }
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    # Naming the git folder also lets git read a repository of another owner.
    location = ["-C", str(work_tree), f"--git-dir={git_folder}", f"--work-tree={work_tree}"]
    pipe = subprocess.PIPE
    # A path in an argument is git's, which is UTF-8 whatever the locale.
    try:
        return subprocess.Popen(
            [program, "--no-pager", *settings, *location, *map(str.encode, arguments)],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            process_group=0,  # A script in its place, or a helper, may have children that hold the pipe.
        )
    except OSError as error:
        raise GitError(f"git did not run ({type(error).__name__})") from error


def _feed(stdin: IO[bytes], given: bytes, stderr: IO[bytes], complaint: bytearray) -> None:
    with suppress(OSError), stdin:  # If git ends early, its exit status tells.
        stdin.write(given)
    with stderr:
        complaint += stderr.read()
