"""Scanning every byte of a folder for what was erased. Traces are, by name, the forms that a thing has."""

import os
import struct
from base64 import b64decode
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from lorebank_core.analysis.analyser import query_terms
from lorebank_core.search.points import WORDS_FIELD

_BLOCK = 4096
_EMPTY = bytes(_BLOCK)
# What precedes a term's id: the end of its scope or its own high bytes in SQLite, and its type in CBOR.
_BEFORE_TERM = b"0123456789abcdefl\x00\x1a"


def word_traces(word, *, bare=True):
    """A word, and its term's id. Four `bare` bytes are also found by chance, once in a thousand megabytes."""
    [term] = query_terms(word)
    forms = [str(term).encode(), *(bytes([before]) + term.to_bytes(4) for before in _BEFORE_TERM)]
    if bare:
        forms += [term.to_bytes(4), term.to_bytes(4, "little")]
    return {f"text {word}": [word.encode()], f"keyword {word}": forms}


def vector_traces(vectors):
    return [struct.pack("<4f", *vector[:4]) for vector in vectors]


def point_traces(points):
    """The dense vectors and the word vectors of points that were scanned with `dense`."""
    traces = {}
    for point in (each for each in points if each.dense):
        traces[f"vector {point.id}"] = vector_traces([point.dense])
        if words := point.payload.get(WORDS_FIELD):
            # The first words' vectors may be those of another text that starts alike.
            traces[f"word vectors {point.id}"] = [words[-256:].encode(), b64decode(words)[-192:]]
    return traces


def found_in(folder, traces, skips=lambda folder: False):
    """By the name of each trace that is there, the files that hold it."""
    found = defaultdict(list)
    for parent, folders, names in os.walk(folder) if traces else ():
        folders[:] = [each for each in folders if not skips(Path(parent, each))]
        for path in (Path(parent, name) for name in names):
            holds = cache(_content_of(path).__contains__)
            for name, forms in traces.items():
                if any(holds(form[-4:]) and holds(form) for form in forms):  # Many forms end alike.
                    found[name].append(str(path.relative_to(folder)))
    return dict(found)


def _content_of(path):
    """With the long runs of zeros cut short, which are most of an index's files."""
    blocks = []
    with suppress(FileNotFoundError):  # Clients are at work.
        if path.is_file():
            with path.open("rb") as file:
                while block := file.read(_BLOCK):
                    blocks.append(_EMPTY[:8] if block == _EMPTY else block)
    return b"".join(blocks)
