"""Comparing contents that git does not have, in the way that it would."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher

from lorebank_core.code_history.alignment import common_ends
from lorebank_core.git.patches import Hunk
from lorebank_indexer.code_history.code_files import is_binary

MOST_COMPARED_BYTES = 512 << 10
"""The size from which git is told to give no lines."""

_MOST_PAIRS = 2500
_HEADING = re.compile(
    rb"[A-Za-z_]|[ \t]+(?:def|class|fn|func|function|pub|public|private|protected|static|async) [^;]*$"
)


def hunks_between(old: bytes | None, new: bytes | None) -> list[Hunk]:
    """The hunks of a patch without context. There are none if either side is binary, or was not read."""
    if old is None or new is None or is_binary(old) or is_binary(new):
        return []
    before, after = _lines_of(old), _lines_of(new)
    # The matcher is slow on long files, most of whose lines lie before or after all the edits.
    start, end = common_ends(before, after)
    removed, added = before[start : len(before) - end], after[start : len(after) - end]
    hunks, heading, searched = [], b"", 0
    for tag, first, last, new_first, new_last in SequenceMatcher(None, removed, added).get_opcodes():
        if tag != "equal":
            heading = next(filter(_HEADING.match, reversed(before[searched : start + first])), heading)
            searched = start + first
            sides = _marked(b"-", removed[first:last]), _marked(b"+", added[new_first:new_last])
            hunks.append(Hunk(searched, *sides, heading))
    return hunks


def pair_by_likeness(deleted: Mapping[str, bytes], added: Mapping[str, bytes]) -> dict[str, str]:
    """Where deleted files went, if a new one shares more than half of its lines with one."""
    if not 0 < len(deleted) * len(added) <= _MOST_PAIRS:
        return {}
    old, new = ({path: set(_lines_of(data)) for path, data in each.items()} for each in (deleted, added))
    shares = (
        (len(a & b) / max(len(a), len(b)), path, now) for path, a in old.items() for now, b in new.items()
    )
    moves: dict[str, str] = {}
    for share, path, now in sorted(shares, reverse=True):
        if share > 0.5 and path not in moves and now not in moves.values():
            moves[path] = now
    return moves


def _lines_of(data: bytes) -> list[bytes]:
    return data.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if data else []


def _marked(sign: bytes, lines: list[bytes]) -> list[bytes]:
    return [b"%b%b\n" % (sign, line) for line in lines]
