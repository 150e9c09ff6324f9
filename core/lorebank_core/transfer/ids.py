"""The ids that an import gives its records and snapshots."""

from lorebank_core.store.export_rows import Table
from lorebank_core.store.store import Store
from lorebank_core.values.records import LARGEST_ID

# An id near the end of the range would leave no room for new ones.
_LARGEST_KEPT_ID = LARGEST_ID >> 16


class ImportedIds:
    """Maps a file's ids to ours, for one table. A new row keeps its id if that was never given out here."""

    def __init__(self, store: Store, table: Table) -> None:
        self._store = store
        self._table = table
        self._ours: dict[int, int] = {}
        self._reserved: set[int] = set()
        self._displaced: list[int] = []

    def __getitem__(self, file_id: int) -> int:
        if (ours := self.get(file_id)) is None:
            raise KeyError(file_id)
        return ours

    def __setitem__(self, file_id: int, ours: int) -> None:
        """Sets our id for a row that is here already."""
        self._ours[file_id] = ours

    def get(self, file_id: int) -> int | None:
        # Only now, when all the file's ids have been asked for, so that none takes the place of a later one.
        for each in self._displaced:
            self._ours[each] = self._reserve(self._next())
        self._displaced.clear()
        return self._ours.get(file_id)

    def ask_for(self, file_id: int) -> None:
        """Reserves the file's id for a new row if it is free. Otherwise the row gets another id later."""
        lost = self._store.meta.highest_lost_id(self._table, self._next() - 1)
        if lost < file_id <= _LARGEST_KEPT_ID and not (file_id in self._reserved or self._is_used(file_id)):
            self._ours[file_id] = self._reserve(file_id)
        else:
            self._displaced.append(file_id)

    def for_making(self, file_id: int) -> int:
        """The id of a new row that is made now. Another import may have taken the one that it was to get."""
        if self._is_used(self[file_id]):
            self._ours[file_id] = self._reserve(self._next())
        return self._ours[file_id]

    def _is_used(self, id_: int) -> bool:
        return self._store.rows.has_id(self._table, id_)

    def _next(self) -> int:
        return self._store.rows.highest_id(self._table) + 1

    def _reserve(self, id_: int) -> int:
        self._store.rows.reserve_id(self._table, id_)
        self._reserved.add(id_)
        return id_
