"""Which resident a client may use: one that runs the same code, and sees what the client would see."""

import hashlib
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from lorebank_core.settings import ENV_PREFIX
from lorebank_core.system.client_homes import HOME_VARIABLES
from lorebank_core.system.programs import find_program

FOLDER_PREFIX = "resident-"

_PACKAGES = ("lorebank_core", "lorebank_indexer", "lorebank_worker", "lorebank_server", "lorebank_cli")
# What a process reads for itself, and so cannot have one of for each client.
_SHARED_VARIABLES = (
    "HOME",
    "USERPROFILE",
    "TZ",
    "XDG_CONFIG_HOME",
    "PROGRAMDATA",
    "OPENAI_API_KEY",
    *HOME_VARIABLES,
)
_SHARED_PREFIXES = ("HF_", "PG", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_PATH_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "HF_HOME", "PYTHONPATH")
_NAMESPACES = ("mnt", "net", "pid", "user")
_CONFINEMENT = ("Uid", "Gid", "Groups", "CapEff", "NoNewPrivs", "Seccomp")


def folder_for(data_dir: Path) -> Path:
    """Returns the folder where our resident listens. It differs after an upgrade or in another container."""
    traits = repr([*_code(), *_surroundings()])
    return data_dir / f"{FOLDER_PREFIX}{hashlib.sha256(traits.encode()).hexdigest()[:16]}"


def environment() -> dict[str, str]:
    """Returns the resident's environment: ours, without the variables that belong to this client alone."""
    own = (ENV_PREFIX, "CLAUDE_PROJECT_DIR")
    # It has another working directory.
    paths = {name: os.environ[name].split(os.pathsep) for name in _PATH_VARIABLES if os.environ.get(name)}
    absolute = {
        name: os.pathsep.join(os.path.abspath(os.path.expanduser(each)) for each in parts)
        for name, parts in paths.items()
    }
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(own)} | absolute


def _code() -> Iterator[object]:
    """Yields what identifies our code. Two builds may share a version, so file times and sizes are used."""
    yield sys.prefix, sys.version
    specs = filter(None, map(find_spec, _PACKAGES))
    folders = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    for folder in folders:
        for entry in sorted(os.scandir(folder), key=lambda each: each.name):
            if entry.name.endswith(".py"):
                yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)


def _surroundings() -> Iterator[object]:
    git = find_program("git")
    yield socket.gethostname(), sys.getfilesystemencoding(), git and os.path.realpath(git)
    for name, value in sorted(environment().items()):
        if value and (name in _SHARED_VARIABLES or name.upper().startswith(_SHARED_PREFIXES)):
            yield name, value
    if sys.platform != "win32":
        yield os.geteuid()
    with suppress(OSError):  # Only Linux has these.
        yield [os.readlink(f"/proc/self/ns/{name}") for name in _NAMESPACES]
        status = Path("/proc/self/status").read_text(errors="replace").splitlines()
        yield [line for line in status if line.partition(":")[0] in _CONFINEMENT]
