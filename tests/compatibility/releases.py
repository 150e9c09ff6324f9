"""The released commits, each installed from this repository's history into an environment of its own."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support import LOREBANK, ROOT

RELEASES = ["9efdbfd", "28b7dd9"]
"""The latest comes first."""

_CACHE = ROOT / ".venv/released" / sys.implementation.cache_tag
_UV = Path(LOREBANK).with_name("uv")
_PIP = (sys.executable, "-m", "pip")


@dataclass(frozen=True)
class Environment:
    folder: Path

    @property
    def python(self):
        return self.folder / "bin/python"

    @property
    def program(self):
        return self.folder / "bin/lorebank"

    @property
    def packages(self):
        return next(self.folder.glob("lib/python*/site-packages"))

    def create(self):
        _do(sys.executable, "-m", "venv", "--without-pip", self.folder)
        return self

    def install(self, wheel, lock):
        self._install("-r", lock)
        # Two commits may have one version number.
        self._install("--no-deps", "--force-reinstall", wheel)

    def _install(self, *arguments):
        _uv_or_pip(
            ["pip", "install", "--python", self.python, *arguments],
            ["--python", self.python, "install", "--no-compile", *arguments],
        )


@dataclass(frozen=True)
class Release:
    commit: str

    @property
    def folder(self):
        return _CACHE / self.commit

    @property
    def environment(self):
        return Environment(self.folder / "environment")

    def install(self):
        _require(self.commit)
        _CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(_CACHE / f"{self.commit}.lock"):
            if not (self.folder / "ready").exists():
                self._install_anew()
                (self.folder / "ready").touch()
        return self

    def copy_to(self, folder):
        """An environment that a test may upgrade. Installers replace files, so links spare the original."""
        copy = Environment(folder).create()
        shutil.copytree(self.environment.packages, copy.packages, copy_function=_link, dirs_exist_ok=True)
        copy.install(next(self.folder.glob("*.whl")), self.folder / "requirements.lock")
        return copy

    def _install_anew(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        (source := self.folder / "source").mkdir(parents=True)
        _do("git", "-C", ROOT, "archive", "--output", source / "all.tar", self.commit)
        _do("tar", "-xf", source / "all.tar", "-C", source)
        lock = shutil.copy(source / "requirements.lock", self.folder)
        self.environment.create().install(build_wheel(source, self.folder), lock)
        shutil.rmtree(source)


def build_wheel(source, folder):
    _uv_or_pip(
        ["build", "--wheel", "--python", sys.executable, "--out-dir", folder, source],
        ["wheel", "--no-deps", "--wheel-dir", folder, source],
    )
    return next(folder.glob("*.whl"))


def _require(commit):
    if not shutil.which("git"):
        reason = "there is no git to take the released code from"
    elif _attempt("git", "-C", ROOT, "cat-file", "-e", f"{commit}^{{commit}}").returncode:
        reason = f"the released commit {commit} is not here: use a clone with the whole history"
    else:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def _uv_or_pip(for_uv, for_pip):
    """uv is several times quicker, but does not read pip's settings for a mirror."""
    if not _UV.exists() or _attempt(_UV, *for_uv).returncode:
        _do(*_PIP, *for_pip)


def _link(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _attempt(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def _do(*command):
    done = _attempt(*command)
    assert done.returncode == 0, done.stderr
