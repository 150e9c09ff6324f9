"""What an agent needs to know at the start of a day's work, within a budget."""

from dataclasses import dataclass, replace

from lorebank_core.context.banks import banks_in, sources_of
from lorebank_core.context.fitting import Section, fit
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.records.queries import RecordQuery
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.search.query import Query
from lorebank_core.search.record_search import RecordHit
from lorebank_core.services import Services
from lorebank_core.text import one_line, quoted
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import GLOBAL
from lorebank_core.values.records import (
    BLOCKER,
    BUG_KINDS,
    COMPLETED,
    CURRENT_TASK,
    DECISION,
    HANDOFF,
    PROGRESS_KINDS,
    RULE_KINDS,
    Record,
)
from lorebank_core.values.times import age_of
from lorebank_core.workspace import names
from lorebank_core.workspace.access import check_servable
from lorebank_core.workspace.workspace import ResolvedPath

_RELEVANT_HITS = 6
_CORRECTIONS = 8
_SHORT_LINE = 50
_LISTED = "memory_list"


@dataclass(frozen=True)
class Briefing:
    text: str
    notices: list[str]


def brief(services: Services, caller: Caller, project: str | None, hint: str, budget: int) -> Briefing:
    """Text and notices together stay within `budget` characters."""
    budget -= 1  # For the line break with which a client joins the two.
    notices: list[str] = []
    scope = services.records.scopes.for_reading(caller, project, notices, required=True) or GLOBAL
    name = services.records.scopes.name_of(scope)
    sections = _Gatherer(services, caller, scope, budget, notices).sections(hint)
    title = f"# Context of {one_line(name, 80)}" if name else "# Context"
    if not any(section.entries for section in sections):
        title += "\n\nNothing is recorded yet. Save decisions, bugs and progress with update_context."
    warnings = [one_line(" ".join(notices), budget // 8)] if notices else []
    reserve = 0
    while True:
        room = budget - len(title) - sum(len(each) + 1 for each in warnings) - reserve
        text, losses = fit(sections, room)
        said = [*warnings, *([_omissions(losses, budget // 5)] if losses else [])]
        excess = len(title) + len(text) + len("\n".join(said)) - budget
        if excess <= 0 or not text:
            return Briefing((title + text)[: budget - len("\n".join(said))], said)
        reserve += excess


def _omissions(losses: list[str], room: int) -> str:
    full = f"Not all fitted; raise max_tokens for more. {'; '.join(losses)}."
    return (
        full
        if len(full) <= room
        else one_line(f"Left out: parts of {len(losses)} sections; raise max_tokens.", 60)
    )


class _Gatherer:
    def __init__(
        self, services: Services, caller: Caller, scope: str, budget: int, notices: list[str]
    ) -> None:
        self._services = services
        self._queries = services.records.queries
        self._caller = caller
        self._scope = scope
        self._everything = RecordQuery(services.records.scopes.visible(caller, scope))
        self._budget = budget
        self._line_length = max(400, budget // 16)
        self._notices = notices
        self._placed: dict[int, Record] = {}

    def sections(self, hint: str) -> list[Section]:
        """A record shows once, in the first section to be made that it suits."""
        handoffs = self._handoffs()
        standing = self._of_kinds("Current task and blockers", (CURRENT_TASK, BLOCKER), 4)
        corrections = self._corrections()
        relevant = self._relevant(hint)
        known = {DECISION, *BUG_KINDS, *RULE_KINDS, *PROGRESS_KINDS}
        others = {kind for _, kind in self._queries.counts(self._everything.scopes)} - known
        return [
            handoffs,
            standing,
            corrections,
            self._of_kinds("Preferences and conventions", RULE_KINDS, 2.5),
            self._of_kinds("Newest decisions", (DECISION,), 3.2),
            self._of_kinds("Newest bugs", BUG_KINDS, 1.5),
            self._of_kinds("Newest notes", tuple(others), 1.5),
            self._of_kinds("Recently completed", (COMPLETED,), 1),
            relevant,
            self._bank_file("Project brief", "projectbrief.md"),
            self._bank_file("Active context", "activeContext.md"),
        ]

    def _handoffs(self) -> Section:
        selection = replace(self._everything, kinds=[HANDOFF])
        entries = [
            f"Handoff {each.id} from {one_line(each.author)}, {age_of(each.updated_at)}"
            + (f", on branch {one_line(branch, 100)}" if (branch := each.body.details.branch) else "")
            + f":\n{quoted(each.body.content)}"
            for each in self._queries.last_changed(selection, self._budget // _SHORT_LINE)
        ]
        return Section("Open handoffs", entries, self._queries.total(selection), 5, "handoff_list")

    def _of_kinds(self, title: str, kinds: tuple[str, ...], weight: float) -> Section:
        selection = replace(self._everything, kinds=kinds)
        elsewhere = sum(record.body.kind in kinds for record in self._placed.values())
        records = self._queries.last_changed(selection, self._budget // _SHORT_LINE)
        entries = [self._line(record) for record in records if record.id not in self._placed]
        return Section(
            title, entries, max(self._queries.total(selection) - elsewhere, len(entries)), weight, _LISTED
        )

    def _corrections(self) -> Section:
        records = self._queries.last_changed(replace(self._everything, corrections_only=True), _CORRECTIONS)
        entries = [self._line(record) for record in records if record.id not in self._placed]
        return Section("Newest corrections", entries, len(entries), 4.5, _LISTED)

    def _relevant(self, hint: str) -> Section:
        entries = []
        try:
            if hint.strip():
                results = self._services.engine.searcher.search_in(
                    self._caller, self._scope, hint, _RELEVANT_HITS
                )
                self._notices += results.notices
                for hit in (hit for hit in results.hits if not hit.ranked.weak):
                    if not isinstance(hit, RecordHit):
                        path = self._services.workspace.client_path(
                            self._caller, hit.source, hit.passage.path
                        )
                        text = excerpt(hit.passage.text, results.query, self._line_length)
                        entries.append(
                            f"{path}, lines {hit.passage.start_line}-{hit.passage.end_line}:\n{quoted(text)}"
                        )
                    elif hit.record.id not in self._placed:
                        entries.append(self._line(hit.record, results.query))
        except UnavailableError as error:
            self._notices.append(f"The task hint was not searched. {error}")
        return Section("Relevant to the task", entries, len(entries), 3, "search_memory_bank")

    def _bank_file(self, title: str, name: str) -> Section:
        entries = []
        for bank in banks_in(sources_of(self._services, self._caller, self._scope))[:1]:
            if found := names.names_in(bank.path).get(name.lower()):
                try:
                    file = check_servable(ResolvedPath(bank.source, bank.path / found))
                    path = self._services.workspace.client_path(self._caller, file.source, file.relative)
                    entries.append(f"{path}:\n{quoted(file.read()[: 2 * self._budget])}")
                except LorebankError as error:
                    self._notices.append(f"Not loaded: {error}")
        return Section(title, entries, len(entries), 2, "get_memory_file")

    def _line(self, record: Record, query: Query | None = None) -> str:
        self._placed[record.id] = record
        body = record.body
        about = [f"{body.kind} {record.id}", age_of(record.updated_at)]
        about += [one_line(record.author)] * (record.author != self._caller.author)
        about += [f"replaces {body.supersedes}"] * bool(body.supersedes)
        text = " | ".join([body.content, *(f"{label}: {value}" for label, value in body.details.labelled())])
        text = excerpt(text, query, self._line_length) if query else text
        return f"- [{', '.join(about)}] {one_line(text, self._line_length)}"
