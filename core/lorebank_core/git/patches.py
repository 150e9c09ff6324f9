"""The lines that commits remove and add."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import as_input

_OPTIONS = (
    "--stdin",
    "-r",
    "--root",
    "-p",
    "-U0",
    "-M",
    "-l400",
    "--full-index",
    "--no-ext-diff",
    "--no-textconv",
)
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_BLOBS = re.compile(rb"index ([0-9a-f]+)\.\.([0-9a-f]+)")
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")


class Hunk(NamedTuple):
    """One hunk of a patch. Each line still starts with git's `+` or `-`."""

    start: int
    """How many of the old file's lines come before the hunk."""
    removed: list[bytes]
    added: list[bytes]
    heading: bytes
    """The nearest line above the hunk that begins a definition."""


class Patch(NamedTuple):
    """What one commit did to one file, which is known by its blobs. A binary or large one has no hunks."""

    commit: str
    old_blob: str
    new_blob: str
    hunks: list[Hunk]


def patches_of(checkout: Checkout, commits: Iterable[str], pathspecs: Sequence[str]) -> Iterator[Patch]:
    """Yields the patches of these commits, commit by commit. A commit may be followed by another parent."""
    with checkout.stream("diff-tree", *_OPTIONS, "--", *pathspecs, given=as_input(commits)) as output:
        commit, patch = "", None
        for line in output:
            if patch and (header := _HUNK.match(line)):
                patch.hunks.append(_hunk(header, output))
            elif blobs := _BLOBS.match(line):
                if patch:
                    yield patch
                patch = Patch(commit, _blob(blobs[1]), _blob(blobs[2]), [])
            elif _COMMIT.fullmatch(line):
                commit = line.decode().strip()
        if patch:
            yield patch


def _hunk(header: re.Match[bytes], output: IO[bytes]) -> Hunk:
    first, old_count, new_count = (int(number or 1) for number in header.groups())
    removed, added = list(islice(output, old_count)), list(islice(output, new_count))
    if added and added[0].startswith(b"\\"):  # Git's remark that the old file's last line had no end.
        added = [*added[1:], output.readline()]
    return Hunk(first - 1 if old_count else first, removed, added, header.string[header.end() :])


def _blob(id_: bytes) -> str:
    return id_.decode() if id_.strip(b"0") else ""
