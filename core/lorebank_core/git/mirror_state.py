"""What `mirror` notes beside its clones. Those who read the clones need nothing else to report on them."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lorebank_core.values.status import MirrorStatus
from lorebank_core.values.times import age_of, timestamp

OWN_FOLDER = ".lorebank-mirror"
LET_GO = "it is no longer among the remotes; delete its folder"


def state_file(clone: Path) -> Path:
    return clone.parent / OWN_FOLDER / f"{clone.name}.json"


def work_folder(clone: Path) -> Path:
    return clone.parent / OWN_FOLDER / f"{clone.name}.work"


def lock_file(folder: Path) -> Path:
    return folder / OWN_FOLDER / "lock"


def is_being_mirrored(clone: Path) -> bool:
    """Whether a running `mirror` has the clone among its remotes."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(lock_file(clone.parent), timeout=0):
            return False
    except Timeout:
        return any(each.path == str(clone) and each.problem != LET_GO for each in mirrors_in(clone.parent))


def mirrors_in(folder: Path) -> Iterator[MirrorStatus]:
    """Yields the status of each mirror in a folder, with its path as this process sees it."""
    for file in sorted((folder / OWN_FOLDER).glob("*.json")):
        try:
            state = msgspec.json.decode(file.read_bytes(), type=MirrorStatus)
        except (OSError, msgspec.DecodeError):
            state = MirrorStatus("", "", "", problem=f"{file} cannot be read")
        if state.overdue_at and state.overdue_at < timestamp():
            state = replace(state, problem="`lorebank mirror` has stopped looking at it")
        yield replace(state, path=str(folder / file.stem))


def warning_about(mirror: MirrorStatus) -> str:
    kept = (
        f"the copy from {age_of(mirror.current_at)} is served"
        if mirror.current_at
        else "there is no copy yet"
    )
    return f"not current with {mirror.remote}, and {kept}: {mirror.problem}"
