"""Compaction, off the serving path: a fresh shard is filled beside the one that answers, and takes its place.

Edge never frees a deleted point's room by itself, and its own `optimize` would stall every client.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from lorebank_core.index.edge.shard import GRAPH_FROM_POINTS, Shard
from lorebank_core.index.edge.term_stats import TermStats
from lorebank_core.index.protocol import Point, Upsert
from lorebank_core.system.disk_room import require_room
from lorebank_core.system.local_service import resume
from lorebank_core.system.memory import release_free_memory

_MIN_DEAD_POINTS = 2000
_PAGE_SIZE = 100
_EMPTY_SHARD_BYTES = 64 << 20
"""Free space for a new shard: it takes about 50 MiB on a tmpfs, and running out would end the host."""

PageReader = Callable[[str | None, int], tuple[list[Point], str | None]]


def urgency(stats: TermStats) -> float:
    """Returns how urgently the shard needs a compaction. From 1 up, one pays."""
    live = stats.live
    waste = (stats.written - live) / max(_MIN_DEAD_POINTS, live / 2)
    outside_graph = min(stats.written - stats.at_compaction, live)
    return max(waste, outside_graph / max(GRAPH_FROM_POINTS, live / 3))


def fill(draft: Path, dimensions: int, live: int, read: PageReader, stopped: threading.Event) -> Shard | None:
    """Copies the points into a new shard at `draft`, and returns it; None if stopped.

    The points may be changing meanwhile; the caller replays those changes.
    """
    require_room(draft.parent, _EMPTY_SHARD_BYTES)
    needs_graph = live >= GRAPH_FROM_POINTS
    Shard.create(draft, dimensions, is_large=needs_graph)
    shard = Shard(draft)
    try:
        offset = None
        # The pause lets a waiting call have the GIL and the shard.
        while not stopped.wait(0.002):
            points, offset = read(offset, _PAGE_SIZE)
            shard.apply([Upsert(points)])
            shard.release_memory()
            if offset is None:
                break
        shard.stats.record_compaction()
    finally:
        shard.close()
    if needs_graph and not stopped.is_set():
        release_free_memory()
        _build_graph_in_child(draft, stopped)
    return None if stopped.is_set() else Shard(draft)


def _build_graph_in_child(draft: Path, stopped: threading.Event) -> None:
    with subprocess.Popen([sys.executable, "-P", "-m", __name__, str(draft)]) as child:
        while child.poll() is None:
            if stopped.wait(0.2):
                child.kill()
                return
            resume(child)  # An erasure may be waiting for it.
    if child.returncode:
        raise ChildProcessError(f"building the graph ended with status {child.returncode}")


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(15)
    filled = Shard(Path(sys.argv[1]))
    filled.optimize()
    filled.close()
