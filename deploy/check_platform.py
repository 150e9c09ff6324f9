"""Stops `make` with the reason where Lorebank's dependencies have no wheels. It runs before any is installed,
and on Pythons that are too old."""

from __future__ import annotations

import platform
import sys

OLDEST_PYTHON, NEWEST_PYTHON = 11, 14
OLDEST_GLIBC = (2, 28)
OLDEST_MACOS = 11


def obstacle(system: str, machine: str, release: tuple[int, ...], python: int) -> str | None:
    """`release` is that of macOS, or of glibc on Linux. `python` is the minor version."""
    newest = NEWEST_PYTHON
    if system == "Linux" and machine in ("x86_64", "aarch64"):
        if release < OLDEST_GLIBC:
            return "On Linux, Lorebank needs glibc 2.28 or later. The Docker image has it."
    elif system == "Darwin":
        if release[0] < OLDEST_MACOS:
            return f"Lorebank needs macOS {OLDEST_MACOS} or later."
        if release[0] < 13:
            newest = 12
        elif release[0] == 13 or machine == "x86_64":
            newest = 13
    elif (system, machine) != ("Windows", "AMD64"):
        return f"Lorebank's dependencies have no wheels for {system} on {machine}. Try the Docker image."
    if not OLDEST_PYTHON <= python <= newest:
        return f"On this system Lorebank needs Python 3.{OLDEST_PYTHON} to 3.{newest}: set PYTHON to one."
    return None


if __name__ == "__main__":
    version = platform.mac_ver()[0] or platform.libc_ver()[1] or "0"
    numbers = tuple(int(part) for part in version.split(".") if part.isdigit())
    # An x64 Python on Windows on ARM takes the x64 wheels.
    kind = "AMD64" if "(AMD64)" in sys.version else platform.machine()
    sys.exit(obstacle(platform.system(), kind, numbers, sys.version_info.minor))
