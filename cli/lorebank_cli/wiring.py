"""Opening Lorebank with the parts that core may not import: the indexer and the workers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from lorebank_core.app.facade import Lorebank
from lorebank_core.app.factory import open_lorebank
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.git.client_folder import working_directory
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Index
from lorebank_core.settings import Settings
from lorebank_core.values.call import Call
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.authors import operator as operator
from lorebank_core.workspace.source_set import SourceSet
from lorebank_indexer.indexer import Indexer
from lorebank_worker.file_job import FileWorker
from lorebank_worker.thread_queue import ThreadQueue


def open_app(
    settings: Settings, mode: Mode = Mode.STORE, *, force: bool = False, started_in: str | None = None
) -> AbstractContextManager[Lorebank]:
    """Opens Lorebank. `force` embeds every file again. `started_in` is a client's folder, not our own."""
    return open_lorebank(
        settings,
        mode,
        partial(start_local_indexer, force=force, keywords_first=mode not in (Mode.INDEX, Mode.REINDEX)),
        started_in=started_in or working_directory(),
    )


@contextmanager
def command_call(
    settings: Settings, mode: Mode = Mode.STORE, *, force: bool = False
) -> Iterator[tuple[Lorebank, Call]]:
    """Lorebank, and a command's one call to it. That call may change the projects, so it keeps no layout."""
    with open_app(settings, mode, force=force) as app:
        yield app, replace(app.resolve(operator(settings)), layout=None)


@contextmanager
def start_local_indexer(
    settings: Settings,
    sources: SourceSet,
    index: Index,
    embedder: Embedder,
    language: str,
    *,
    only_compares: bool,
    force: bool = False,
    keywords_first: bool = True,
) -> Iterator[Indexer]:
    """An indexer on a thread of this process, with worker threads unless it `only_compares`."""
    queue = None if only_compares else ThreadQueue(FileWorker(index, embedder, language).work)
    leases = index if isinstance(index, EdgeIndex) else None
    indexer = Indexer(settings, sources, index, queue, leases, force=force, keywords_first=keywords_first)
    with ExitStack() as stack:
        if queue:
            queue.start(on_done=indexer.wake)
            stack.callback(queue.stop)
        indexer.start()
        stack.callback(indexer.stop)
        yield indexer
