"""From a filter as a caller words it to a query of the store."""

from dataclasses import replace

from lorebank_core.records import checks
from lorebank_core.store.record_query import AnyTag, RecordQuery
from lorebank_core.text import fold_name
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.projects import GLOBAL
from lorebank_core.values.records import kinds_like
from lorebank_core.values.scopes import project_scope, with_private
from lorebank_core.values.times import time_bound
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes


class RecordQueryBuilder:
    """Builds queries that keep to what a call may see."""

    def __init__(self, resolver: CallResolver, scopes: Scopes) -> None:
        self._resolver = resolver
        self._scopes = scopes

    def reach(self, call: Call, given: RecordFilter) -> Call:
        """The call for a search or a list. It also covers a project that a tag of the filter names."""
        call = call.for_search()
        if call.covers_all or call.names_project:
            return call
        checks.check_tags(given.tags)
        names = filter(None, (checks.tag_value(tag, "project") for tag in given.tags))
        named = filter(None, (self._resolver.resolve(call.caller, name).project for name in names))
        return replace(call, also_covers=(*call.also_covers, *named))

    def build(self, call: Call, given: RecordFilter) -> RecordQuery:
        call.note_unknown_project()
        kind = checks.kind_of(given.kind)
        checks.check_tags(given.tags)
        return RecordQuery(
            scopes=self._scopes.covered(call),
            kinds=kinds_like(kind) if kind and kind != "all" else None,
            tags=self._any_tag(call.caller, checks.normalize_tags(given.tags)),
            since=time_bound(given.since),
            until=time_bound(given.until, is_end=True),
            ids=given.ids,
            state=given.state,
        )

    def _any_tag(self, caller: Caller, tags: tuple[str, ...]) -> AnyTag | None:
        if not tags:
            return None
        scopes: list[str] = []
        kinds: list[str] = []
        for tag in tags:
            if name := checks.tag_value(tag, "project"):
                if fold_name(name) == GLOBAL:
                    scopes += with_private(caller, GLOBAL)
                elif project := self._resolver.resolve(caller, name).project:
                    scopes += with_private(caller, project_scope(project.id))
            elif kind := checks.kind_of(None, [tag]):
                kinds += kinds_like(kind)
        return AnyTag(tuple(map(fold_name, tags)), tuple(scopes), tuple(kinds))
