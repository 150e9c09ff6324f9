"""Use cases: the state of the index and of the parts that feed it."""

import math
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lorebank_core.code_history.kept_commits import holds_repository
from lorebank_core.code_history.points import IndexedCommits
from lorebank_core.conversations.use_cases import Conversations
from lorebank_core.embedding.minilm import MINILM
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import IndexUnavailableError, StoreUnavailableError
from lorebank_core.files.access import is_withheld
from lorebank_core.files.backlog import Backlog
from lorebank_core.files.indexed_files import passage_scopes
from lorebank_core.git.mirror_state import warning_about
from lorebank_core.index.protocol import Filter, Index
from lorebank_core.index.spec import IndexSpec
from lorebank_core.progress import IndexerHandle, SourceProgress, problems_for
from lorebank_core.recall.deliveries import DeliveryLog
from lorebank_core.records.points import refused_by_model
from lorebank_core.settings import DATABASE_FILE, Settings
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.sync.sync import Sync
from lorebank_core.system.container import NO_VOLUME
from lorebank_core.system.disk_room import full_disk_notice, is_full
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.text import count_of
from lorebank_core.values.call import Call
from lorebank_core.values.records import ADDRESS_PREFIX
from lorebank_core.values.status import FileProblem, ModelInfo, ScanSummary, SkippedPath, SourceStatus, Status
from lorebank_core.workspace.discovery import passed_over_in
from lorebank_core.workspace.mirrors import mirror_notices, mirrors_of
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_REMOTE_SCAN_SECONDS = 10.0
_MAX_NAMED = 5
_LOW_DISK_BYTES = 200 << 20


@dataclass(frozen=True)
class Health:
    """Says what is indexed, pending and down."""

    _settings: Settings
    _store: Store
    _workspace: Workspace
    _scopes: Scopes
    _spec: IndexSpec
    _index: Index
    _embedder: Embedder
    _indexer: IndexerHandle
    _records: Sync
    _conversations: Conversations
    _tasks: Sequence[PeriodicTask]
    """The background tasks. Each is named after the part of the system that is down while the task fails."""

    def status(self, call: Call) -> Status:
        """The state of all that the caller may see, as it is known now."""
        with suppress(IndexUnavailableError):  # It is among the problems.
            self._records.audit.check_briefly()
        progress = self._indexer.progress()
        scanned, timelines = progress.sources_for(call.caller), progress.timelines
        owners = self._workspace.registry.projects_by_source()
        states = {
            source: scanned.get(source.id, SourceProgress())
            for source in self._workspace.sources(call.caller)
        }
        scopes = self._scopes.visible(call.caller)
        latest = max((state.last_indexed or 0 for state in states.values()), default=0)
        pending_records = 0
        with suppress(IndexUnavailableError):
            pending_records = self._records.pending(scopes)
        sources, failures, warnings = [], [], []
        for source, state in states.items():
            sources.append(
                SourceStatus(
                    id=source.id,
                    project=owners[source.id].name if source.id in owners else None,
                    path=source.path,
                    scanned=source.id in scanned,
                    files=state.files,
                    pending=state.pending + state.awaiting_vectors,
                    problem=state.problem,
                    commits=self._commits(source, state),
                    pending_commits=state.pending_commits,
                    git_limits=timelines[source.id].limits if source.id in timelines else [],
                )
            )
            failures += _told_of(call, source, state.failures)
            warnings += _told_of(call, source, state.warnings)
        directories = self._workspace.source_set.directories if call.caller.projects is None else []
        mirrors = mirrors_of(list(states), directories)
        warnings += [FileProblem(each.path, warning_about(each)) for each in mirrors if each.problem]
        if self._settings.git_remote and directories and not mirrors:
            warnings.append(
                FileProblem(directories[0].path, "--git-remote needs `lorebank mirror` to run on it")
            )
        return Status(
            mirrors=mirrors,
            data_dir=str(self._settings.data_dir),
            database=self._store.label,
            index=self._index.name,
            model=self._embedder.name,
            files=sum(state.files for state in states.values()),
            indexed_files=sum(state.indexed_files for state in states.values()),
            chunks=sum(state.chunks for state in states.values()),
            pending=sum(state.pending for state in states.values()),
            awaiting_vectors=sum(state.awaiting_vectors for state in states.values()),
            records=self._store.records.count(RecordQuery(scopes)),
            pending_records=pending_records,
            last_indexed=datetime.fromtimestamp(int(latest)).astimezone() if latest else None,
            sources=sources,
            failures=failures,
            warnings=warnings + self._refused_records(scopes),
            skipped=self._skipped(call, states),
            problems=self.problems(call),
            polling=progress.polling,
            conversations=self._conversations.status(call),
            hooks=DeliveryLog(self._store).lately(call, everywhere=True),
        )

    def _commits(self, source: Source, state: SourceProgress) -> int:
        """Counts a source's commits, from the index if the indexer only compares and so reads no history."""
        if not state.compared_head and self._settings.commits and holds_repository(source):
            with suppress(IndexUnavailableError):  # It is among the problems.
                return IndexedCommits(self._index, source).count()
        return state.commits

    def _refused_records(self, scopes: list[str]) -> list[FileProblem]:
        try:
            ids = refused_by_model(self._index, Filter({"scope": scopes})) if self._spec.is_remote else []
        except IndexUnavailableError:
            return []  # It is among the problems.
        reason = "the model refuses its text, so only keywords find it; reword it"
        return [FileProblem(f"{ADDRESS_PREFIX}{id_}", reason) for id_ in ids]

    def _skipped(self, call: Call, states: dict[Source, SourceProgress]) -> list[SkippedPath]:
        """Returns the skipped paths that are not served in another way, once for all twin checkouts."""
        source_set = self._workspace.source_set
        found = [
            each
            for source in self._workspace.sources_of(Call(call.caller))
            if source in states
            for each in (*states[source].skipped, *states[source].unread)
            if not is_withheld(call.caller, source, each.path)
        ]
        if call.caller.projects is None:
            directories = {
                source.found_in: source.excludes
                for source in source_set.directories + source_set.current
                if source.found_in
            }
            whole = {source.path for source in source_set.current if not source.loose}
            found += [
                each
                for path, excludes in directories.items()
                if path not in whole
                for each in passed_over_in(Source.at(Path(path), excludes))
                if not is_withheld(call.caller, Source.at(Path(path), excludes), each.path)
            ]
        served = [source for source in source_set.current if not source.loose]
        return list({each.path: each for each in found if not _is_served(each, served)}.values())

    def status_after_scan(self, call: Call) -> Status:
        """The status once the first scan has ended. A stack's indexer may never have these sources."""
        deadline = time.monotonic() + (_REMOTE_SCAN_SECONDS if self._settings.redis_url else math.inf)
        while time.monotonic() < deadline:
            progress = self._indexer.progress()
            known = {id_ for id_, each in progress.timelines.items() if each.is_complete or each.version}
            known = (
                known.intersection(progress.sources)
                if progress.timelines or not self._settings.redis_url
                else set(progress.sources)
            )
            if progress.problems or all(each.id in known for each in self._workspace.sources(call.caller)):
                break
            time.sleep(0.02)
        with suppress(IndexUnavailableError):
            self._records.audit.check_all()
        return self.status(call)

    def record_problems(self, call: Call) -> dict[str, str]:
        """Returns `problems`, after checking that the caller's records can be found in the index."""
        scopes = self._scopes.visible(call.caller)
        unfindable = 0
        with suppress(IndexUnavailableError):
            self._records.audit.check_briefly()
            self._records.catch_up(scopes)
            unfindable = self._records.pending(scopes, with_vectors=False)
        call.notices.extend(
            f"{each.path}: {each.reason}." for each in self._refused_records(scopes)[:_MAX_NAMED]
        )
        call.notices.extend(mirror_notices(self._workspace.sources(call.caller))[:_MAX_NAMED])
        problems = self.problems(call)
        if unfindable:
            problems.setdefault("records", f"{count_of(unfindable, 'record')} cannot be found until indexed.")
        return problems

    def first_scans(self, call: Call, seconds: float) -> Iterator[ScanSummary]:
        """What the first scan of each source finds, as it ends. Gives up after `seconds`."""
        deadline = time.monotonic() + seconds
        for source in self._workspace.sources(call.caller):
            while not (state := self._indexer.progress().sources.get(source.id)):
                if time.monotonic() > deadline:
                    return
                time.sleep(0.1)
            yield ScanSummary(source.path, state.files, state.backlog, len(state.failures), state.problem)

    def has_sources(self, call: Call) -> bool:
        return bool(self._workspace.sources(call.caller))

    def problems(self, call: Call) -> dict[str, str]:
        """What is wrong, by the name of the part."""
        problems = dict(self._indexer.progress().problems)
        problems |= {task.name: task.failure for task in self._tasks if task.failure}
        if problem := self._embedder.state().problem:
            problems["model"] = problem
        sources = self._workspace.sources(call.caller)
        try:
            passages = self._index.count(Filter({"scope": passage_scopes(sources, call.caller)}))
        except IndexUnavailableError as error:
            problems["index"] = str(error)
        else:
            for loss in Backlog(self._indexer).loss(call.caller, sources, passages):
                problems["index"] = loss
        try:
            self._store.require_current_format()
        except StoreUnavailableError as error:
            problems["database"] = str(error)
        if self._keeps_data_on_disk() and is_full(self._settings.data_dir):
            problems["disk"] = full_disk_notice(self._settings.data_dir)
        return problems_for(call.caller, problems)

    def _keeps_data_on_disk(self) -> bool:
        return not (self._settings.database_url and self._settings.redis_url)

    def parts(self, status: Status) -> dict[str, str]:
        """Each part's state, in a word."""
        parts = {
            "index": "ok",
            "model": "ok" if self._embedder.state().ready else "loading",
            "indexer": "ok" if all(source.scanned for source in status.sources) else "starting",
        }
        if self._settings.redis_url:
            parts |= {"redis": "ok", "worker": "ok"}
            if "redis" in status.problems or "indexer" in status.problems:
                parts |= {"indexer": "unknown", "worker": "unknown"}
        return parts | dict.fromkeys(status.problems, "down")

    def model(self) -> ModelInfo:
        embedder = self._embedder
        return ModelInfo(
            embedder.name,
            embedder.dimensions,
            embedder.name == MINILM.name,
            self._index.name,
            self._settings.provider,
        )

    def check_model(self) -> None:
        """Loads the model and embeds a text. Raises ModelUnavailableError."""
        embedder = self._embedder
        embedder.load()
        embedder.embed_query("probe")

    def can_serve(self) -> bool:
        """Whether this process reaches and may use the database, and is not still loading its model."""
        model = self._embedder.state()
        try:
            self._store.require_current_format()
        except StoreUnavailableError:
            return False
        return model.ready or model.problem is not None

    def database(self) -> str:
        return self._store.label

    def check_database(self) -> None:
        """Raises UnavailableError unless the database is whole and can be written."""
        self._store.require_whole()
        with self._store.write():
            pass  # Taking the lock shows that writing is possible.

    def has_lost_database(self) -> bool:
        """Whether the database was moved, replaced or recreated, so that only reopening the store helps."""
        return self._store.was_moved()

    def disk_warnings(self) -> list[str]:
        """What threatens the data folder, short of a failure."""
        folder, warnings = self._settings.data_dir, []
        if shutil.disk_usage(folder).free < _LOW_DISK_BYTES:
            warnings.append(f"The disk of {folder} is nearly full. Free some space.")
        return warnings + self.store_warnings()

    def store_warnings(self) -> list[str]:
        """Why what is stored may seem lost."""
        settings, file = self._settings, self._settings.data_dir / DATABASE_FILE
        if settings.database_url and file.exists() and not self._store.log.head():
            return [
                f"{self._store.label} has no records, and {file} is not in use. To move what that holds, "
                "run `lorebank backup` without --database-url, and `lorebank restore` with it."
            ]
        return [NO_VOLUME] if settings.is_transient else []


def _told_of(call: Call, source: Source, reasons: dict[str, str]) -> list[FileProblem]:
    return [
        FileProblem(str(source.folder / path), why)
        for path, why in reasons.items()
        if not is_withheld(call.caller, source, path)
    ]


def _is_served(skipped: SkippedPath, sources: list[Source]) -> bool:
    """Whether a skipped folder is a source itself, or a skipped link leads into a source."""
    target = Path(os.path.realpath(skipped.path))
    if os.path.islink(skipped.path):
        return os.path.exists(target) and any(target.is_relative_to(source.folder) for source in sources)
    return any(target == source.folder for source in sources)
