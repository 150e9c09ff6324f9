"""Paths that are gone, and where they went."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import inf

from lorebank_core.code_history.timeline import Removal, folders_of

_GENERIC_NAMES = frozenset(
    {
        "",
        "index",
        "__init__",
        "main",
        "mod",
        "lib",
        "app",
        "page",
        "layout",
        "route",
        "routes",
        "readme",
        "package",
    }
    | {
        "utils",
        "helpers",
        "types",
        "constants",
        "config",
        "models",
        "views",
        "tests",
        "test",
        "style",
        "styles",
    }
)


def pair_by_content(deleted: Mapping[str, str], added: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Finds files moved unchanged. `deleted` maps each path to its blob, `added` to its possible blobs."""
    holders = defaultdict(list)
    for path, blobs in added.items():
        for blob in blobs:
            holders[blob].append(path)
    copies, moves = Counter(deleted.values()), {}
    for path, blob in deleted.items():
        found = holders.get(blob, []) if blob else []
        if len(found) > 1 or copies[blob] > 1:  # Such as empty files.
            found = [each for each in found[:100] if name_of(each) == name_of(path)]
        if len(found) == 1:
            moves[path] = found[0]
    return moves


def pair_by_name(deleted: Collection[str], added: Collection[str]) -> dict[str, str]:
    """Where deleted files went, if only one that was added has the name, and that says something."""
    counts = Counter(map(name_of, added)), Counter(map(name_of, deleted))
    by_name = {name_of(path): path for path in added}
    deleted = [path for path in deleted if name_of(path).partition(".")[0].lower() not in _GENERIC_NAMES]
    return {
        path: by_name[name_of(path)]
        for path in deleted
        if counts[0][name_of(path)] == counts[1][name_of(path)] == 1
    }


def gone_folders(gone_files: Mapping[str, Removal], present: Collection[str]) -> dict[str, Removal]:
    """The folders whose files are all gone. One has moved if most of those that left last went together."""
    emptied = folders_of(gone_files) - folders_of(present)
    contents = defaultdict(list)
    for path in gone_files:
        folder = path.rpartition("/")[0]
        while folder in emptied:
            contents[folder].append(path)
            folder = folder.rpartition("/")[0]
    return {
        folder: _removal_of(folder, {path: gone_files[path] for path in paths})
        for folder, paths in contents.items()
    }


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def _removal_of(folder: str, files: dict[str, Removal]) -> Removal:
    last = max(files.values(), key=lambda each: inf if each.removed is None else each.removed)
    leaving = {path[len(folder) :]: each.now for path, each in files.items() if each.removed == last.removed}
    targets = Counter(now.removesuffix(rest) for rest, now in leaving.items() if now.endswith(rest))
    [(target, count)] = targets.most_common(1) or [("", 0)]
    # Files that were deleted after the move have no new path, so a few will do if the folder kept its name.
    has_moved = 2 * count > len(leaving) or (count > 1 and name_of(target) == name_of(folder))
    now = target if has_moved else ""
    return Removal(min(each.born for each in files.values()), last.removed, last.at, now)
