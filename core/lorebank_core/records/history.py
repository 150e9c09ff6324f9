"""Use cases: looking back, undoing, and erasing."""

from collections.abc import Sequence

from lorebank_core.erasing.eraser import Eraser
from lorebank_core.errors import ConflictError, InvalidInputError
from lorebank_core.index.protocol import Delete
from lorebank_core.records.lookup import get_record, get_snapshot, latest_snapshots
from lorebank_core.records.maintenance import purge_records
from lorebank_core.records.points import of_records
from lorebank_core.records.rollback import Rollback
from lorebank_core.records.write_reporter import WriteReporter
from lorebank_core.store.store import Store
from lorebank_core.text import count_of
from lorebank_core.values.call import Call
from lorebank_core.values.history import Comparison, PurgePlan, PurgeResult, RollbackPlan, Snapshot
from lorebank_core.values.records import LARGEST_ID, Revision
from lorebank_core.values.scopes import may_see, shared_scope, with_private
from lorebank_core.values.times import seconds_of
from lorebank_core.workspace.scopes import Scopes

_MAX_DIFFERENCES = 300


class History:
    """Snapshots and revisions. What changes many records is planned first, so that it can be previewed."""

    def __init__(
        self, store: Store, scopes: Scopes, rollback: Rollback, reporter: WriteReporter, eraser: Eraser
    ) -> None:
        self._store = store
        self._scopes = scopes
        self._rollback = rollback
        self._reporter = reporter
        self._eraser = eraser

    # Looking back

    def snapshots(self, call: Call, limit: int, offset: int = 0) -> list[Snapshot]:
        """The latest snapshots and open sessions: the project's, or all if the call has none."""
        call.require_known_project()
        if call.scope:
            return self._store.snapshots.latest(with_private(call.caller, call.scope), limit, offset)
        return latest_snapshots(self._store, call.caller, limit, offset)

    def snapshot(self, call: Call, snapshot_id: int) -> Snapshot:
        return get_snapshot(self._store, call.caller, snapshot_id)

    def revisions_in(self, call: Call, snapshot_id: int) -> list[Revision]:
        return self._store.log.of_snapshot(self.snapshot(call, snapshot_id).id)

    def revisions_of(self, call: Call, record_id: int) -> list[Revision]:
        return self._store.log.of_record(get_record(self._store, call.caller, record_id).id)

    def compare(self, call: Call, start_id: int, end_id: int | None) -> Comparison:
        """What differs between two snapshots, or between one and now."""
        start = self.snapshot(call, start_id)
        end = None if end_id is None else self.snapshot(call, end_id)
        if end and end.scope != start.scope:
            raise InvalidInputError("Choose two snapshots of one project.")
        until = end.position if end else LARGEST_ID
        counts, found = self._store.changes.between(start.scope, start.position, until, _MAX_DIFFERENCES)
        return Comparison(start.scope, start, end, found, counts)

    def changes_since(self, call: Call, nth_latest: int) -> Comparison:
        """What has changed in the project since its n-th latest snapshot, of those on the call's branch."""
        call.note_unknown_project()
        _, scope = self._scopes.narrowed(call)
        snapshots = self._store.snapshots
        start = snapshots.nth_taken(scope, nth_latest, call.branch)
        if start is None:
            have = count_of(snapshots.count_taken(scope, call.branch), "snapshot")
            call.notices.append(f"The project has {have}, so this compares with its empty start.")
        position = start.position if start else 0
        counts, found = self._store.changes.between(scope, position, LARGEST_ID, _MAX_DIFFERENCES)
        return Comparison(scope, start, None, found, counts)

    # Undoing

    def plan_rollback(self, call: Call, snapshot_id: int, *, whole_project: bool = False) -> RollbackPlan:
        """Plans to undo a snapshot's own changes, or to return the whole project to it."""
        if whole_project:
            return self._rollback.to_snapshot(call.caller, snapshot_id)
        return self._rollback.of_snapshot(call.caller, snapshot_id)

    def plan_record_rollback(self, call: Call, record_id: int, revision: int | None = None) -> RollbackPlan:
        """Plans to return a record to a revision; by default, to undo its latest change."""
        return self._rollback.of_record(call.caller, record_id, revision)

    def roll_back(self, call: Call, plan: RollbackPlan, previewed: str | None = None) -> Snapshot:
        """Carries out a plan, and returns the snapshot that undoes it.

        A plan that was made anew must have the fingerprint of the one that was `previewed`.
        """
        call.caller.require(plan.role)
        if previewed not in (None, plan.fingerprint):
            raise ConflictError(
                "The project has changed since the preview, so nothing was done. Preview it again."
            )
        snapshot, changed = self._rollback.apply(call, plan)
        self._reporter.finish_bulk(call, changed)
        return snapshot

    def restore_record(self, call: Call, record_id: int, revision: int) -> None:
        """Returns a record to a revision, without a preview."""
        plan = self.plan_record_rollback(call, record_id, revision)
        if not plan.steps:
            raise InvalidInputError("The record is already as it was at that revision.")
        self.roll_back(call, plan)

    # Erasing

    def plan_purge(self, call: Call, ids: Sequence[int] = (), *, inactive_only: bool = False) -> PurgePlan:
        """Plans to erase these records, else the inactive ones, else all of the call's project."""
        call.require_known_project()
        if ids:
            if self._eraser.is_unfinished:
                ids = [each for each in ids if self._store.records.get(each)]
            return PurgePlan([get_record(self._store, call.caller, each) for each in dict.fromkeys(ids)])
        if not (call.scope or inactive_only):
            raise InvalidInputError("Say which project to erase, with --project.")
        call.caller.require_full_access("Purging")
        scopes = [each for each in self._store.records.scopes() if call.scope in (None, shared_scope(each))]
        records = self._store.records.in_scopes(scopes, inactive_only=inactive_only)
        return PurgePlan(
            [each for each in records if may_see(call.caller, each.scope)],
            None if inactive_only else call.scope,
            [each for each in records if not may_see(call.caller, each.scope)],
        )

    def erasing_warnings(self, call: Call) -> list[str]:
        """What else may go when anything is erased, to be said before the question."""
        return [
            f"{file} is deleted too, if it may hold the text and is too damaged to erase that from it."
            for file in (self._eraser.damaged_files() if call.caller.has_full_access else ())
        ]

    def purge(self, call: Call, plan: PurgePlan) -> PurgeResult:
        """Erases records and their history for good, from every file of the data folder."""
        call.caller.require_full_access("Purging")
        with self._eraser.erasing(call) as remains:
            result = purge_records(self._store, call.caller, plan)
            if erased := result.purged + result.of_others:
                remains.points = [Delete(of_records(erased))]
                remains.since = min(seconds_of(each.created_at) for each in erased)
        return result
