"""Which of some names the code has. Only those names are looked for, so no file is indexed."""

from collections.abc import Iterable, Iterator

from lorebank_core.code_history.hashes import name_hash, names_in, words_in
from lorebank_core.git.objects import files_at, read_blobs
from lorebank_indexer.check.change import Change
from lorebank_indexer.code_history.code_files import (
    MOST_CODE_BYTES,
    derives_dashed_names,
    is_binary,
    is_code,
    names_held,
    names_of_paths,
)

_MOST_BYTES_AT_FIRST = 200_000
_MOST_SOUGHT_SINGLY = 40
"""For more names than this, it is quicker to split a file into its names than to search it for each."""


def absent_from(names: Iterable[bytes], contents: Iterable[bytes | None]) -> set[bytes]:
    """The names that none of the files has. No more files are read than it takes to find them all."""
    absent = set(names)
    for data in contents if absent else ():
        if data and not is_binary(data):
            if len(absent) > _MOST_SOUGHT_SINGLY or _may_derive(data, absent):
                absent -= names_held(data)
            else:
                absent -= {name for name in absent if name in data and _has(data, name)}
            if not absent:
                break
    return absent


def perhaps_absent(names: set[bytes], change: Change) -> set[bytes]:
    """A quick first look. Most words on a removed line are still somewhere in its file."""
    for data in _code_among(change.paths, change) if names else ():
        if data and len(data) <= _MOST_BYTES_AT_FIRST and not is_binary(data):
            names = names.difference(words_in(data))
    return names


def absent_from_the_code(names: Iterable[bytes], change: Change) -> set[bytes]:
    disk = change.disk
    likeliest_first = sorted(disk.sizes, key=lambda path: path not in change.paths)
    absent = absent_from(names, _code_among(likeliest_first, change))
    if absent:
        in_paths = set(names_of_paths(list(disk.sizes)))
        absent = {name for name in absent if name_hash(name) not in in_paths}
    return absent_from(absent, _stored(change, {path: disk.at_head.get(path, "") for path in disk.sparse}))


def absent_at_the_base(names: Iterable[bytes], change: Change) -> set[bytes]:
    """Of names that are gone, those that the change had brought. Only its files can have had any."""

    def contents() -> Iterator[bytes]:
        files = files_at(change.checkout, change.start)
        yield from _stored(change, {path: files.get(path, "") for path in change.paths})
        yield "\n".join(change.paths.intersection(files)).encode()

    return absent_from(names, contents())


def _may_derive(data: bytes, names: set[bytes]) -> bool:
    is_spelt = any(name.replace(b"-", b"_") in data for name in names if b"-" in name)
    return is_spelt and derives_dashed_names(data)


def _has(data: bytes, name: bytes) -> bool:
    at = data.find(name)
    while at >= 0:
        end = data.find(b"\n", at) + 1 or len(data)
        if name in names_in(data[data.rfind(b"\n", 0, at) + 1 : end]):
            return True
        at = data.find(name, end)
    return False


def _code_among(paths: Iterable[str], change: Change) -> Iterator[bytes | None]:
    return (change.disk.read(path, MOST_CODE_BYTES) for path in paths if is_code(path))


def _stored(change: Change, files: dict[str, str]) -> Iterator[bytes]:
    blobs = {blob for path, blob in files.items() if blob and is_code(path)}
    # Git's output must be read to its end, which the caller may not do.
    yield from [data for _, data in read_blobs(change.checkout, blobs, MOST_CODE_BYTES)]
