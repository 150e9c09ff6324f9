"""Writing one version of a file into the index, in batches and within a turn."""

import time
from dataclasses import dataclass, field

from lorebank_core.files.indexed_files import TYPED, FileEntry, IndexedFiles, Stage
from lorebank_core.index.protocol import Point
from lorebank_core.search.points import PointBuilder, PointDraft
from lorebank_core.text import count_of

BATCH_SIZE = 64

_SAMPLED_PASSAGES = 256


@dataclass
class PassageWriter:
    """Holds one batch of points at a time, however long the file.

    When its turn is over, the remaining passages go in with the vectors that the index has for them, and
    the entry asks for another job. That one goes on where this one stopped.
    """

    files: IndexedFiles
    builder: PointBuilder
    path: str
    digest: str
    with_vectors: bool
    force: bool
    turn_ends: float
    _has_embedded: bool = False
    _is_unfinished: bool = False
    _refused_lines: list[int] = field(default_factory=list)

    def write(self, drafts: list[PointDraft], warning: str | None, *, is_typed: bool) -> None:
        points: list[Point] = []
        if len(drafts) <= BATCH_SIZE:
            points = self._points(drafts)
        else:
            self._write_batches(drafts)
        is_done = (self.with_vectors and not self._is_unfinished) or not drafts
        remark = "; ".join(filter(None, [warning, self._refusals()])) or None
        stage = Stage.DONE if is_done else Stage.KEYWORDS
        entry = FileEntry(
            self.path, self.digest, stage, time.time(), len(drafts), remark, (TYPED,) * is_typed
        )
        vector = self.builder.document_vector(points or self._sample(drafts)) if is_done else None
        self.files.replace(entry, points, [draft.id for draft in drafts], vector)

    def _sample(self, drafts: list[PointDraft]) -> list[Point]:
        """Passages from all over a long file, with the vectors that the index now has for them."""
        spread = drafts[:: len(drafts) // _SAMPLED_PASSAGES + 1]
        return self.builder.points(spread, with_vectors=True, embed=False)

    def _write_batches(self, drafts: list[PointDraft]) -> None:
        has_vector = {} if self.force else self.files.passages_of(self.path, self.digest)
        for at in range(0, len(drafts), BATCH_SIZE):
            batch = [draft for draft in drafts[at : at + BATCH_SIZE] if not has_vector.get(draft.id)]
            new = [draft for draft in batch if draft.id not in has_vector]
            if not self._may_embed():
                self._is_unfinished = self._is_unfinished or len(new) < len(batch)
                batch = new
            if batch:
                self.files.add(self.path, self.digest, self._points(batch), are_new=bool(new))

    def _may_embed(self) -> bool:
        # Each job makes some vector, so that the file is finished some day.
        return self.with_vectors and (
            self.force or not self._has_embedded or time.monotonic() < self.turn_ends
        )

    def _points(self, drafts: list[PointDraft]) -> list[Point]:
        embed = self._may_embed()
        points = self.builder.points(
            drafts, with_vectors=self.with_vectors, reuse=not self.force, embed=embed
        )
        without_vector = [point.payload["start_line"] for point in points if not point.dense]
        if embed:
            self._has_embedded = self._has_embedded or len(without_vector) < len(points)
            self._refused_lines += without_vector
        elif without_vector:
            self._is_unfinished = True
        return points

    def _refusals(self) -> str | None:
        if not self._refused_lines:
            return None
        passages = count_of(len(self._refused_lines), "passage")
        return f"the model refuses {passages}, from line {self._refused_lines[0]}; only keywords find them"
