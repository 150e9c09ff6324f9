"""Use cases: a project as a whole."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from lorebank_core.app.engine_manager import EngineManager
from lorebank_core.context.briefing import BriefingBuilder
from lorebank_core.context.pages import PAGES, render_page
from lorebank_core.context.pointers import pointers
from lorebank_core.context.validation import Validator
from lorebank_core.errors import NotFoundError
from lorebank_core.records.lookup import latest_snapshots
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.context import (
    Briefing,
    ContextPage,
    Overview,
    ProjectActivity,
    ProjectStatus,
    Validation,
)
from lorebank_core.values.projects import GLOBAL
from lorebank_core.values.records import BLOCKER, COMPLETED, CURRENT_TASK, HANDOFF
from lorebank_core.values.scopes import project_scope
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace

_RECENT = 5
_MAX_STANDING = 50
_OVERVIEW_DAYS = 30


class ProjectContext:
    """Reports on the call's project: its briefing, status, checks and readable pages."""

    def __init__(self, store: Store, workspace: Workspace, scopes: Scopes, engines: EngineManager) -> None:
        self._store = store
        self._workspace = workspace
        self._scopes = scopes
        self._engines = engines

    def briefing(self, call: Call, task_hint: str, characters: int) -> Briefing:
        """What to know before starting work. `characters` is the room that the reply has for it."""
        call.note_unknown_project()
        call, scope = self._scopes.narrowed(call)
        visible, searcher = self._scopes.visible(call.caller, scope), self._engines.current.searcher
        builder = BriefingBuilder(self._store, self._workspace, searcher, call, visible, characters)
        call.notices.extend(pointers(self._store, self._workspace, call))
        return Briefing(self._scopes.name_of(scope), builder.sections(task_hint), call.branch)

    def status(self, call: Call) -> ProjectStatus:
        call.note_unknown_project()
        _, scope = self._scopes.narrowed(call)
        records, snapshots = self._store.records, self._store.snapshots
        return ProjectStatus(
            project=self._scopes.name_of(scope),
            counts=Counter({kind: count for (_, kind), count in records.counts([scope]).items()}),
            open_handoffs=records.count(RecordQuery([scope], [HANDOFF])),
            snapshots=snapshots.count_taken(scope),
            current_tasks=records.last_changed(RecordQuery([scope], [CURRENT_TASK]), _MAX_STANDING),
            blockers=records.last_changed(RecordQuery([scope], [BLOCKER]), _MAX_STANDING),
            recently_completed=records.last_changed(RecordQuery([scope], [COMPLETED]), _RECENT),
            recent_sessions=snapshots.latest([scope], _RECENT),
        )

    def validate(self, call: Call) -> Validation:
        """Looks for conflicts, duplicates, old blockers and broken references."""
        call.note_unknown_project()
        call, scope = self._scopes.narrowed(call)
        engine = self._engines.current
        validator = Validator(self._store, self._workspace, engine.index, engine.conflicts, engine.replay)
        findings = validator.findings(call, scope, self._scopes.visible(call.caller, scope))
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
            counts[scope] += count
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
