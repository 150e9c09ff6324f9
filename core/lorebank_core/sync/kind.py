"""The part of a kind and of its corpus that is the same for all that the database holds."""

from abc import ABC

from lorebank_core.errors import IndexFullError
from lorebank_core.index.protocol import Point
from lorebank_core.search.kind import Corpus, DocumentKind
from lorebank_core.sync.sync import Sync
from lorebank_core.values.call import Call, pending_notices
from lorebank_core.values.search import Hit


class StoredKind(DocumentKind, ABC):
    """A kind whose documents are in the database. It has a Sync, which the factory keeps running."""

    sync: Sync

    def erased_among(self, points: list[Point]) -> set[str]:
        return self.sync.replaced_among(points)


class StoredCorpus(Corpus, ABC):
    """A corpus that indexes what it finds missing, if that is little, and otherwise says so."""

    def __init__(self, call: Call, sync: Sync, scopes: list[str]) -> None:
        self.scopes = scopes
        self._call = call
        self._sync = sync
        self._is_behind = self._has_caught_up = False
        self._unindexed = 0
        self._notices: list[str] = []

    def compare_with(self, cursors: list[Point]) -> None:
        self._is_behind = self._is_behind or not self._sync.had_all(cursors, self.scopes)

    def catch_up(self) -> bool:
        if self._has_caught_up or not self._is_behind:
            return False
        self._has_caught_up = True
        sync, patience, cause = self._sync, self._call.patience, []
        try:
            sync.catch_up(self.scopes)
        except IndexFullError as error:
            cause = [str(error)]
        if patience.is_starting and sync.task.is_running and not cause:
            patience.wait_until(
                lambda: sync.task.failure or not sync.pending(self.scopes, with_vectors=False)
            )
        behind = sync.pending(self.scopes)
        self._unindexed = behind and sync.pending(self.scopes, with_vectors=False)
        self._notices = (
            pending_notices(sync.log.name, self._unindexed, max(behind - self._unindexed, 0)) + cause
        )
        return True

    def is_complete(self) -> bool:
        return not self._unindexed

    def finish(self, hits: list[Hit], corpus_size: int) -> list[str]:
        return self._notices
