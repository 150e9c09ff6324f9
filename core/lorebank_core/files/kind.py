"""Files as a kind of document."""

import threading
from collections.abc import Callable
from functools import cache

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.code_history.points import commit_scope
from lorebank_core.embedding.protocol import Vector
from lorebank_core.files.access import find_file
from lorebank_core.files.backlog import Backlog
from lorebank_core.files.corpus import FileCorpus
from lorebank_core.files.flagged_notes import NoteFlagger
from lorebank_core.files.indexed_files import IndexedFiles, Stage, scopes_of
from lorebank_core.files.record_links import RecordLinks
from lorebank_core.index.protocol import Index, Point
from lorebank_core.progress import IndexerHandle
from lorebank_core.search.kind import DocumentKind
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.records import DECISION, Record
from lorebank_core.values.search import Document
from lorebank_core.values.typed_notes import TypedNote
from lorebank_core.workspace.workspace import Workspace


class FileKind(DocumentKind):
    """The notes of the sources. The indexer and the workers index them."""

    name = "file"

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        indexer: IndexerHandle,
        index: Index,
        timelines: Timelines,
        flagger_for: Callable[[Call], Flagger],
    ) -> None:
        self._index = index
        self._sweeping = threading.Lock()
        self._store = store
        self._workspace = workspace
        self._indexer = indexer
        self._flagger_for = flagger_for
        self._timelines = timelines
        self._backlog = Backlog(indexer)

    def corpus(self, call: Call) -> FileCorpus:
        return FileCorpus(
            call, self._workspace, self._index, self._backlog, self._timelines, self.links(call)
        )

    def note_flagger(self, call: Call) -> NoteFlagger:
        return NoteFlagger(self._workspace, self._index, self._timelines, self.links(call), call.caller)

    def links(self, call: Call) -> RecordLinks:
        return RecordLinks(call, self._store, self._workspace, self._flagger_for(call))

    def has_note_for(self, call: Call) -> Callable[[Record], bool]:
        """Tells whether a search can show a note in a record's place. Until it is indexed, it cannot."""
        links = self.links(call)

        @cache
        def has_note(record: Record) -> bool:
            note = links.note_of(record)
            entry = note and IndexedFiles(self._index, note.source.id).entries([note.path]).get(note.path)
            return bool(entry and entry.stage is not Stage.FAILED)

        return has_note

    def decisions_near(self, call: Call, vector: Vector) -> list[TypedNote]:
        """The decisions in force among the call's notes that a new one could conflict with."""
        near = self.note_flagger(call).typed_near(self._workspace.sources_of(call), vector)
        return [each for each in near if each.kind == DECISION and not each.is_retired]

    def read(self, call: Call, address: str) -> Document:
        """Takes any address for a path, so this kind is asked last."""
        file = find_file(self._workspace, call, address)
        text = file.read()
        project = self._workspace.project_of(file.source)
        path = str(file.source.folder / file.relative)
        return Document(path, file.relative, project.name if project else None, text)

    def erased_among(self, points: list[Point]) -> set[str]:
        """Finds the points of forgotten sources, and of the commits that no other source shares with them."""
        forgotten = self._store.sources.forgotten()
        scopes = {scope for id_, commits in forgotten.items() for scope in (*scopes_of(id_), commits)}
        if points := [each for each in points if each.payload["scope"] in scopes]:
            scopes -= {commit_scope(each.source) for each in self._workspace.registry.sources()}
        return {each.id for each in points if each.payload["scope"] in scopes}

    def maintain(self) -> None:
        """Removes what deleted worktrees have left in the index and the store."""
        with self._sweeping:
            self._sweep()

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
