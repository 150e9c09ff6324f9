"""Bringing one file's part of the index in line with the disk."""

import logging
import time
from collections import Counter
from pathlib import PurePosixPath

import msgspec

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.documents.files.indexed_files import (
    FileEntry,
    IndexedFiles,
    Passage,
    Stage,
    file_id,
    source_scope,
)
from lorebank_core.documents.points import text_hash, vectors_for
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import ModelUnavailableError, UnavailableError, UnreadableFileError
from lorebank_core.index.protocol import Index, Point, point_id
from lorebank_core.jobs import Job, Priority
from lorebank_core.markdown.chunker import ROUGH_WINDOW, Window, chunk_markdown
from lorebank_core.markdown.tags import tags_of
from lorebank_core.system.reading import decode, digest_of, read_bytes
from lorebank_core.workspace.rules import is_included

log = logging.getLogger(__name__)

RETRY_DELAYS = (0.2, 1.0)

_MOST_REWRITES = 3


class FileWorker:
    def __init__(self, index: Index, embedder: Embedder, language: str = ENGLISH) -> None:
        self._language = language
        self._index = index
        self._embedder = embedder
        self._mount_problem: str | None = None

    def problem(self) -> str | None:
        """What keeps this worker from doing its jobs in full."""
        return self._mount_problem or self._embedder.state().problem

    def work(self, job: Job) -> None:
        """Never fails: the indexer sees from the index whether the work was done, and asks again if not."""
        for delay in (*RETRY_DELAYS, None):
            try:
                self._reconcile(job)
                return
            except UnavailableError as error:
                log.debug("Left %s for later: %s", job.path, error)
                return
            except Exception as error:  # One file's fault must not stop the rest; it is recorded.
                if delay is None:
                    log.exception("Cannot index %s", job.path)
                    self.give_up(job, f"{type(error).__name__}: {error}"[:300])
                else:
                    time.sleep(delay)

    def give_up(self, job: Job, reason: str) -> None:
        """Records the failure, so that this version of the file is not tried over and over."""
        try:
            if (data := _content(job)) is not None:
                entry = FileEntry(job.path, digest_of(data), Stage.FAILED, time.time(), remark=reason)
                IndexedFiles(self._index, job.source.id).replace(entry, [])
        except (UnavailableError, UnreadableFileError) as error:
            log.warning("Cannot record the failure of %s: %s", job.path, error)

    def _reconcile(self, job: Job) -> None:
        files = IndexedFiles(self._index, job.source.id)
        if not job.source.is_here():
            self._mount_problem = f"Its {job.source.path} is not the indexer's. Give both the same mounts."
            return
        self._mount_problem = None
        try:
            data = _content(job)
            for _ in range(_MOST_REWRITES):
                points = self._write(job, files, data)
                # An edit, or another worker on the same file, may have come between our read and our write.
                written, data = data, _content(job)
                if data == written and (points is None or files.holds_exactly(job.path, points)):
                    return
        except UnreadableFileError as error:
            log.debug("Cannot read %s, which the indexer will report: %s", job.path, error)

    def _write(self, job: Job, files: IndexedFiles, data: bytes | None) -> list[Point] | None:
        """The passages that the file should now have, or None if nothing was written."""
        if data is None:
            files.remove(job.path)
            return []
        digest = digest_of(data)
        window = self._window(job)
        if window is None and (known := files.entries([job.path]).get(job.path)) and known.describes(digest):
            return None
        try:
            decoded = decode(data)
            points, warning = self._points(job, digest, decoded.text, window)
        except UnreadableFileError as error:
            files.replace(FileEntry(job.path, digest, Stage.FAILED, time.time(), remark=str(error)), [])
            return []
        stage = Stage.DONE if window or not points else Stage.KEYWORDS
        files.replace(
            FileEntry(job.path, digest, stage, time.time(), len(points), decoded.warning or warning), points
        )
        return points

    def _window(self, job: Job) -> Window | None:
        """None for a pass that gives keywords only."""
        try:
            return None if job.priority is Priority.KEYWORDS else self._embedder.window()
        except ModelUnavailableError:
            return None

    def _points(
        self, job: Job, digest: str, text: str, window: Window | None
    ) -> tuple[list[Point], str | None]:
        chunked = chunk_markdown(text, window or ROUGH_WINDOW)
        front_matter = chunked.front_matter
        vectors = (
            vectors_for(chunked.chunks, self._index, self._embedder, reuse=not job.force) if window else {}
        )
        about_file = " ".join((PurePosixPath(job.path).stem, *front_matter.tags, *front_matter.apply_to))
        place = {"scope": source_scope(job.source.id), "file": file_id(job.source.id, job.path)}
        repeats: Counter[str] = Counter()
        points = []
        for chunk in chunked.chunks:
            passage = Passage(
                source=job.source.id,
                path=job.path,
                digest=digest,
                text=chunk.text,
                headings=chunk.headings,
                start_line=chunk.start_line,
                end_line=chunk.end_line,
                tags=tags_of(chunk.text, front_matter.tags),
                apply_to=front_matter.apply_to,
            )
            key = text_hash(chunk)
            repeats[key] += 1
            payload = msgspec.to_builtins(passage) | place | ({"text_hash": key} if window else {})
            terms = term_weights(f"{about_file}\n{chunk.keywords}", self._language)
            points.append(Point(point_id(place["file"], key, repeats[key]), payload, vectors.get(key), terms))
        return points, chunked.warning


def _content(job: Job) -> bytes | None:
    """None if the file is gone, or no longer counts."""
    try:
        return read_bytes(job.source.folder / job.path) if is_included(job.source, job.path) else None
    except FileNotFoundError:
        return None
