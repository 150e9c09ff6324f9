"""Doing one job: bringing a file or some commits into the index as they are now."""

import logging
import time

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.code_history.points import IndexedCommits, commit_drafts
from lorebank_core.credentials.detector import REDACTED
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import ModelUnavailableError, UnavailableError, UnreadableFileError
from lorebank_core.files.indexed_files import (
    FileEntry,
    IndexedFiles,
    Stage,
)
from lorebank_core.files.points import file_drafts
from lorebank_core.files.typed_notes import typed_note
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import changed_paths, commits_with_ids
from lorebank_core.git.program import GitError
from lorebank_core.index.protocol import Index, Upsert
from lorebank_core.jobs import Job, Priority
from lorebank_core.search.points import PointBuilder
from lorebank_core.system.memory import release_free_memory
from lorebank_core.system.reading import Decoded, digest_of, read_bytes
from lorebank_core.values.note_names import EXPORT_SIGNATURE
from lorebank_core.workspace.note_text import decode_note
from lorebank_core.workspace.prose import NOT_PROSE, holds_data
from lorebank_core.workspace.rules import is_included
from lorebank_worker.passage_writer import PassageWriter

log = logging.getLogger(__name__)

RETRY_DELAYS = (0.2, 1.0)

_MAX_REWRITES = 3
_LARGE_BYTES = 1 << 20
_TURN_SECONDS = 10.0
"""How long one job may embed before other files have their turn."""
_TURN_FACTOR = 5
"""Each job cuts its file up anew, so a turn is at least this many times as long as that takes."""


class FileWorker:
    """Does the indexer's jobs: it makes one file's passages in the index match the file."""

    def __init__(self, index: Index, embedder: Embedder, language: str = ENGLISH) -> None:
        self._builder = PointBuilder(index, embedder, language)
        self._index = index
        self._embedder = embedder
        self._mount_problem: str | None = None

    def problem(self) -> str | None:
        """What keeps this worker from doing its jobs in full."""
        return self._mount_problem or self._embedder.state().problem

    def work(self, job: Job) -> None:
        """Does a job. It never fails: the indexer sees from the index whether the work was done, and asks
        again if not."""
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
        if job.source.is_removed_worktree:
            return
        if not job.source.is_here():
            self._mount_problem = f"Its {job.source.path} is not the indexer's. Give both the same mounts."
            return
        self._mount_problem = None
        if job.commits:
            index_commits(job, self._index, self._builder)
            return
        try:
            data = _content(job)
            for _ in range(_MAX_REWRITES):
                ids = self._write(job, files, data)
                # An edit, or another worker on the same file, may have come between our read and our write.
                written, data = data, _content(job)
                if len(written or b"") > _LARGE_BYTES:
                    release_free_memory()
                if data == written and (
                    ids is None or files.holds_exactly(job.path, digest_of(data or b""), ids)
                ):
                    return
        except UnreadableFileError as error:
            log.debug("Cannot read %s, which the indexer will report: %s", job.path, error)

    def _write(self, job: Job, files: IndexedFiles, data: bytes | None) -> list[str] | None:
        """Indexes this version of the file. Returns its passages' ids, or None if nothing was written."""
        if data is None:
            files.remove(job.path)
            return []
        digest, started = digest_of(data), time.monotonic()
        with_vectors = job.priority is not Priority.KEYWORDS and self._has_model()
        if not with_vectors:
            known = files.entries([job.path]).get(job.path)
            if known and known.describes(digest):
                return None
        try:
            decoded = decode_note(data)
            if holds_data(job.path, decoded.text):
                decoded = Decoded("", f"{NOT_PROSE}, so it is not searched")
            elif decoded.text.startswith(EXPORT_SIGNATURE):
                decoded = Decoded("", "it is an export, so its records are searched in its place")
            chunked = self._builder.chunk(decoded.text, with_vectors=with_vectors, path=job.path)
        except UnreadableFileError as error:
            files.replace(FileEntry(job.path, digest, Stage.FAILED, time.time(), remark=str(error)), [])
            return []
        typed = typed_note(chunked.parsed, job.path)
        drafts = file_drafts(
            job.source.id, job.path, digest, chunked, typed, has_secrets=REDACTED in decoded.text
        )
        if len(data) > _LARGE_BYTES:
            release_free_memory()
        turn_ends = started + max(_TURN_SECONDS, _TURN_FACTOR * (time.monotonic() - started))
        writer = PassageWriter(files, self._builder, job.path, digest, with_vectors, job.force, turn_ends)
        writer.write(drafts, decoded.warning or chunked.warning, is_typed=typed is not None)
        return [draft.id for draft in drafts]

    def _has_model(self) -> bool:
        try:
            self._embedder.window()
        except ModelUnavailableError:
            return False
        return True


def _content(job: Job) -> bytes | None:
    """The file's bytes; None if it is gone, or no longer counts."""
    try:
        return read_bytes(job.source.folder / job.path) if is_included(job.source, job.path) else None
    except FileNotFoundError:
        return None


def index_commits(job: Job, index: Index, builder: PointBuilder) -> None:
    if not (checkout := checkout_at(job.source.folder)):
        return
    indexed = IndexedCommits(index, job.source).ids(job.commits)  # Another worktree has mostly the same.
    if not (missing := [commit for commit in job.commits if commit not in indexed]):
        return
    try:
        commits = commits_with_ids(checkout, missing)
        changes = changed_paths(checkout, [commit.id for commit in commits])
    except GitError as error:
        raise UnavailableError(str(error)) from error
    drafts = [
        draft
        for each in commits
        for draft in commit_drafts(
            job.source, each, (change.path for change in changes.get(each.id, ())), builder
        )
    ]
    if points := builder.points(drafts, with_vectors=True, reuse=not job.force):
        index.apply([Upsert(points)])
