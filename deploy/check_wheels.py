"""Asks the package index whether the lock has wheels on each platform that check_platform.py accepts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from check_platform import NEWEST_PYTHON, OLDEST_PYTHON, obstacle
from packaging.requirements import Requirement

LOCK = Path(__file__).parent.parent / "requirements.lock"
KERNELS = {11: "20.6.0", 12: "21.6.0", 13: "22.6.0", 14: "23.6.0"}
TARGETS = [
    ("Linux", "x86_64", (2, 28), "x86_64-manylinux_2_28"),
    ("Linux", "aarch64", (2, 28), "aarch64-manylinux_2_28"),
    ("Windows", "AMD64", (0,), "x86_64-pc-windows-msvc"),
    *(("Darwin", "arm64", (macos,), "aarch64-apple-darwin") for macos in KERNELS),
    *(("Darwin", "x86_64", (macos,), "x86_64-apple-darwin") for macos in KERNELS),
]


def pins(system: str, machine: str, release: tuple[int, ...], python: int) -> list[str]:
    """The lock's lines for a platform. uv cannot be told another machine's `platform_release`."""
    environment = {
        "sys_platform": "win32" if system == "Windows" else system.lower(),
        "platform_machine": machine,
        "platform_release": KERNELS[release[0]] if system == "Darwin" else "",
        "python_full_version": f"3.{python}.0",
    }
    locked = map(Requirement, LOCK.read_text().splitlines())
    return [
        f"{each.name}{each.specifier}"
        for each in locked
        if not each.marker or each.marker.evaluate(environment)
    ]


def complaint(wanted: list[str], target: str, macos: int, python: int) -> str | None:
    """What uv says if these have no wheels, or need a package that is not among them."""
    with tempfile.TemporaryDirectory() as nowhere:
        options = ["--target", nowhere, "--python-platform", target, "--python-version", f"3.{python}"]
        done = subprocess.run(
            [
                sys.executable,
                "-m",
                "uv",
                "pip",
                "install",
                "--dry-run",
                "--only-binary=:all:",
                *options,
                *wanted,
            ],
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"},
            capture_output=True,
            text=True,
        )
    return done.stderr if done.returncode or done.stderr.count("\n + ") != len(wanted) else None


def main() -> str | None:
    for system, machine, release, target in TARGETS:
        for python in range(OLDEST_PYTHON, NEWEST_PYTHON + 1):
            if obstacle(system, machine, release, python):
                continue
            if said := complaint(pins(system, machine, release, python), target, release[0], python):
                return f"{system} {release[0]} on {machine}, with Python 3.{python}:\n{said}"
    return None


if __name__ == "__main__":
    sys.exit(main())
