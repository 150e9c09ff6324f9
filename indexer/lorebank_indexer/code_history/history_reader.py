"""Reading a checkout's history up to its HEAD, a little at a time."""

from collections.abc import Iterator
from contextlib import suppress

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import Commit, commits_up_to
from lorebank_core.system.memory import release_free_memory
from lorebank_core.text import count_of
from lorebank_core.workspace.sources import Source
from lorebank_indexer.code_history.cache import HistoryCache
from lorebank_indexer.code_history.commit_changes import CommitChanges, read_changes
from lorebank_indexer.code_history.head import Head, head_of

MOST_READ = 10_000

_MOST_WITH_EDITS = 3000
"""Older commits are not compared word by word, since little that is still read was written before them."""
_BATCH_SIZE = 200
_SAVED_FROM = 20
"""The fewest commits worth saving. Reading fewer again is quicker than writing the whole cache."""
_SAVED_EVERY = 2000

_Changes = dict[str, CommitChanges]


class HistoryReader:
    """Reads a checkout's history. `holder` is the source, if any, that keeps the commits as memory."""

    def __init__(self, checkout: Checkout, holder: Source | None, cache: HistoryCache) -> None:
        self._checkout = checkout
        self._holder = holder
        self._cache = cache
        self._head_name = f"head of {checkout.root} for {holder.id if holder else ''}"
        self._changes_name = f"changes in {checkout.common_folder}"

    def key_of(self, commit: str) -> str:
        """What a Head depends on. Deepening a clone changes a history, and `.mailmap` its authors."""
        key = f"at {commit}"
        for file in (self._checkout.common_folder / "shallow", self._checkout.root / ".mailmap"):
            with suppress(OSError):
                key += f" {file.name} {file.stat().st_mtime_ns}"
        return key

    def stored(self) -> Head:
        """Returns the cached Head, as any process last read it, or an empty one."""
        return self._cache.get(self._head_name, Head) or Head()

    def read(self, commit: str | None, earlier: Head) -> Iterator[Head | None]:
        """Yields None after each piece of work, and last the Head. Raises GitError.

        If that will take long, a Head without a key comes first, which is made from the paths alone.
        """
        key = self.key_of(commit or "")
        if commit is None:
            yield Head(key)
            return
        if not earlier.files:
            earlier = self.stored()
        if earlier.key == key:
            yield earlier
            return
        commits = commits_up_to(self._checkout, commit, MOST_READ)
        known = self._cache.get(self._changes_name, _Changes) or {}
        unread = [each for each in commits if _name_of(each) not in known]
        if len(unread) > 2 * _BATCH_SIZE:
            earlier = self._head(
                "", commits, known | self._changes(unread, set(), with_contents=False), earlier
            )
            release_free_memory()
            yield earlier
        recent = {each.id for each in commits[-_MOST_WITH_EDITS:]}
        for done in range(0, len(unread), _BATCH_SIZE):
            known |= self._changes(unread[done : done + _BATCH_SIZE], recent, with_contents=True)
            if (done + _BATCH_SIZE) % _SAVED_EVERY == 0:
                self._save(known, commits)
            yield None
        if len(unread) >= _SAVED_FROM:
            self._save(known, commits)
        head = self._head(key, commits, known, earlier)
        if len(commits) >= _SAVED_FROM:
            self._cache.put(self._head_name, head)
        yield head

    def _changes(self, commits: list[Commit], recent: set[str], *, with_contents: bool) -> _Changes:
        found: _Changes = {}
        for at in range(0, len(commits), _BATCH_SIZE):
            ids = [each.id for each in commits[at : at + _BATCH_SIZE]]
            found |= read_changes(self._checkout, ids, with_contents=with_contents, with_edits=recent)
        return {_name_of(each): found[each.id] for each in commits}

    def _save(self, known: _Changes, commits: list[Commit]) -> None:
        """Caches the commits' changes. Other branches' commits stay, unless they have become many."""
        if len(known) > len(commits) + MOST_READ // 5:
            known = {name: known[name] for name in map(_name_of, commits) if name in known}
        self._cache.put(self._changes_name, known)
        release_free_memory()

    def _head(self, key: str, commits: list[Commit], known: _Changes, earlier: Head) -> Head:
        history = [known[_name_of(each)] for each in commits]
        limits = []
        if len(commits) == MOST_READ:
            limits.append(f"only its newest {MOST_READ:,} commits are read")
        if untold := sum(not each.has_paths for each in history):
            limits.append(
                f"this partial clone lacks the trees of {count_of(untold, 'commit')}, so older lines have "
                "the date of the last of those, what they removed is unknown, and with --exclude they are "
                "not searched; a clone with `--filter=blob:none` tells more"
            )
        if key and (partial := sum(each.has_paths and not each.has_contents for each in history)):
            limits.append(
                f"the contents of files are missing for {count_of(partial, 'commit')}, as in a partial "
                "clone, so names that those removed are unknown"
            )
        return head_of(self._checkout, key, commits, history, earlier, self._holder, limits)


def _name_of(commit: Commit) -> str:
    """Returns a commit's cache key, with its parent count: at a shallow clone's edge, a commit seems to have
    no parents and to add every file."""
    return f"{commit.id}/{len(commit.parents)}"
