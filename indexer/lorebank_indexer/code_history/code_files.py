"""Which files count as code, in which a name can be present."""

import re
from array import array

from lorebank_core.code_history.hashes import name_hashes, names_in
from lorebank_core.workspace.names import is_note

MOST_CODE_BYTES = 4 << 20

GENERATED = (
    "*.lock",
    "*-lock.json",
    "*-lock.yaml",
    "*.lockb",
    "*go.sum",
    "*.min.js",
    "*.min.css",
    "*.map",
    "*.svg",
)
"""Globs of generated files. Their long, useless diffs are not read, but names in them count as present."""

_BINARY_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".mp3", ".mp4", ".woff", ".woff2", ".ttf"),
    *(".zip", ".gz", ".jar", ".wasm", ".so", ".dll", ".exe", ".bin"),
)
_BUNDLE = re.compile(r"(?:^|/)dist/|[.-](?:min|bundle)\.(?:[cm]?js|css)$|\.(?:js|css)\.map$")
"""What a build has made may be older than the code, so it does not keep a name alive."""
_BINARY_IF_NUL_WITHIN = 8000


def is_code(path: str) -> bool:
    return not (is_note(path) or path.lower().endswith(_BINARY_SUFFIXES) or _BUNDLE.search(path))


def names_of_file(data: bytes) -> "array[int]":
    return name_hashes(() if b"\0" in data[:_BINARY_IF_NUL_WITHIN] else names_in(data))


def names_of_paths(paths: list[str]) -> "array[int]":
    """Hashes the names in paths, since a module, component or folder may be named nowhere else."""
    steps = {step.encode() for path in paths for step in path.split("/")}
    return name_hashes(steps | names_in(b"\n".join(steps)))
