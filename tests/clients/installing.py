"""Fetching the clients, which their makers ship inside Python packages."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support import ROOT

CACHE = ROOT / ".venv" / "clients"
UV = Path(sys.executable).with_name("uv")


def installed(requirement):
    """The folder that holds a pinned package. Skips the test if the package cannot be had."""
    folder = CACHE / requirement.replace("==", "-")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            # Moved into place only when it is whole, so that an interrupted download is not kept.
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                _install(requirement, whole := Path(scratch) / "package")
                whole.rename(folder)
    return folder


def _install(requirement, folder):
    # uv is quicker, but does not read pip's settings for a mirror.
    installers = [[UV, "pip", "install", "--python", sys.executable]] if UV.exists() else []
    installers.append([sys.executable, "-m", "pip", "install"])
    arguments = ["--quiet", "--no-deps", "--only-binary", ":all:", "--target", folder, requirement]
    for installer in installers:
        done = subprocess.run([*installer, *arguments], capture_output=True, text=True)
        if done.returncode == 0:
            return
    pytest.skip(f"{requirement} cannot be installed: {done.stderr.strip()[-300:]}")
