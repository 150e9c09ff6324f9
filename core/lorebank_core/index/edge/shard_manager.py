"""The shard's life on disk: created, opened, checked, flushed, compacted and, when damaged, replaced."""

import logging
import secrets
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from lorebank_core.index.edge import compaction
from lorebank_core.index.edge.damage import MARK, SHARD_FOLDER, Scrub
from lorebank_core.index.edge.shard import STATS_FILE, Shard
from lorebank_core.index.protocol import Change, Delete, Filter, Point, Upsert
from lorebank_core.system.file_identity import FileIdentity, identity_of
from lorebank_core.system.memory import release_free_memory

log = logging.getLogger(__name__)

# A flush stalls every call, and a killed host loses nothing without one, so it waits for a lull.
_IDLE_SECONDS = 3.0
_MAX_UNFLUSHED_SECONDS = 120.0
# Until it is flushed, a point takes memory, and the flush takes as much again.
_MAX_UNFLUSHED_POINTS = 20_000
# A compaction waits for a lull in the writes too, unless it is this many times overdue.
_HIGH_URGENCY = 4
_RETRY_SECONDS = 600.0
_POINTS_PER_TURN = 32
_DELETED_PER_LOOKUP = 2048
_LONGEST_YIELD_SECONDS = 0.05
# A small shard is checked whole before it answers; a large one goes on in the background.
_SCRUB_SECONDS = 0.1
_SHORTEST_SCRUB_REST_SECONDS = 10.0
_SCRUB_REST_FACTOR = 1000


class CompactionError(Exception):
    """A compaction that an erasure waits for has failed."""


class ShardManager:
    """Owns the shard: lets one thread use it at a time, and checks, flushes and compacts it when due."""

    def __init__(self, folder: Path, dimensions: int) -> None:
        self._folder = folder / SHARD_FOLDER
        self._dimensions = dimensions
        self._lock = threading.Lock()
        self._readers: set[object] = set()
        self._last_use = self._last_write = self._last_release = self._no_compaction_until = 0.0
        self._unflushed_since: float | None = None
        self._unflushed_points = 0
        self._journal: deque[Sequence[Change]] | None = None
        """The changes that a compaction's copy may have missed."""
        self._compaction: threading.Thread | None = None
        self._compactions_begun = self._last_compaction_done = 0
        self._compaction_failure = "it was stopped"
        self._epoch = secrets.token_hex(8)
        self._closing = threading.Event()
        self._remove_leftovers()
        self._scrub: Scrub | None = Scrub()
        self._scrub_seconds = self._next_scrub = 0.0
        self._shard = self._open()
        self._identity = self._identity_on_disk()
        self._urgency = compaction.urgency(self._shard.stats)
        self._scrub_for_a_while()

    def is_in_place(self) -> bool:
        """Whether the shard on disk is still the one that is open."""
        if self._identity and self._identity_on_disk() == self._identity:
            return True
        with self._lock:  # A compaction may be swapping it.
            return self._identity is not None and self._identity_on_disk() == self._identity

    @contextmanager
    def reading(self) -> Iterator[Shard]:
        reader = object()
        self._readers.add(reader)
        try:
            with self._lock:
                self._last_use = time.monotonic()
                yield self._shard
        finally:
            self._readers.remove(reader)

    def apply(self, changes: Sequence[Change], epoch: str | None = None) -> str | None:
        """Applies many changes in turns, between which searches are answered.

        Returns the given epoch; or stops, and returns the present one, if that is another.
        """
        waiting = deque(changes)
        while waiting:
            with self._lock:
                if epoch not in (None, self._epoch):
                    return self._epoch
                turn = _next_turn(waiting, self._shard)
                self._last_use = self._last_write = time.monotonic()
                self._unflushed_since = self._unflushed_since or self._last_write
                if self._scrub:
                    self._scrub.is_disturbed = True
                self._shard.apply(turn)
                self._unflushed_points += sum(len(each.points) for each in turn if isinstance(each, Upsert))
                if self._journal is not None:
                    self._journal.append(turn)
            if waiting:
                self._let_readers_in()
        return epoch

    def erase(self, deletions: Sequence[Delete]) -> int:
        """Deletes points. Returns the number of the first compaction that will not copy them."""
        with self._lock:
            self._epoch = secrets.token_hex(8)
        self.apply(deletions)
        with self._lock:
            return self._compactions_begun + 1

    def await_compaction(self, number: int, seconds: float) -> bool:
        """Starts that compaction as soon as none is under way. Returns whether it is done."""
        with self._lock:
            if self._journal is None and self._last_compaction_done < number:
                if self._compactions_begun >= number:
                    raise CompactionError(f"it could not be rewritten: {self._compaction_failure}")
                self._start_compaction()
        if self._compaction and self._last_compaction_done < number:
            self._compaction.join(seconds)
        return self._last_compaction_done >= number

    def _let_readers_in(self) -> None:
        """A lock goes to whoever asks first, which would be the thread that has just had it."""
        deadline = time.monotonic() + _LONGEST_YIELD_SECONDS
        time.sleep(0.001)
        while self._readers and time.monotonic() < deadline:
            time.sleep(0.001)

    def maintain(self) -> None:
        """Checks, flushes and starts a compaction, if any is due. To be called about once a second."""
        now = time.monotonic()
        if self._scrub is None and now >= self._next_scrub:
            self._scrub = Scrub()
        self._scrub_for_a_while()
        with self._lock:
            if self._last_write > self._last_release:
                self._last_release = now
                self._shard.release_memory()
                release_free_memory()
            if self._unflushed_since:
                self._urgency = compaction.urgency(self._shard.stats)
                is_idle = now - self._last_use > _IDLE_SECONDS
                is_overdue = now - self._unflushed_since > _MAX_UNFLUSHED_SECONDS
                if is_idle or is_overdue or self._unflushed_points >= _MAX_UNFLUSHED_POINTS:
                    self._shard.flush()
                    self._unflushed_since, self._unflushed_points = None, 0
            threshold = 1 if now - self._last_write > _IDLE_SECONDS else _HIGH_URGENCY
            is_compacting = self._journal is not None
            if self._urgency >= threshold and not is_compacting and now >= self._no_compaction_until:
                self._start_compaction()

    def close(self) -> None:
        self._closing.set()
        if self._compaction:
            self._compaction.join()
        with self._lock:
            self._shard.close()

    def _scrub_for_a_while(self) -> None:
        started = time.monotonic()
        while self._scrub and time.monotonic() - started < _SCRUB_SECONDS:
            with self._lock:
                if self._scrub is None:
                    return  # A compaction has just replaced the shard.
                page_started = time.thread_time()
                has_more = self._scrub.step(self._shard)
                self._shard.release_memory()
                self._scrub_seconds += time.thread_time() - page_started
                if not has_more:
                    rest = max(_SHORTEST_SCRUB_REST_SECONDS, _SCRUB_REST_FACTOR * self._scrub_seconds)
                    self._scrub, self._scrub_seconds, self._next_scrub = None, 0.0, started + rest
            if has_more:
                self._let_readers_in()

    def _identity_on_disk(self) -> FileIdentity | None:
        # A file that is kept open, so that no new one can have its number.
        return identity_of(self._folder / STATS_FILE)

    def _remove_leftovers(self) -> bool:
        """Removes drafts and replaced shards. Returns whether all have gone."""
        for leftover in self._folder.parent.glob("shard.*"):
            shutil.rmtree(leftover, ignore_errors=True)
        return not any(self._folder.parent.glob("shard.*"))

    def _start_compaction(self) -> None:
        """Starts a compaction. The caller must hold the lock."""
        self._journal = deque()
        self._compactions_begun += 1
        self._compaction = threading.Thread(
            target=self._compact, args=(self._journal, self._shard.stats.live), daemon=True
        )
        self._compaction.start()

    def _compact(self, journal: deque[Sequence[Change]], live: int) -> None:
        def read(offset: str | None, size: int) -> tuple[list[Point], str | None]:
            self._let_readers_in()
            with self._lock:
                page = self._shard.full_points(offset, size)
                self._shard.release_memory()
                return page

        # A name of its own, since a killed host's child may still be at work on an earlier draft.
        draft = self._folder.with_suffix(f".{secrets.token_hex(4)}")
        old = draft.with_suffix(f"{draft.suffix}-old")
        try:
            if fresh := compaction.fill(draft, self._dimensions, live, read, self._closing):
                with closing(fresh):
                    while journal and not self._closing.wait(0.001):
                        fresh.apply(journal.popleft())
                self._swap(draft, old, journal)
                if not self._remove_leftovers():
                    raise OSError(f"{old} cannot be deleted")
                self._last_compaction_done = self._compactions_begun
        except Exception as error:  # Edge raises nothing more specific. The old shard goes on answering.
            log.exception("A compaction failed, and will be tried again later")
            self._compaction_failure = str(error)
            self._no_compaction_until = time.monotonic() + _RETRY_SECONDS
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with self._lock:
                self._journal = None
            release_free_memory()

    def _swap(self, draft: Path, old: Path, journal: deque[Sequence[Change]]) -> None:
        """Replays the rest of the journal on the draft, and puts the draft in the live shard's place."""
        with self._lock:
            if journal:
                with closing(Shard(draft)) as fresh:
                    for changes in journal:
                        fresh.apply(changes)
            self._shard.close()
            release_free_memory()
            try:
                # A kill between these two leaves no shard, and so costs a rebuild.
                self._folder.rename(old)
                draft.rename(self._folder)
            finally:
                self._shard = self._open()
                self._identity = self._identity_on_disk()
                self._scrub = None
            self._shard.release_memory()
            self._urgency = compaction.urgency(self._shard.stats)

    def _open(self) -> Shard:
        """Opens the shard, or creates an empty one if it is missing or marked as damaged."""
        if self._folder.exists():
            if not (self._folder / MARK).exists():
                return Shard(self._folder)
            shutil.rmtree(self._folder)
        draft = self._folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        Shard.create(draft, self._dimensions)
        draft.rename(self._folder)
        return Shard(self._folder)


def _next_turn(waiting: deque[Change], shard: Shard) -> list[Change]:
    """Takes the next changes, of about `_POINTS_PER_TURN` points. What is left of a large one stays."""
    turn: list[Change] = []
    room = _POINTS_PER_TURN
    while waiting and room > 0:
        change = waiting[0]
        size = len(change.points) if isinstance(change, Upsert) else shard.count(change.where)
        if size <= room:
            turn.append(waiting.popleft())
            room -= max(size, 1)
        elif turn:
            break
        elif isinstance(change, Upsert):
            waiting[0] = Upsert(change.points[room:])
            return [Upsert(change.points[:room])]
        else:
            # Finding the points costs as much for few as for many, so it is done for many turns at once.
            points, _ = shard.page(change.where, ["scope"], False, None, _DELETED_PER_LOOKUP)
            ids = [point.id for point in points]
            waiting.extendleft(Delete(Filter(ids=ids[at : at + room])) for at in range(0, len(ids), room))
            return [waiting.popleft()]
    return turn
