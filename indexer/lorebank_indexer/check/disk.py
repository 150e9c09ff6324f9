"""The files of a working tree, and which of them may differ from HEAD.

`git status` and `git diff` would run the repository's filters. So this compares what git's index remembers
of each file with the disk, as they do.
"""

import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import files_at, path_from
from lorebank_core.workspace.names import TOOL_FOLDERS

# If git ever words the details otherwise, every file counts as touched, which is only slower.
_ENTRY = re.compile(rb"(\w) (\d+) (\w+) \d\t([^\0]*)\0((?:  [^\n]*+\n)*+)")
_SUBMODULE = b"160000"
_NOT_CHECKED_OUT = (b"S", b"s")
_SECOND = 1_000_000_000


@dataclass
class Disk:
    root: str
    at_head: dict[str, str]
    """Maps each path at HEAD to its blob."""
    sizes: dict[str, int | None] = field(default_factory=dict)
    """The size of each file that is there. None for a link, or whatever else is not to be read."""
    touched: list[str] = field(default_factory=list)
    """The files that are there, and may not be as HEAD has them."""
    sparse: set[str] = field(default_factory=set)
    """The files that a sparse checkout leaves out. They count as being there."""
    inner: set[str] = field(default_factory=set)
    """The folders of nested repositories, ending in a slash."""

    @classmethod
    def of(cls, checkout: Checkout, head: str) -> "Disk":
        written_at, remembered = 0, {}
        with suppress(OSError):
            written_at = os.stat(checkout.git_folder / "index").st_mtime_ns
        tools = [f"--exclude={name}/" for name in TOOL_FOLDERS]
        with ThreadPoolExecutor() as pool:
            index = pool.submit(checkout.git, "ls-files", "-z", "-ts", "--debug")
            others = pool.submit(checkout.git, "ls-files", "-z", "--others", "--exclude-standard", *tools)
            disk = cls(str(checkout.root), files_at(checkout, head))
        for tag, mode, blob, name, details in _ENTRY.findall(index.result()):
            path = path_from(name) + "/" * (mode == _SUBMODULE)
            if tag in _NOT_CHECKED_OUT and not os.path.lexists(f"{disk.root}/{path}"):
                disk.sparse.add(path)
            remembered[path] = details if disk.at_head.get(path) == blob.decode() else b""
        untracked = map(path_from, others.result().split(b"\0"))
        for path in filter(None, disk.at_head | remembered | dict.fromkeys(untracked)):
            disk._look_at(path, remembered.get(path, b""), written_at)
        return disk

    def read(self, path: str, most_bytes: int) -> bytes | None:
        """A file's content. None if it is no regular file, too large or unreadable."""
        size = self.sizes.get(path)
        if size is not None and size <= most_bytes:
            with suppress(OSError), open(f"{self.root}/{path}", "rb", buffering=0) as file:
                return file.read(size)
        return None

    def _look_at(self, path: str, remembered: bytes, written_at: int) -> None:
        if path.endswith("/"):
            self.inner.add(path)
            return
        try:
            status = os.lstat(f"{self.root}/{path}")
        except OSError as error:
            if path in self.sparse or isinstance(error, PermissionError):
                self.sizes[path] = None
            return
        if not stat.S_ISDIR(status.st_mode):
            self.sizes[path] = status.st_size if stat.S_ISREG(status.st_mode) else None
            # A second edit in the very tick in which the index was written would not show.
            if status.st_mtime_ns >= written_at or not _is_as_remembered(status, remembered):
                self.touched.append(path)


def _is_as_remembered(status: os.stat_result, details: bytes) -> bool:
    times = (*divmod(status.st_ctime_ns, _SECOND), *divmod(status.st_mtime_ns, _SECOND))
    is_as_old = details.startswith(b"  ctime: %d:%d\n  mtime: %d:%d\n" % times)
    return is_as_old and b" size: %d\t" % status.st_size in details
