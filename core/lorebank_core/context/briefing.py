"""What an agent needs to know at the start of a day's work."""

from collections.abc import Sequence
from dataclasses import replace

from lorebank_core.context.excerpts import Excerpts
from lorebank_core.context.guides import guides_in
from lorebank_core.context.loaded_rules import loaded_wordings
from lorebank_core.context.news import News
from lorebank_core.errors import UnavailableError
from lorebank_core.records.summary import note_line, record_line
from lorebank_core.search.searcher import Searcher
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.text import count_of, one_line, quoted
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.context import BriefingSection, NoteSection, Origin
from lorebank_core.values.flags import Flag, flag_lines
from lorebank_core.values.records import (
    BLOCKER,
    BUG_KINDS,
    COMPLETED,
    CURRENT_TASK,
    DECISION,
    HANDOFF,
    OPEN_WORK_KINDS,
    PROGRESS_KINDS,
    RULE_KINDS,
    Record,
    record_id_in,
)
from lorebank_core.values.search import Hit
from lorebank_core.values.times import age_of
from lorebank_core.workspace.workspace import Workspace

_RELEVANT_HITS = 6
_CORRECTIONS = 8
_SHORT_LINE = 50
_MAX_OPEN = 1000

_TEXT_LENGTH = 120


class BriefingBuilder:
    """Gathers one briefing's sections: as much of each as could fit in `characters`, were it alone.

    With `hook_client`, it is for that client's start hook, and so has only what its agent cannot know.
    """

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        searcher: Searcher,
        news: News,
        call: Call,
        scopes: list[str],
        characters: int,
        hook_client: str | None,
    ) -> None:
        self._records = store.records
        self._news = news
        self._flagger = news.notes.flagger
        self._is_unasked = hook_client is not None
        sources = workspace.sources_of(call)
        guides = guides_in(workspace, call.caller, sources, with_readme=not self._is_unasked)
        client = hook_client or (None if call.caller.uses_original else call.caller.known_client)
        known = loaded_wordings(call.caller, client, sources[0]) if sources else set()
        self._excerpts = Excerpts(workspace, news.notes, call, guides, known, max(700, characters // 10))
        self._typed = [] if call.caller.uses_original else news.notes.typed(sources)
        self._root = workspace.client_path(call.caller, sources[0]) if len(sources) == 1 else None
        self._searcher = searcher
        self._call = call
        hidden = [*self._flagger.ids_elsewhere(scopes), *news.notes.ids_among(scopes, self._typed)]
        self._everything = RecordQuery(scopes, except_ids=hidden)
        self._most_entries = characters // _SHORT_LINE
        self._line_length = max(400, characters // 16)
        self._listed: dict[str, str] = {}
        """The label of each document that a section has, by its address."""
        self._cited: set[str] = set()

    def sections(
        self, task_hint: str, last_conversation: BriefingSection
    ) -> tuple[list[BriefingSection], list[NoteSection]]:
        """Returns the briefing's sections and an outline of the notes. No entry is in two sections."""
        handoffs, standing, other_branches = self._open_work()
        corrections = self._corrections()
        news = self._news.sections(self._everything, self._lines, with_latest=not self._is_unasked)
        self._listed |= dict.fromkeys(self._news.listed, "commit")
        relevant, cited = self._relevant(task_hint)
        excerpts, outline = self._excerpts.sections(cited)
        known = {DECISION, *BUG_KINDS, *RULE_KINDS, *PROGRESS_KINDS}
        others = {kind for _, kind in self._records.counts(self._everything.scopes)}
        others = (others | {each.kind for each in self._typed}) - known
        return [
            handoffs,
            standing,
            last_conversation,
            other_branches,
            corrections,
            *news,
            self._of_kinds("Preferences and conventions", RULE_KINDS, 2.5),
            self._of_kinds("Newest decisions", (DECISION,), 3.2),
            self._of_kinds("Newest bugs", BUG_KINDS, 1.5),
            self._of_kinds("Newest notes", tuple(others), 1.5),
            self._of_kinds("Recently completed", (COMPLETED,), 1),
            relevant,
            *excerpts,
        ], [] if self._is_unasked else outline

    def _open_work(self) -> tuple[BriefingSection, BriefingSection, BriefingSection]:
        """The handoffs and tasks of the call's branch, the caller's own first; and other branches' work."""
        call = self._call
        work = self._records.last_changed(RecordQuery(self._everything.scopes, OPEN_WORK_KINDS), _MAX_OPEN)
        here = [each for each in work if not call.branch or each.body.details.branch in ("", call.branch)]
        here.sort(key=lambda each: each.author != call.caller.author)
        ids_here = {each.id for each in here}
        elsewhere = [each for each in work if each.id not in ids_here]
        handoffs = {
            each.address: _handoff_entry(each, self._flagger.of_record(each))
            for each in here
            if each.body.kind == HANDOFF
        }
        # The start hook has little room, and a handoff is the one thing that no search finds.
        weight = 12 if self._is_unasked else 5
        tasks = self._lines([each for each in here if each.body.kind != HANDOFF])
        self._listed |= {each.address: each.body.kind for each in elsewhere}
        others = branch_lines(elsewhere, call.caller)
        if len(work) == _MAX_OPEN:
            call.notices.append(f"Only the latest {_MAX_OPEN:,} handoffs, tasks and blockers were looked at.")
        return (
            BriefingSection(
                "Open handoffs",
                list(handoffs.values()),
                len(handoffs),
                weight,
                Origin.HANDOFFS,
                list(handoffs),
            ),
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
        notes = [each for each in self._typed if each.kind in kinds and not each.is_retired]
        notes = [each for each in notes if not (each.key and each.source in self._cited)]
        entries += [
            note_line(each, self._line_length // (1 if each.key else 2), self._root)
            for each in notes[: self._most_entries]
        ]
        return BriefingSection(title, entries, total + len(notes), weight, Origin.RECORDS)

    def _corrections(self) -> BriefingSection:
        query = replace(self._everything, corrections_only=True)
        entries = self._lines(self._records.last_changed(query, _CORRECTIONS))
        return BriefingSection("Newest corrections", entries, len(entries), 4.5, Origin.RECORDS)

    def _relevant(self, task_hint: str) -> tuple[BriefingSection, list[Hit]]:
        entries, cited = [], []
        if task_hint.strip():
            try:
                found = self._searcher.search(self._call, task_hint, _RELEVANT_HITS)
            except UnavailableError as error:
                self._call.notices.append(f"The task hint was not searched. {error}")
            else:
                for hit, corpus in found.hits:
                    if not (
                        hit.score.is_weak
                        or hit.is_elsewhere
                        or hit.address in self._listed
                        or self._excerpts.is_sure_to_show(hit)
                    ):
                        entries.append(corpus.cite(hit, found.query, self._line_length))
                        cited.append(hit)
                self._listed |= {hit.address: hit.label for hit in cited}
                self._cited = {hit.source for hit in cited}
        return BriefingSection("Relevant to the task", entries, len(entries), 3, Origin.SEARCH), cited

    def _lines(self, records: list[Record]) -> list[str]:
        """A line for each of the records that no section has yet."""
        new = [record for record in records if record.address not in self._listed]
        self._listed |= {record.address: record.body.kind for record in new}
        return [
            record_line(each, self._call.caller, self._line_length, self._flagger.of_record(each))
            for each in new
        ]


def _handoff_entry(handoff: Record, flags: Sequence[Flag]) -> str:
    about = f"Handoff {handoff.id} from {one_line(handoff.author)}, {age_of(handoff.updated_at)}"
    details = handoff.body.details
    if handoff.is_private:
        about += ", private"
    if details.branch:
        about += f", on branch {one_line(details.branch, 100)}"
    if details.commit:
        about += f" at {one_line(details.commit[:12])}"
    return "\n".join([f"{about}:", *flag_lines(flags), quoted(handoff.body.content)])


def branch_lines(work: list[Record], reader: Caller) -> list[str]:
    """A line for each branch and author of these tasks, blockers and handoffs, which come latest first."""
    by_branch: dict[tuple[str, str], list[Record]] = {}
    for record in work:
        by_branch.setdefault((record.body.details.branch, record.author), []).append(record)
    return [_line(branch, records, reader) for (branch, _), records in by_branch.items()]


def _line(branch: str, records: list[Record], reader: Caller) -> str:
    tasks, handoffs, blockers = (
        [each for each in records if each.body.kind == kind] for kind in (CURRENT_TASK, HANDOFF, BLOCKER)
    )
    parts = [f"task {task.id}: {one_line(task.body.content, _TEXT_LENGTH)}" for task in tasks[:1]]
    parts += [f"handoff {each.id}: {one_line(each.body.content, _TEXT_LENGTH)}" for each in handoffs[:1]]
    if len(handoffs) > 1:
        parts.append(count_of(len(handoffs) - 1, "earlier handoff"))
    if blockers:
        parts.append(count_of(len(blockers), "blocker"))
    latest = records[0]
    author = "you" if latest.author == reader.author else one_line(latest.author, 60)
    return f"- {one_line(branch, 100)} ({author}, {age_of(latest.updated_at)}): {'; '.join(parts)}"
