"""Use cases: what hooks have told an author's agents. Nobody else is shown that."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from lorebank_core.errors import UnavailableError
from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.lookup import find_record
from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.caller import ANONYMOUS
from lorebank_core.values.hooks import Delivered, Deliveries
from lorebank_core.values.records import record_id_in

_LOCK_SECONDS = 0.5
_LISTED = 10
_TITLE_LENGTH = 80


class DeliveryLog:
    def __init__(self, store: Store, accesses: AccessCounter | None = None) -> None:
        self._accesses = accesses
        self._store = store

    def note(self, call: Call, hook: str, tokens_by_source: Mapping[str, int]) -> None:
        """Notes one message. It is only a tally, so it neither waits for the disk nor fails with it."""
        if self._accesses and hook != "prompt":  # A prompt's search has counted them.
            ids = filter(None, map(record_id_in, tokens_by_source))
            self._accesses.count(filter(None, (find_record(self._store, call.caller, each) for each in ids)))
        # A caller without a token could be anybody.
        if (projects := call.projects) and call.caller.author_id != ANONYMOUS:
            with suppress(UnavailableError), self._store.write(wait_seconds=_LOCK_SECONDS):
                self._store.deliveries.add(call.caller.author_id, projects[0].id, hook, tokens_by_source)

    def lately(self, call: Call, *, everywhere: bool = False) -> Deliveries:
        """The caller's deliveries in the call's project, or in all that the caller may see."""
        ids = {each.id for each in call.projects}
        rows = [
            each
            for project_id, each in self._store.deliveries.of(call.caller.author_id)
            if call.caller.may_know(project_id) and (everywhere or project_id in ids)
        ]
        return Deliveries(
            times=sum(each.times for each in rows),
            tokens=sum(each.tokens for each in rows),
            items=[replace(each, title=self._title_of(call, each)) for each in rows[:_LISTED]],
        )

    def _title_of(self, call: Call, delivered: Delivered) -> str:
        if (id_ := record_id_in(delivered.source)) is None:
            return ""
        record = find_record(self._store, call.caller, id_)
        state = "erased" if record is None else "" if record.body.is_active else record.body.state
        return one_line(f"({state}) " * bool(state) + (record.body.content if record else ""), _TITLE_LENGTH)
