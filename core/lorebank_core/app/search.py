"""Use cases: searching, and opening what was found."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from lorebank_core.code_history.current import Timelines
from lorebank_core.errors import NotFoundError
from lorebank_core.files.bank import find_bank, load_bank
from lorebank_core.files.kind import FileKind
from lorebank_core.markup.headings import headings_named, headings_of
from lorebank_core.records import checks
from lorebank_core.records.filters import RecordQueryBuilder
from lorebank_core.records.kind import RecordKind
from lorebank_core.records.points import filter_for
from lorebank_core.records.summary import note_line
from lorebank_core.search.newest import TimeQuestion, time_question
from lorebank_core.search.retrieval import Options
from lorebank_core.search.searcher import Searcher
from lorebank_core.text import one_line
from lorebank_core.values.banks import Bank
from lorebank_core.values.call import Call
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.records import DECISION, kinds_like
from lorebank_core.values.search import Document, Heading, Hit, RecordResults, SearchFilter, SearchResults
from lorebank_core.values.typed_notes import TypedNote
from lorebank_core.workspace.workspace import Workspace

_MOST_LISTED = 30
_NAMED_HEADINGS = 5
_COMPARED_HEADINGS = 2000


class Search:
    """Searches every kind of document at once, and reads any of them."""

    def __init__(
        self,
        workspace: Workspace,
        queries: RecordQueryBuilder,
        searcher: Searcher,
        records: RecordKind,
        files: FileKind,
        timelines: Timelines,
    ) -> None:
        self._workspace = workspace
        self._queries = queries
        self._searcher = searcher
        self._records = records
        self._files = files
        self._timelines = timelines

    def everything(
        self, call: Call, text: str, limit: int, chosen: SearchFilter | None = None
    ) -> SearchResults:
        """Searches all that the call covers."""
        call = call.for_search()
        call.require_named_project()
        if not call.also_covers:
            call.note_unknown_project()
        found = self._searcher.search(call, text, limit, chosen)
        hits = [hit for hit, _ in found.hits]
        if (
            (question := time_question(text))
            and question.status is not None
            and not (chosen and (chosen.kinds or chosen.since or chosen.until))
        ):
            call.notices.extend(self._other_decisions(call, question, hits))
        return SearchResults(found.query, hits)

    def typed_notes(self, call: Call, kind: str) -> list[TypedNote]:
        """The notes of a record's type, such as ADRs for decisions, the newest first."""
        sources = [] if call.caller.uses_original else self._workspace.sources_of(call.for_search())
        self._timelines.wait(call, sources)
        kinds = kinds_like(checks.kind_of(kind) or "")
        return [each for each in self._files.note_flagger(call).typed(sources) if each.kind in kinds]

    def ids_in_notes(self, call: Call, notes: Sequence[TypedNote]) -> list[int]:
        """The ids of the records that these notes stand for."""
        call = call.for_search()
        scopes = self._queries.build(call, RecordFilter()).scopes
        return self._files.note_flagger(call).ids_among(scopes, notes)

    def _other_decisions(self, call: Call, question: TimeQuestion, hits: list[Hit]) -> list[str]:
        """For a question that asks for all decisions, a notice that lists the ADRs beyond the hits."""
        shown = {hit.source for hit in hits}
        notes = [
            each
            for each in self.typed_notes(call, DECISION)
            if each.source not in shown and question.wants(each.status, each.flags)
        ]
        sources = self._workspace.sources_of(call)
        root = self._workspace.client_path(call.caller, sources[0]) if len(sources) == 1 else None
        lines = [note_line(structs.replace(each, text=""), 100, root) for each in notes[:_MOST_LISTED]]
        more = [f"And {len(notes) - len(lines)} more."] if len(notes) > len(lines) else []
        return ["\n".join(["Further decisions in the notes:", *lines, *more])] if notes else []

    def records(self, call: Call, text: str, chosen: RecordFilter, limit: int) -> RecordResults:
        """Searches only records, with filters, as the toolsets of products that have no files do."""
        call = self._queries.reach(call, chosen)
        where = filter_for(self._queries.build(call, chosen))
        corpus = self._records.corpus(replace(call, reads_notes=False))
        found = self._searcher.search_in(call, [corpus], text, limit, Options(where))
        return RecordResults(found.query, [(corpus.record_of(hit), hit) for hit, _ in found.hits])

    def read(self, call: Call, address: str) -> Document:
        """Opens a hit's source, or a path within a project."""
        for kind in self._searcher.kinds:
            if document := kind.read(call, address):
                return document
        raise NotFoundError(f"There is nothing at {address}.")

    def outline(self, document: Document) -> list[Heading]:
        return headings_of(document.text, document.name)

    def section(self, call: Call, document: Document, name: str) -> Heading:
        """The heading with this title, or with a title that starts so. Of several, it takes the first."""
        headings = headings_of(document.text, document.name)
        found = headings_named(headings, name)
        if not found:
            titles = list(dict.fromkeys(one_line(each.title, 80) for each in headings[:_COMPARED_HEADINGS]))
            near = (
                difflib.get_close_matches(name[:80], titles, _NAMED_HEADINGS, 0.5) or titles[:_NAMED_HEADINGS]
            )
            advice = (
                f"It has {', '.join(map(repr, near))}; outline=true lists all." if near else "It has none."
            )
            raise NotFoundError(f"{document.name} has no heading {one_line(name, 80)!r}. {advice}")
        if others := found[1:]:
            listed = "; ".join(
                f"{one_line(' > '.join(each.path[-2:]), 80)} (lines {each.start_line}-{each.end_line})"
                for each in others[:_NAMED_HEADINGS]
            )
            more = f"; and {len(others) - _NAMED_HEADINGS:,} more" if len(others) > _NAMED_HEADINGS else ""
            call.notices.append(
                f"This is the first of {len(found):,} that match. The others: {listed}{more}."
            )
        return found[0]

    def load_bank(self, call: Call, project_path: str, bank_name: str | None) -> Bank:
        """The core files of the memory bank in a project's folder."""
        found = find_bank(self._workspace, call.caller, project_path, bank_name)
        folder = self._workspace.client_path(
            call.caller, found.source, found.source.relative(found.path) or ""
        )
        return replace(load_bank(call.caller, found), folder=folder)
