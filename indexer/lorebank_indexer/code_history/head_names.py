"""The names in the code at HEAD, and the commits in which names came and went."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy
from msgspec import Struct
from numpy.typing import NDArray

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import blob_sizes, read_blobs
from lorebank_core.system.giving_way import give_way
from lorebank_indexer.code_history.code_files import MOST_CODE_BYTES, is_code, names_of_file

_MERGED_AT_ONCE = 200_000
_MOST_SHARE = 0.98

Numbers = NDArray[Any]


class NameTable(Struct, frozen=True, array_like=True):
    """A number for each of many names, by their hashes."""

    hashes: bytes = b""
    numbers: bytes = b""

    @classmethod
    def of(cls, hashes: Numbers, numbers: Numbers) -> "NameTable":
        """Builds a table from hashes, which must be sorted, and their numbers."""
        return cls(hashes.tobytes(), numbers.astype(numpy.int32).tobytes())

    @property
    def keys(self) -> Numbers:
        return as_numbers(self.hashes)

    @property
    def values(self) -> Numbers:
        return numpy.frombuffer(self.numbers, numpy.int32)

    def look_up(self, hashes: Numbers, default: int) -> Numbers:
        if not self.hashes:
            return numpy.full(len(hashes), default, numpy.int32)
        places = self.keys.searchsorted(hashes).clip(max=len(self.keys) - 1)
        return numpy.where(self.keys[places] == hashes, self.values[places], default)


def as_numbers(hashes: "bytes | array[int]") -> Numbers:
    return numpy.frombuffer(hashes, numpy.uint64)


def has_most_code(checkout: Checkout, files: Mapping[str, str]) -> bool:
    """Whether the repository has most of the code's blobs. A partial clone lacks what is not checked out;
    a few missing large files do not matter."""
    blobs = _code_blobs(files)
    return len(blob_sizes(checkout, blobs)) >= _MOST_SHARE * len(blobs)


def count_names(
    checkout: Checkout, files: Mapping[str, str], earlier_files: Mapping[str, str], earlier: NameTable
) -> NameTable:
    """In how many of a commit's files each name is. Only what differs from an earlier commit is read."""
    change = _code_blobs(files)
    change.subtract(_code_blobs(earlier_files))
    unread = {blob for blob, times in change.items() if times}
    counts, batch, size = earlier, [], 0
    for blob, data in read_blobs(checkout, unread, MOST_CODE_BYTES):
        give_way()
        unread.discard(blob)
        batch.append((as_numbers(names_of_file(data)), change[blob]))
        size += len(batch[-1][0])
        if size > _MERGED_AT_ONCE:
            counts, batch, size = _added_up(counts, batch), [], 0
    if any(change[blob] < 0 for blob in unread):
        # Git may have pruned the earlier file, whose names would then be counted for ever.
        return count_names(checkout, files, {}, NameTable())
    return _added_up(counts, batch)


def first_positions(hashes_by_position: Iterable[tuple[int, bytes]]) -> NameTable:
    """For each name, the first of the positions that has it."""
    table, batch, size = NameTable(), [], 0
    for position, hashes in hashes_by_position:
        batch.append((as_numbers(hashes), position))
        size += len(batch[-1][0])
        if size > _MERGED_AT_ONCE:
            table, batch, size = _first_of(table, batch), [], 0
    return _first_of(table, batch)


def _code_blobs(files: Mapping[str, str]) -> Counter[str]:
    return Counter(blob for path, blob in files.items() if blob and is_code(path))


def _joined(table: NameTable, batch: Sequence[tuple[Numbers, int]]) -> tuple[Numbers, Numbers]:
    hashes = [table.keys, *(each for each, _ in batch)]
    numbers = [table.values, *(numpy.full(len(each), number, numpy.int32) for each, number in batch)]
    return numpy.concatenate(hashes), numpy.concatenate(numbers)


def _added_up(table: NameTable, batch: Sequence[tuple[Numbers, int]]) -> NameTable:
    hashes, numbers = _joined(table, batch)
    distinct, places = numpy.unique(hashes, return_inverse=True)
    sums = numpy.bincount(places, numbers, len(distinct))
    return NameTable.of(distinct[sums > 0], sums[sums > 0])


def _first_of(table: NameTable, batch: Sequence[tuple[Numbers, int]]) -> NameTable:
    hashes, numbers = _joined(table, batch)
    distinct, firsts = numpy.unique(hashes, return_index=True)
    return NameTable.of(distinct, numbers[firsts])
