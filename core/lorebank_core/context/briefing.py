"""What an agent needs to know at the start of a day's work."""

from dataclasses import replace

from lorebank_core.context.branches import branch_lines
from lorebank_core.documents.records.summary import record_line
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.search.searcher import Searcher
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.text import one_line, quoted
from lorebank_core.values.call import Call
from lorebank_core.values.context import BriefingSection, Origin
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
    record_id_in,
)
from lorebank_core.values.times import age_of
from lorebank_core.workspace import names
from lorebank_core.workspace.access import check_servable
from lorebank_core.workspace.bank import banks_in
from lorebank_core.workspace.workspace import ResolvedPath, Workspace

_RELEVANT_HITS = 6
_CORRECTIONS = 8
_SHORT_LINE = 50
_MAX_OPEN = 1000


class BriefingBuilder:
    """Gathers one briefing's sections: as much of each as could fit in `characters`, were it alone."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        searcher: Searcher,
        call: Call,
        scopes: list[str],
        characters: int,
    ) -> None:
        self._records = store.records
        self._workspace = workspace
        self._searcher = searcher
        self._call = call
        self._everything = RecordQuery(scopes)
        self._characters = characters
        self._most_entries = characters // _SHORT_LINE
        self._line_length = max(400, characters // 16)
        self._listed: dict[str, str] = {}
        """The label of each document that a section has, by its address."""

    def sections(self, task_hint: str) -> list[BriefingSection]:
        """The sections, as they are shown. A record is only in the first to be made that it suits."""
        handoffs, standing, other_branches = self._open_work()
        corrections = self._corrections()
        relevant = self._relevant(task_hint)
        known = {DECISION, *BUG_KINDS, *RULE_KINDS, *PROGRESS_KINDS}
        others = {kind for _, kind in self._records.counts(self._everything.scopes)} - known
        return [
            handoffs,
            standing,
            other_branches,
            corrections,
            self._of_kinds("Preferences and conventions", RULE_KINDS, 2.5),
            self._of_kinds("Newest decisions", (DECISION,), 3.2),
            self._of_kinds("Newest bugs", BUG_KINDS, 1.5),
            self._of_kinds("Newest notes", tuple(others), 1.5),
            self._of_kinds("Recently completed", (COMPLETED,), 1),
            relevant,
            *self._bank_files(),
        ]

    def _open_work(self) -> tuple[BriefingSection, BriefingSection, BriefingSection]:
        """The handoffs and tasks of the call's branch, the caller's own first; and other branches' work."""
        call = self._call
        work = self._records.last_changed(
            replace(self._everything, kinds=[HANDOFF, CURRENT_TASK, BLOCKER]), _MAX_OPEN
        )
        here = [each for each in work if not call.branch or each.body.details.branch in ("", call.branch)]
        here.sort(key=lambda each: each.author != call.caller.author)
        ids_here = {each.id for each in here}
        elsewhere = [each for each in work if each.id not in ids_here]
        handoffs = [_handoff_entry(each) for each in here if each.body.kind == HANDOFF]
        tasks = self._lines([each for each in here if each.body.kind != HANDOFF])
        self._listed |= {each.address: each.body.kind for each in elsewhere}
        others = branch_lines(elsewhere, call.caller)
        if len(work) == _MAX_OPEN:
            call.notices.append(f"Only the latest {_MAX_OPEN:,} handoffs, tasks and blockers were looked at.")
        return (
            BriefingSection("Open handoffs", handoffs, len(handoffs), 5, Origin.HANDOFFS),
            BriefingSection("Current task and blockers", tasks, len(tasks), 4, Origin.RECORDS),
            BriefingSection("Other branches", others, len(others), 1.8, Origin.OTHER_BRANCHES),
        )

    def _of_kinds(self, title: str, kinds: tuple[str, ...], weight: float) -> BriefingSection:
        query = replace(self._everything, kinds=kinds)
        elsewhere = [
            address for address, label in self._listed.items() if label in kinds and record_id_in(address)
        ]
        entries = self._lines(self._records.last_changed(query, self._most_entries))
        total = max(self._records.count(query) - len(elsewhere), len(entries))
        return BriefingSection(title, entries, total, weight, Origin.RECORDS)

    def _corrections(self) -> BriefingSection:
        query = replace(self._everything, corrections_only=True)
        entries = self._lines(self._records.last_changed(query, _CORRECTIONS))
        return BriefingSection("Newest corrections", entries, len(entries), 4.5, Origin.RECORDS)

    def _relevant(self, task_hint: str) -> BriefingSection:
        entries = []
        if task_hint.strip():
            try:
                found = self._searcher.search(self._call, task_hint, _RELEVANT_HITS)
            except UnavailableError as error:
                self._call.notices.append(f"The task hint was not searched. {error}")
            else:
                new = [
                    (hit, corpus)
                    for hit, corpus in found.hits
                    if not hit.score.is_weak and hit.address not in self._listed
                ]
                entries = [corpus.cite(hit, found.query, self._line_length) for hit, corpus in new]
                self._listed |= {hit.address: hit.label for hit, _ in new}
        return BriefingSection("Relevant to the task", entries, len(entries), 3, Origin.SEARCH)

    def _bank_files(self) -> list[BriefingSection]:
        """The bank's brief and active context; in a bank that has neither, its first two files."""
        banks = banks_in(self._workspace.sources_of(self._call))
        if not banks:
            return []
        bank = self._workspace.through_link(self._call.caller, banks[0])
        present = names.names_in(bank.path)
        chosen = {
            "Project brief": names.core_file_in(present, "projectbrief.md")
            or names.core_file_in(present, "productContext.md"),
            "Active context": names.core_file_in(present, "activeContext.md"),
        }
        if not any(chosen.values()):
            first = [name for name in present.values() if names.is_markdown(name)][:2]
            chosen = {f"From the bank: {one_line(name, 80)}": name for name in first}
        return [self._bank_file(title, bank, name) for title, name in chosen.items() if name]

    def _bank_file(self, title: str, bank: ResolvedPath, name: str) -> BriefingSection:
        entries = []
        try:
            file = check_servable(ResolvedPath(bank.source, bank.path / name))
            path = self._workspace.client_path(self._call.caller, file.source, file.relative)
            entries.append(f"{path}:\n{quoted(file.read()[: 2 * self._characters])}")
        except LorebankError as error:
            self._call.notices.append(f"Not loaded: {error}")
        return BriefingSection(title, entries, len(entries), 2, Origin.FILE)

    def _lines(self, records: list[Record]) -> list[str]:
        """A line for each of the records that no section has yet."""
        new = [record for record in records if record.address not in self._listed]
        self._listed |= {record.address: record.body.kind for record in new}
        return [record_line(record, self._call.caller, self._line_length) for record in new]


def _handoff_entry(handoff: Record) -> str:
    about = f"Handoff {handoff.id} from {one_line(handoff.author)}, {age_of(handoff.updated_at)}"
    details = handoff.body.details
    if details.branch:
        about += f", on branch {one_line(details.branch, 100)}"
    if details.commit:
        about += f" at {one_line(details.commit[:12])}"
    return f"{about}:\n{quoted(handoff.body.content)}"
