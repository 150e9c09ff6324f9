"""The parts of the record store, put together."""

from collections.abc import Sequence
from datetime import timedelta

from lorebank_core.records import checks
from lorebank_core.records.log import RecordLog
from lorebank_core.records.queries import AnyTag, Queries, RecordQuery
from lorebank_core.records.rollback import Rollback
from lorebank_core.records.snapshots import Snapshots
from lorebank_core.records.writer import Writer
from lorebank_core.settings import Settings
from lorebank_core.store.database import Database
from lorebank_core.text import fold_name
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import GLOBAL
from lorebank_core.values.records import kinds_like
from lorebank_core.values.scopes import project_scope
from lorebank_core.values.times import time_bound
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace


class RecordStore:
    def __init__(self, settings: Settings, database: Database, workspace: Workspace) -> None:
        self._workspace = workspace
        self.log = RecordLog(database)
        self.scopes = Scopes(database, workspace)
        self.queries = Queries(self.log)
        self.snapshots = Snapshots(self.log, timedelta(minutes=settings.idle_minutes))
        self.writer = Writer(
            self.log, self.queries, self.scopes, self.snapshots, allow_secrets=settings.allow_secrets
        )
        self.rollback = Rollback(self.log, self.queries, self.snapshots)

    def selection(
        self,
        caller: Caller,
        scope: str | None = None,
        kind: str | None = None,
        tags: Sequence[str] = (),
        since: str | None = None,
        until: str | None = None,
    ) -> RecordQuery:
        """From filters as a caller words them."""
        kind = checks.kind_of(kind)
        return RecordQuery(
            self.scopes.visible(caller, scope),
            kinds_like(kind) if kind and kind != "all" else None,
            self._any_tag(caller, checks.normalize_tags(tags)),
            time_bound(since),
            time_bound(until, is_end=True),
        )

    def _any_tag(self, caller: Caller, tags: tuple[str, ...]) -> AnyTag | None:
        names = [name for tag in tags if (name := checks.tag_value(tag, "project"))]
        scopes = [project_scope(p.id) for name in names if (p := self._workspace.find(caller, name))]
        scopes += [GLOBAL] * (GLOBAL in map(fold_name, names))
        kinds = [like for tag in tags if (kind := checks.kind_of(None, [tag])) for like in kinds_like(kind)]
        return AnyTag(tuple(map(fold_name, tags)), tuple(scopes), tuple(kinds)) if tags else None
