"""Which files count as code, in which a name can be present."""

import re
from array import array

from lorebank_core.code_history.hashes import name_hashes, names_in
from lorebank_core.git.checkout import Checkout
from lorebank_core.workspace.names import is_note, is_product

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
_COMMENT_LINE = re.compile(rb"\n[-+]?[ \t]*(?:#+|//+|/?\*+) .*")
_DERIVING = (b"clap", b"kebab-case", b"import typer")
_OF_OTHER_TOOLS = re.compile(
    r"(?:^|/)\.(?:\w+ignore$|(?:claude|cursor|vscode|idea)/[^/]+\.(?:json|xml)$)|\.lock\.ya?ml$"
)


def is_code(path: str) -> bool:
    return not (is_note(path) or path.lower().endswith(_BINARY_SUFFIXES) or _BUNDLE.search(path))


def vouches_for_names(path: str) -> bool:
    """Whether a name's going from a file says anything. Tests and other tools' settings borrow theirs."""
    return is_code(path) and is_product(path) and not _OF_OTHER_TOOLS.search(path)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_BINARY_IF_NUL_WITHIN]


def own_name(checkout: Checkout) -> str:
    return (checkout.remote() or checkout.repository_name).rpartition("/")[2]


def derives_dashed_names(data: bytes) -> bool:
    """Whether code makes flags or keys such as `dry-run` from its own `dry_run`, and never spells them."""
    return any(sign in data for sign in _DERIVING)


def names_held(data: bytes) -> set[bytes]:
    """The names that a file keeps alive."""
    names = set() if is_binary(data) else names_in(data)
    return names | {name.replace(b"_", b"-") for name in names} if derives_dashed_names(data) else names


def names_of_file(data: bytes) -> "array[int]":
    return name_hashes(names_held(data))


def names_outside_comments(code: bytes) -> set[bytes]:
    """A line that is only a comment may name anybody's things, so no name comes or goes with it. The lines
    may be a patch's."""
    return names_in(_COMMENT_LINE.sub(b"", b"\n" + code))


def names_of_paths(paths: list[str]) -> "array[int]":
    """Hashes the names in paths, since a module, component or folder may be named nowhere else."""
    steps = {step.encode() for path in paths for step in path.split("/")}
    return name_hashes(steps | names_in(b"\n".join(steps)))
