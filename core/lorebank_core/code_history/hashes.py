"""Names in code and lines of notes, as numbers. So a timeline is small, and holds none of the code."""

import re
from array import array
from collections.abc import Iterable
from zlib import adler32, crc32

SHORTEST_NAME, LONGEST_NAME = 3, 80

_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_OTHERS_TO_SPACES = bytes(byte if byte in _NAME_BYTES else ord(" ") for byte in range(256))
_DOTTED = rb"([a-z][\w-]{0,40}+(?:\.[A-Za-z_][\w-]{0,40}+){1,6}+)"
_QUOTED_SETTING = re.compile(rb"""["']%b["']""" % _DOTTED)
_ASSIGNED_SETTING = re.compile(rb"\n[-+]?%b ?[=:]" % _DOTTED)
_LIST_NUMBER = re.compile(r"^[\s>]*\d{1,9}[.)]\s")
_WORDING = re.compile(r"[^\W_]++(?:[._/:-]++[^\W_]++)*+|(?<=\S )[<>=!]{1,3}(?= )")


def words_in(code: bytes) -> list[bytes]:
    return code.translate(_OTHERS_TO_SPACES).split()


def names_in(code: bytes) -> set[bytes]:
    """Identifiers, words with dashes whole and in parts, and the dotted keys of settings."""
    names = set(words_in(code))
    dashed = [name for name in names if b"-" in name]
    names.difference_update(dashed)
    names.update(name.strip(b"-") for name in dashed)
    names.update(b"-".join(dashed).split(b"-"))
    names.update(_QUOTED_SETTING.findall(code), _ASSIGNED_SETTING.findall(b"\n" + code))
    return names


def name_hash(name: bytes) -> int:
    return crc32(name) << 32 | adler32(name)


def name_hashes(names: Iterable[bytes]) -> "array[int]":
    """Returns the hashes of the names that a note could plausibly mention."""
    return array(
        "Q",
        (
            name_hash(name)
            for name in names
            if SHORTEST_NAME <= len(name) <= LONGEST_NAME and not name.isdigit()
        ),
    )


def wording_of(line: str) -> str:
    """What a line of a note says, without what a formatter changes: markup, spacing and loose punctuation."""
    return "".join(_WORDING.findall(_LIST_NUMBER.sub("", line)))


def line_hash(wording: str) -> int:
    """Returns the hash of a line's wording; 0 for a line that says nothing."""
    return crc32(wording.encode(errors="replace"))


def line_hashes(lines: Iterable[str]) -> "array[int]":
    return array("I", (line_hash(wording_of(line)) for line in lines))
