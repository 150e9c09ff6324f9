"""Use cases: searching, and opening what was found."""

from lorebank_core.app.engine_manager import EngineManager
from lorebank_core.documents.records.points import filter_for
from lorebank_core.errors import NotFoundError
from lorebank_core.records.filters import RecordQueryBuilder
from lorebank_core.values.banks import Bank
from lorebank_core.values.call import Call
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.search import Document, RecordResults, SearchResults
from lorebank_core.workspace.bank import find_bank, load_bank
from lorebank_core.workspace.workspace import Workspace


class Search:
    """Searches every kind of document at once, and reads any of them."""

    def __init__(self, workspace: Workspace, queries: RecordQueryBuilder, engines: EngineManager) -> None:
        self._workspace = workspace
        self._queries = queries
        self._engines = engines

    def everything(self, call: Call, text: str, limit: int) -> SearchResults:
        """Searches the call's project, or all projects if it has none."""
        call = call.unnarrowed()
        call.require_known_project()
        found = self._engines.current.searcher.search(call, text, limit)
        return SearchResults(found.query, [hit for hit, _ in found.hits])

    def records(self, call: Call, text: str, chosen: RecordFilter, limit: int) -> RecordResults:
        """Searches only records, with filters, as the toolsets of products that have no files do."""
        call = call.unnarrowed()
        engine, where = self._engines.current, filter_for(self._queries.build(call, chosen))
        corpus = engine.records.corpus(call)
        found = engine.searcher.search_in(call, [corpus], text, limit, where)
        return RecordResults(found.query, [(corpus.record_of(hit), hit) for hit, _ in found.hits])

    def read(self, call: Call, address: str) -> Document:
        """Opens a hit's source, or a path within a project."""
        for kind in self._engines.current.kinds:
            if document := kind.read(call, address):
                return document
        raise NotFoundError(f"There is nothing at {address}.")

    def load_bank(self, call: Call, project_path: str, bank_name: str | None) -> Bank:
        """The core files of the memory bank in a project's folder."""
        return load_bank(find_bank(self._workspace, call.caller, project_path, bank_name))
