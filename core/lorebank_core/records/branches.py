"""Records following their branches: shared after a merge, flagged after a deletion, moved after a rename."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lorebank_core.errors import UnavailableError
from lorebank_core.git.branches import Branches
from lorebank_core.git.checkout import Checkout, checkout_around, project_checkout_around
from lorebank_core.git.program import GitError
from lorebank_core.records.following import Followed, GitChanges
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.values.branches import (
    DETACHED_PREFIX,
    TRUNK_NAMES,
    BranchAnswer,
    BranchQuestion,
    BranchReport,
    Fate,
    WrittenOn,
)
from lorebank_core.values.call import Call, Pending
from lorebank_core.values.caller import Role
from lorebank_core.values.records import OPEN_WORK_KINDS, PREFERENCE, Action, Body, Record, State
from lorebank_core.values.scopes import may_see, project_id_of, shared_scope
from lorebank_core.values.times import seconds_of, timestamp
from lorebank_core.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_LOOK_AGAIN_SECONDS = 60.0
"""A restore, an import or a rollback may bring records that await a merge which has long happened."""
_EVERY_PROJECT_SECONDS = 10.0
_WORK_SECONDS = 3.0
_UNKNOWN_CLONE = "elsewhere"
_REVIVABLE_SECONDS = 30 * 86400
"""For this long git's reflog keeps a deleted branch's commits."""
_BEHIND = "Not every branch has been compared with the trunk yet, so some merged work may show as not merged."
_SUMMARIES = {
    Fate.MERGED: "Branch {old} was merged",
    Fate.DELETED: "Branch {old} was deleted, and no merge of it was found",
    Fate.OPEN: "The work of branch {old} is on {new}",
    Fate.TRUNK: "The work of branch {old} is on {new}",
}


class BranchFollower:
    """Brings records in step with git's branches before a call, if those have changed since the last."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        changes: GitChanges,
        follow_notes: Callable[[Call, str, Checkout], None],
    ) -> None:
        self._store = store.whole
        self._workspace = workspace
        self._changes = changes
        self._follow_notes = follow_notes
        self._seen: dict[tuple[str, Path], tuple[object, object, float]] = {}
        """For a project and a repository: the branches' stamp, what was last compared, and when."""
        self._all_seen_at = -_EVERY_PROJECT_SECONDS

    def follow(self, call: Call) -> None:
        # A call must not fail because the store is busy or full. The next one tries again.
        with suppress(UnavailableError):
            for project_id in self._projects_of(call):
                if checkout := self._checkout_of(call, project_id):
                    self._follow(call, project_id, checkout)

    def written_on(self, call: Call, scope: str, kind: str) -> WrittenOn | None:
        """The unmerged branch that a new record belongs to. None if the record holds on every branch."""
        name, project_id = call.branch, project_id_of(scope)
        if not (name and project_id) or name in TRUNK_NAMES or name.startswith(DETACHED_PREFIX):
            return None
        if kind == PREFERENCE or not (shared_scope(scope) == call.scope or call.new_project):
            return None
        checkout = self._checkout_of(call, project_id)
        with suppress(GitError):  # Then only the usual names are taken for trunks.
            if checkout and not Branches(checkout).is_side_branch(name):
                return None
        if checkout and call.checkout:
            return WrittenOn(name, checkout.repository_id())
        return WrittenOn(name, (call.caller.folder and call.caller.folder.clone) or _UNKNOWN_CLONE)

    def exchange(self, call: Call, report: BranchReport) -> list[BranchQuestion]:
        """Takes a laptop's answers about its own branches, and returns the questions that remain."""
        call.caller.require(Role.WRITE)
        clone = call.caller.folder.clone if call.caller.folder else None

        def own() -> list[tuple[Record, BranchQuestion]]:
            asked = self._asked(call, call.project.id) if call.project and clone else []
            return [
                each
                for each in asked
                if each[1].branch.clone == clone and may_see(call.caller, each[0].scope)
            ]

        answers = dict(report)
        self._apply(call, [(record, answers[question]) for record, question in own() if question in answers])
        return [question for _, question in own()]

    def _projects_of(self, call: Call) -> list[str]:
        if not call.for_search().covers_all or time.monotonic() - self._all_seen_at < _EVERY_PROJECT_SECONDS:
            return [project.id for project in call.projects]
        self._all_seen_at = time.monotonic()
        scopes = self._workspace.layout_of(call).record_scopes
        return list(
            dict.fromkeys(filter(None, (project_id_of(each.scope) for each in self._awaiting(scopes))))
        )

    def _checkout_of(self, call: Call, project_id: str) -> Checkout | None:
        if call.checkout and (call.new_project or (call.project and call.project.id == project_id)):
            return checkout_around(Path(call.checkout))
        source = self._workspace.main_source(call, project_id)
        return project_checkout_around(source.folder) if source else None

    def _follow(self, call: Call, project_id: str, checkout: Checkout) -> None:
        key, stamp = (project_id, checkout.common_folder), checkout.branches_stamp()
        seen_stamp, compared, seen_at = self._seen.get(key, (None, None, 0.0))
        is_fresh = time.monotonic() - seen_at < _LOOK_AGAIN_SECONDS
        if is_fresh and stamp == seen_stamp:
            return
        deadline = time.monotonic() + _WORK_SECONDS
        try:
            asked = self._asked(call, project_id)
            branches = Branches(checkout) if asked else None
            # Even `git status` changes the stamp, so the branches themselves are compared too.
            before, compared = compared, branches and (branches.references, [each for _, each in asked])
            if branches and compared != before:
                answers = self._answers(branches, [question for _, question in asked], deadline)
                self._apply(call, [(record, answers[each]) for record, each in asked if each in answers])
                if any(question not in answers for _, question in asked):
                    call.notices.append(Pending(_BEHIND))
                    return
            self._follow_notes(call, project_id, checkout)
        except GitError as error:  # `status` says that git cannot read the repository.
            log.debug("Cannot follow the branches of %s: %s", checkout.root, error)
        self._seen[key] = (stamp, compared, time.monotonic())

    def _answers(
        self, branches: Branches, questions: list[BranchQuestion], deadline: float
    ) -> dict[BranchQuestion, BranchAnswer]:
        """Answers as many questions as there is time for, the newest first."""
        answers: dict[BranchQuestion, BranchAnswer] = {}
        for question in sorted(questions, key=lambda each: -each.at):
            if time.monotonic() < deadline:
                answers[question] = branches.answer(question)
        return answers

    def _awaiting(self, scopes: Sequence[str]) -> list[Record]:
        with self._store.read():
            work = self._store.records.newest(RecordQuery(scopes, OPEN_WORK_KINDS))
            return list(
                {each.id: each for each in [*work, *self._store.records.on_branches(scopes)]}.values()
            )

    def _asked(self, call: Call, project_id: str) -> list[tuple[Record, BranchQuestion]]:
        scopes = [
            each
            for each in self._workspace.layout_of(call).record_scopes
            if project_id_of(each) == project_id
        ]
        found = []
        for record in self._awaiting(scopes) if scopes else ():
            body = record.body
            branch = body.written_on or WrittenOn(body.details.branch)
            is_given_up = branch.deleted_at and (
                not branch.last_commit or time.time() - seconds_of(branch.deleted_at) > _REVIVABLE_SECONDS
            )
            if branch.name and not (is_given_up or branch.name.startswith(DETACHED_PREFIX)):
                commit = body.details.commit or body.written_at_commit
                found.append((record, BranchQuestion(branch, commit, seconds_of(record.updated_at))))
        return found

    def _apply(self, call: Call, answered: list[tuple[Record, BranchAnswer]]) -> None:
        followed = []
        for record, answer in answered:
            body = record.body
            old = body.written_on.name if body.written_on else body.details.branch
            summary = _SUMMARIES[answer.fate].format(old=old, new=answer.name)
            followed.append(Followed(record, _followed(body, answer), summary))
        self._changes.store(call, Action.FOLLOWED, followed)


def _followed(body: Body, answer: BranchAnswer) -> Body:
    """A record's body, given what has become of its branch."""
    branch, is_work = body.written_on, body.kind in OPEN_WORK_KINDS
    if is_work and answer.fate in (Fate.MERGED, Fate.DELETED):
        return replace(body, state=State.CLOSED)
    if is_work:
        body = replace(body, details=replace(body.details, branch=answer.name))
    if branch is None or answer.fate in (Fate.MERGED, Fate.TRUNK):
        return replace(body, written_on=None)
    if answer.fate is Fate.OPEN:
        return replace(body, written_on=replace(branch, name=answer.name, deleted_at="", last_commit=""))
    if branch.deleted_at:
        return body
    return replace(body, written_on=replace(branch, deleted_at=timestamp(), last_commit=answer.last_commit))
