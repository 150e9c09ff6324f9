"""The state of the index and of the parts that feed it."""

import time
from datetime import datetime

from lorebank_core.documents.files.backlog import Backlog
from lorebank_core.documents.files.indexed_files import source_scope
from lorebank_core.errors import IndexUnavailableError
from lorebank_core.index.protocol import Filter
from lorebank_core.progress import SourceProgress, problems_for
from lorebank_core.records.queries import RecordQuery
from lorebank_core.services import Services
from lorebank_core.values.caller import Caller
from lorebank_core.values.status import FileProblem, SourceStatus, Status

_PATIENCE_SECONDS = 10.0


def status_of(services: Services, caller: Caller) -> Status:
    progress = services.engine.indexing.progress()
    owners = services.workspace.registry.projects_by_source()
    states = {s: progress.sources.get(s.id, SourceProgress()) for s in services.workspace.sources(caller)}
    latest = max((state.last_indexed or 0 for state in states.values()), default=0)
    return Status(
        data_dir=str(services.settings.data_dir),
        index=services.engine.index.name,
        model=services.engine.embedder.name,
        files=sum(state.files for state in states.values()),
        indexed_files=sum(state.indexed_files for state in states.values()),
        chunks=sum(state.chunks for state in states.values()),
        pending=sum(state.pending for state in states.values()),
        awaiting_vectors=sum(state.awaiting_vectors for state in states.values()),
        records=services.records.queries.total(
            RecordQuery(scopes := services.records.scopes.visible(caller))
        ),
        pending_records=_pending_records(services, scopes),
        last_indexed=datetime.fromtimestamp(int(latest)).astimezone() if latest else None,
        sources=[
            SourceStatus(
                id=source.id,
                project=owners[source.id].name if source.id in owners else None,
                path=source.path,
                scanned=source.id in progress.sources,
                files=state.files,
                pending=state.pending + state.awaiting_vectors,
                problem=state.problem,
            )
            for source, state in states.items()
        ],
        failures=[
            FileProblem(str(s.folder / p), why) for s in states for p, why in states[s].failures.items()
        ],
        warnings=[
            FileProblem(str(s.folder / p), why) for s in states for p, why in states[s].warnings.items()
        ],
        problems=problems_of(services, caller),
    )


def settled_status(services: Services) -> Status:
    """Once the first scan has ended or failed. A stack's indexer may never have these sources."""
    deadline = time.monotonic() + (_PATIENCE_SECONDS if services.settings.redis_url else float("inf"))
    while source_states(services) is None and not services.engine.indexing.progress().problems:
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return status_of(services, Caller())


def source_states(services: Services) -> list[SourceProgress] | None:
    """None until every source has been scanned."""
    known = services.engine.indexing.progress().sources
    sources = services.workspace.source_set.current
    return [known[source.id] for source in sources] if all(s.id in known for s in sources) else None


def _pending_records(services: Services, scopes: list[str]) -> int:
    try:
        return services.engine.replay.pending(scopes)
    except IndexUnavailableError:
        return 0  # Unknown; the index is among the problems.


def problems_of(services: Services, caller: Caller) -> dict[str, str]:
    problems = dict(services.engine.indexing.progress().problems)
    problems |= {
        part: loop.failure for part, loop in services.engine.background_tasks.items() if loop.failure
    }
    if problem := services.engine.embedder.state().problem:
        problems["model"] = problem
    try:
        sources = services.workspace.sources(caller)
        passages = services.engine.index.count(
            Filter(any_of={"scope": [source_scope(s.id) for s in sources]})
        )
        for loss in Backlog(services.engine.indexing).loss(sources, passages):
            problems["index"] = loss
    except IndexUnavailableError as error:
        problems["index"] = str(error)
    return problems_for(caller, problems)


def parts_of(services: Services, status: Status) -> dict[str, str]:
    """Each part's state, in a word."""
    parts = {
        "index": "ok",
        "model": "ok" if services.engine.embedder.state().ready else "loading",
        "indexer": "ok" if all(source.scanned for source in status.sources) else "starting",
    }
    if services.settings.redis_url:
        parts |= {"redis": "ok", "worker": "ok"}
        if not status.problems.keys().isdisjoint({"redis", "indexer"}):
            parts |= {"indexer": "unknown", "worker": "unknown"}
    return parts | dict.fromkeys(status.problems, "down")
