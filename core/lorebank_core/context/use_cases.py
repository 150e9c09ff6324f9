"""Use cases: a project as a whole."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.code_history.kind import CommitKind
from lorebank_core.context.briefing import BriefingBuilder
from lorebank_core.context.news import News
from lorebank_core.context.pages import PAGES, render_page
from lorebank_core.context.pointers import memory_elsewhere, pointers
from lorebank_core.context.validation import Validator
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.conversations.latest import last_conversation
from lorebank_core.errors import InvalidInputError, NotFoundError
from lorebank_core.files.kind import FileKind
from lorebank_core.records.lookup import latest_snapshots
from lorebank_core.search.searcher import Searcher
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Role
from lorebank_core.values.context import (
    Briefing,
    ContextPage,
    Overview,
    ProjectActivity,
    ProjectStatus,
    Validation,
)
from lorebank_core.values.flags import Dismissal, Flag
from lorebank_core.values.projects import GLOBAL
from lorebank_core.values.records import BLOCKER, COMPLETED, CURRENT_TASK, HANDOFF, Record
from lorebank_core.values.scopes import project_scope, shared_scope, with_private
from lorebank_core.values.times import timestamp
from lorebank_core.workspace.mirrors import mirror_notices
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace

_KEY = re.compile("[0-9a-f]{16}")
_RECENT = 5
_MAX_STANDING = 50
_OVERVIEW_DAYS = 30


class ProjectContext:
    """Reports on the call's project: its briefing, status, checks and readable pages."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        scopes: Scopes,
        searcher: Searcher,
        files: FileKind,
        commits: CommitKind,
        timelines: Timelines,
        validator: Validator,
        reading: LocalReading,
    ) -> None:
        self._reading = reading
        self._store = store
        self._workspace = workspace
        self._scopes = scopes
        self._searcher = searcher
        self._files = files
        self._commits = commits
        self._timelines = timelines
        self._validator = validator

    def briefing(
        self,
        call: Call,
        task_hint: str,
        characters: int,
        *,
        is_visit: bool = True,
        hook_client: str | None = None,
    ) -> Briefing:
        """What to know before starting work. `characters` is the room that the reply has for it.

        After a visit, what was news is no longer. `hook_client` names the client whose start hook asks.
        """
        if not call.also_covers:
            call.note_unknown_project()
        call, scope = self._scopes.narrowed(call)
        visible = self._scopes.covered(call)
        source = next(
            filter(None, (self._workspace.main_source(call, each.id) for each in call.projects)), None
        )
        sources = [source] if source else []
        self._timelines.wait_or_tell(call, sources)
        self._timelines.wait_for_disk(call, sources)
        news = News(
            self._store,
            call,
            source,
            self._timelines,
            self._commits,
            self._files.note_flagger(call),
            is_visit,
        )
        builder = BriefingBuilder(
            self._store, self._workspace, self._searcher, news, call, visible, characters, hook_client
        )
        call.notices.extend(pointers(self._store, self._workspace, call))
        call.notices.extend(mirror_notices(sources))
        self._reading.await_fresh(call.patience)
        sections, outline = builder.sections(
            task_hint, last_conversation(self._store, call, news.notes.flagger)
        )
        if hook_client is not None and not any(section.entries for section in sections):
            call.notices[:] = memory_elsewhere(self._store, self._workspace, call)
        return Briefing(self._scopes.name_of(scope), sections, call.branch, outline)

    def flags(self, call: Call, records: Sequence[Record]) -> dict[int, tuple[Flag, ...]]:
        """Why each record may be outdated, by its id."""
        flagger = Flagger(call, self._store, self._workspace, self._timelines)
        return {record.id: flagger.of_record(record) for record in records}

    def dismiss(self, call: Call, key: str, description: str) -> None:
        """Stops showing a flag in the call's project."""
        project_id = _project_to_change(call)
        if not _KEY.fullmatch(key):
            raise InvalidInputError("That is no flag's key. Load the page again.")
        dismissal = Dismissal(key, one_line(description, 500), call.caller.author, timestamp())
        self._store.dismissals.add(project_id, dismissal)

    def undo_dismissal(self, call: Call, key: str) -> None:
        self._store.dismissals.remove(_project_to_change(call), key)

    def dismissals(self, call: Call) -> list[Dismissal]:
        return self._store.dismissals.of(call.project.id) if call.project else []

    def status(self, call: Call) -> ProjectStatus:
        call.note_unknown_project()
        _, scope = self._scopes.narrowed(call)
        records, snapshots, scopes = (
            self._store.records,
            self._store.snapshots,
            with_private(call.caller, scope),
        )
        counts: Counter[str] = Counter()
        for (_, kind), count in records.counts(scopes).items():
            counts[kind] += count
        return ProjectStatus(
            project=self._scopes.name_of(scope),
            counts=counts,
            open_handoffs=records.count(RecordQuery(scopes, [HANDOFF])),
            snapshots=snapshots.count_taken(scope),
            current_tasks=records.last_changed(RecordQuery(scopes, [CURRENT_TASK]), _MAX_STANDING),
            blockers=records.last_changed(RecordQuery(scopes, [BLOCKER]), _MAX_STANDING),
            recently_completed=records.last_changed(RecordQuery(scopes, [COMPLETED]), _RECENT),
            recent_sessions=snapshots.latest(scopes, _RECENT),
        )

    def validate(self, call: Call) -> Validation:
        """Looks for conflicts, duplicates, old blockers, broken references and what is outdated."""
        call.note_unknown_project()
        call, scope = self._scopes.narrowed(call)
        sources = self._workspace.sources_of(call)
        self._timelines.wait_or_tell(call, sources)
        self._timelines.wait_for_disk(call, sources, fresh_for=0)
        notes = self._files.note_flagger(call)
        findings = self._validator.findings(call, scope, self._scopes.covered(call), notes)
        return Validation(self._scopes.name_of(scope), findings)

    def pages(self, call: Call) -> list[ContextPage]:
        """The readable pages of every project, and of the global records if there are any."""
        projects = [project.name for project in self._workspace.projects(call.caller)]
        if GLOBAL in self._scopes.visible(call.caller):
            projects.append(GLOBAL)
        return [
            ContextPage(project, name, title) for project in projects for name, (title, _) in PAGES.items()
        ]

    def page(self, call: Call, name: str) -> str:
        """One of the project's pages, as markdown."""
        call.require_known_project()
        if call.scope is None or name not in PAGES:
            raise NotFoundError(f"There is no such page. A project has {', '.join(PAGES)}.")
        return render_page(self._store, call.scope, self._scopes.name_of(call.scope) or "", name)

    def overview(self, call: Call) -> Overview:
        """All of the caller's projects at a glance."""
        store, scopes = self._store, self._scopes.visible(call.caller)
        counts: Counter[str] = Counter()
        for (scope, _), count in store.records.counts(scopes).items():
            counts[shared_scope(scope)] += count
        projects = []
        for project in self._workspace.projects(call.caller):
            scope = project_scope(project.id)
            latest = next(iter(store.snapshots.latest([scope], 1)), None)
            projects.append(ProjectActivity(project.name, counts[scope], latest))
        today = datetime.now(UTC).date()
        days = [(today - timedelta(days=ago)).isoformat() for ago in reversed(range(_OVERVIEW_DAYS))]
        changes = store.log.changes_per_day(scopes, days[0])
        return Overview(
            projects=projects,
            open_handoffs=store.records.count(RecordQuery(scopes, [HANDOFF])),
            changes_per_day=[(day, changes.get(day, 0)) for day in days],
            recent_sessions=latest_snapshots(store, call.caller, _RECENT),
        )


def _project_to_change(call: Call) -> str:
    call.caller.require(Role.WRITE)
    call.require_known_project()
    if call.project is None:
        raise InvalidInputError("Give the project that the flag is in.")
    return call.project.id
