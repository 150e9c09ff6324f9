"""Having a Qdrant server rewrite the segments that hold deleted points, as far as it can be made to."""

import time
from functools import partial

from qdrant_client import models

from lorebank_core.index.qdrant.server import QdrantServer

_SMALLEST_SEGMENT = 100
"""The server accepts no lower limit."""
_USUAL = models.OptimizersConfigDiff(deleted_threshold=0.2, vacuum_min_vector_number=1000)
_AT_ONCE = models.OptimizersConfigDiff(deleted_threshold=0, vacuum_min_vector_number=_SMALLEST_SEGMENT)
_WAIT_SECONDS = 60.0
_PAUSE_SECONDS = 0.5


def vacuum(server: QdrantServer, name: str) -> str:
    """The server has no call for it, so its thresholds are lowered for a while. Returns what is left."""
    look = partial(server.call, partial(server.client.get_collection, name))
    found = look().config.optimizer_config
    # A threshold of 0 was left by a process that was killed here.
    before = _USUAL
    if found.deleted_threshold:
        before = models.OptimizersConfigDiff(
            deleted_threshold=found.deleted_threshold, vacuum_min_vector_number=found.vacuum_min_vector_number
        )
    server.call(partial(server.client.update_collection, name, _AT_ONCE))
    try:
        deadline, is_done = time.monotonic() + _WAIT_SECONDS, False
        while not is_done and time.monotonic() < deadline:
            time.sleep(_PAUSE_SECONDS)
            is_done = look().status == models.CollectionStatus.GREEN
    finally:
        server.call(partial(server.client.update_collection, name, before))
    segments = (
        f"in segments of under {_SMALLEST_SEGMENT} points"
        if is_done
        else "in the segments it has yet to rewrite"
    )
    return (
        f"{server.label} has deleted the points. Their bytes stay in its write-ahead log, {segments}, "
        "and in its snapshots. `lorebank reindex` replaces the whole collection."
    )
