"""All that has happened between a base and the working tree."""

import time
from array import array
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from lorebank_core.code_history.timeline import PastCommit, Removal
from lorebank_core.git.checkout import Checkout
from lorebank_core.workspace.names import is_note
from lorebank_indexer.check.commits import FETCH_CONTENTS, commits_since
from lorebank_indexer.check.disk import Disk
from lorebank_indexer.check.report import CannotJudgeError
from lorebank_indexer.check.uncommitted import is_compared, uncommitted_changes
from lorebank_indexer.code_history.code_files import vouches_for_names
from lorebank_indexer.code_history.commit_changes import CommitChanges, Losses, read_changes
from lorebank_indexer.code_history.past_paths import gone_paths

BASE = 0
"""The position of the commit that stands for everything up to the base."""


@dataclass(frozen=True)
class Change:
    checkout: Checkout
    head: str
    start: str
    """The commit of the base's history that the change has built on or merged last."""
    disk: Disk
    commits: list[PastCommit]
    """The base, the commits since, and last the uncommitted work."""
    history: list[CommitChanges]
    losses: Losses
    blobs: dict[str, str]
    """Maps each path to the blob that it would have, if all were committed."""

    @classmethod
    def since(cls, checkout: Checkout, base: str) -> "Change":
        """Raises CannotJudgeError and GitError."""
        head = checkout.commit()
        if head is None:
            raise CannotJudgeError("HEAD names no commit. Make one, or mount the clone's git folder too.")
        with ThreadPoolExecutor() as pool:  # Both mostly wait for git.
            scan = pool.submit(Disk.of, checkout, head)
            since, losses = commits_since(checkout, base, head), Losses()
            ids = [each.id for each in since]
            read = (
                read_changes(checkout, ids, with_contents=True, with_edits={*ids}, losses=losses)
                if ids
                else {}
            )
        disk = scan.result()
        uncommitted, blobs = uncommitted_changes(checkout, disk, head, losses)
        history = [CommitChanges([], [], [], {}), *(read[id_] for id_ in ids), uncommitted]
        if any(map(_matters, losses.unread)) or not all(each.has_paths for each in history):
            raise CannotJudgeError(
                f"This clone lacks earlier versions of the changed files. {FETCH_CONTENTS}"
            )
        positions, now = {id_: at for at, id_ in enumerate(ids, start=1)}, int(time.time())
        commits = [PastCommit("", (), 0, 0)]
        for each in since:
            parents = tuple(positions.get(parent, BASE) for parent in each.parents)
            commits.append(PastCommit(each.id, parents, each.authored_at, each.committed_at))
        commits.append(PastCommit("", (len(ids),), now, now))
        shared = (parent for each in reversed(since) for parent in each.parents if parent not in positions)
        return cls(checkout, head, next(shared, head), disk, commits, history, losses, disk.at_head | blobs)

    def gone_paths(self) -> dict[str, Removal]:
        if not any(each.deleted for each in self.history):
            return {}
        births: dict[str, int] = {}
        for at, each in reversed(list(enumerate(self.history))):
            births |= dict.fromkeys([*each.modified, *each.deleted], BASE) | dict.fromkeys(each.added, at)
        return gone_paths(self.commits, self.history, births, {*self.disk.sizes, *self.disk.inner})

    def written_lines(self) -> dict[str, set[int]]:
        """The hashes of the lines that the change has put into each note."""
        found: dict[str, set[int]] = defaultdict(set)
        for note in (note for each in self.history for note in each.notes):
            found[note.path].update(line for hunk in note.hunks for line in array("I", hunk.added))
        return dict(found)

    @cached_property
    def paths(self) -> set[str]:
        return {path for each in self.history for path in each.paths}


def _matters(path: str) -> bool:
    return is_compared(path) and (is_note(path) or vouches_for_names(path))
