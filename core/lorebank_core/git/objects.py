"""The files of a commit, and their contents."""

import hashlib
from collections.abc import Collection, Iterable, Iterator

from lorebank_core.git.checkout import Checkout

_SHA1_LENGTH = 40


def as_input(ids: Iterable[str]) -> bytes:
    return "".join(f"{id_}\n" for id_ in ids).encode()


def is_file_mode(mode: str) -> bool:
    """Whether a git mode is that of a regular file, and not of a link or a submodule."""
    return mode.startswith("100")


def path_from(name: bytes) -> str:
    """Decodes a path from git. Returns "" for a name that is not UTF-8, which no note can spell."""
    try:
        return name.decode()
    except UnicodeDecodeError:
        return ""


def files_at(checkout: Checkout, commit: str) -> dict[str, str]:
    """Maps each path in a commit to its blob. A link's blob is empty; a submodule's path ends in a slash."""
    files = {}
    for entry in checkout.git("ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]:
        about, _, name = entry.partition(b"\t")
        mode, kind, blob = about.decode().split()
        if path := path_from(name):
            files[f"{path}/" if kind == "commit" else path] = blob if is_file_mode(mode) else ""
    return files


def present(checkout: Checkout, ids: Collection[str]) -> set[str]:
    """The blobs and trees that the repository has.

    In a partial clone, other commands try to fetch what is missing, and may end when they are not let.
    """
    options = ("--objects", "--no-walk", "--ignore-missing", "--missing=allow-any", "--filter=tree:0")
    listed = checkout.git("rev-list", *options, "--stdin", given=as_input(ids)) if ids else b""
    return set(listed.decode(errors="replace").split()).intersection(ids)


def blob_sizes(checkout: Checkout, blobs: Collection[str]) -> dict[str, int]:
    """Returns each blob's size, leaving out the blobs that the repository lacks, as a partial clone may."""
    blobs = present(checkout, blobs) if checkout.is_partial() else blobs
    if not blobs:
        return {}
    lines = checkout.git("cat-file", "--batch-check", "--buffer", given=as_input(blobs)).decode().splitlines()
    return {words[0]: int(words[2]) for words in map(str.split, lines) if words[1] == "blob"}


def read_blobs(checkout: Checkout, blobs: Collection[str], most_bytes: int) -> Iterator[tuple[str, bytes]]:
    """Yields the id and content of each blob that the repository has and that is within `most_bytes`."""
    wanted = [blob for blob, size in blob_sizes(checkout, blobs).items() if size <= most_bytes]
    if not wanted:
        return
    with checkout.stream("cat-file", "--batch", "--buffer", given=as_input(wanted)) as output:
        for words in map(bytes.split, output):
            if len(words) == 3:
                yield words[0].decode(), output.read(int(words[2]))


def object_format(id_: str) -> str:
    """The name of the hash that made an id."""
    return "sha1" if len(id_) == _SHA1_LENGTH else "sha256"


def blob_ids(data: bytes, like: str) -> tuple[str, ...]:
    """The ids that a file's content may have in the repository of another id. Git may change line ends."""
    algorithm = object_format(like)
    forms = [data, data.replace(b"\r\n", b"\n")] if b"\r\n" in data else [data]
    return tuple(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False).hexdigest()
        for form in forms
    )
