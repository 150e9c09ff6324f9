"""Files as a kind of document."""

import threading
import time
from collections.abc import Callable

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.files.access import find_file
from lorebank_core.files.assessment import Assessor
from lorebank_core.files.backlog import Backlog
from lorebank_core.files.corpus import FileCorpus, Shared
from lorebank_core.files.flagged_notes import NoteFlagger
from lorebank_core.files.inclusions import InclusionCache
from lorebank_core.files.indexed_files import IndexedFiles
from lorebank_core.files.lines import LineCache
from lorebank_core.index.protocol import Index
from lorebank_core.progress import IndexerHandle
from lorebank_core.search.kind import DocumentKind
from lorebank_core.system.reading import DigestCache
from lorebank_core.values.call import Call
from lorebank_core.values.search import Document
from lorebank_core.workspace.workspace import Workspace

_SWEEP_SECONDS = 4.0
_INCLUSION_BYTES = 4 << 20


class FileKind(DocumentKind):
    """The notes of the sources. The indexer and the workers index them."""

    name = "file"

    def __init__(
        self,
        workspace: Workspace,
        indexer: IndexerHandle,
        index: Index,
        timelines: Timelines,
        flagger_for: Callable[[Call], Flagger],
    ) -> None:
        self._index = index
        self._sweeping = threading.Lock()
        self._next_sweep = 0.0
        self._workspace = workspace
        self._indexer = indexer
        self._flagger_for = flagger_for
        caches = DigestCache(), InclusionCache(_INCLUSION_BYTES), LineCache()
        self._shared = Shared(
            workspace, indexer, index, timelines, Assessor(timelines), Backlog(indexer), *caches
        )

    def corpus(self, call: Call) -> FileCorpus:
        return FileCorpus(call, self._shared, self._flagger_for(call))

    def note_flagger(self, call: Call) -> NoteFlagger:
        shared = self._shared
        return NoteFlagger(
            shared.workspace,
            shared.index,
            shared.timelines,
            shared.assessor,
            self._flagger_for(call),
            call.caller,
        )

    def read(self, call: Call, address: str) -> Document:
        """Takes any address for a path, so this kind is asked last."""
        file = find_file(self._workspace, call, address)
        text = file.read()
        project = self._workspace.project_of(file.source)
        path = str(file.source.folder / file.relative)
        return Document(path, file.relative, project.name if project else None, text)

    def index_batch(self) -> bool:
        """Removes what deleted worktrees have left in the index and the store. The indexer does the rest."""
        # `lorebank index` must wait for a sweep that the background thread has begun.
        with self._sweeping:
            if time.monotonic() >= self._next_sweep:
                self._next_sweep = time.monotonic() + _SWEEP_SECONDS
                self._sweep()
        return False

    def _sweep(self) -> None:
        known = {each.source.id: each.source for each in self._workspace.registry.sources()}
        # An indexer that does not watch would never learn that one of its sources was forgotten.
        if any(each.id not in known and each.is_here() for each in self._workspace.source_set.current):
            self._indexer.rescan()
        for source in known.values():
            if source.is_removed_worktree:
                IndexedFiles(self._index, source.id).remove_all()
                self._workspace.registry.forget(source)
                self._indexer.rescan()
