"""Erasing from the database, and keeping what was erased from coming back."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from lorebank_core.store import repeats
from lorebank_core.store.conversations.table import ConversationTable
from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.store.marks import IS_MARKED, marked
from lorebank_core.store.revisions import RevisionLog, decode_body
from lorebank_core.store.schema import ERASURE_TABLES
from lorebank_core.store.showing import WHOLE
from lorebank_core.store.sources import SourceTable
from lorebank_core.values.records import LIST_DETAILS, TEXT_DETAILS, Body, ChangeInfo
from lorebank_core.values.times import timestamp

ErasureRows = Mapping[str, Sequence[Sequence[object]]]
"""The rows of each of ERASURE_TABLES, keyed by the table's name."""
_DELIVERED_NOTES = "DELETE FROM deliveries WHERE source != '' AND substr(source, 1, 11) != 'lorebank://'"


class Erasures:
    """Erasures that span several tables. None takes the text off the disk: `erase_free_pages` does."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def purge_records(self, ids: Collection[int], change: ChangeInfo) -> None:
        """Erases records with their history, and what repeats them."""
        with self._database.write() as connection:
            texts: dict[int | None, list[str]] = defaultdict(list)
            for snapshot_id, body in connection.execute(
                f"SELECT snapshot_id, body FROM record_revisions WHERE record_id {IN_LIST}", (Listed(ids),)
            ):
                texts[snapshot_id].append(_own_words(decode_body(body)))
            repeats.mark_summaries(connection, texts)
            repeats.mark_dismissals(connection, (text for each in texts.values() for text in each))
            repeats.erase_marked(connection)
            connection.execute(
                f"INSERT INTO erased SELECT uid FROM records WHERE id {IN_LIST} ON CONFLICT DO NOTHING",
                (Listed(ids),),
            )
            for id_ in ids:
                RevisionLog(self._database, WHOLE).purge(id_, change)

    def erase_summaries(self, scope: str, until: str) -> None:
        with self._database.write() as connection:
            repeats.mark_summaries_of_scope(connection, scope, until)
            repeats.erase_marked(connection)

    def erase_names_of_notes(self, project_ids: Collection[str]) -> None:
        """Erases what dismissals and the tally of hooks keep of these projects' files."""
        with self._database.write() as connection:
            connection.execute(f"{_DELIVERED_NOTES} AND project_id {IN_LIST}", (Listed(project_ids),))
            repeats.mark_dismissals_of_notes(connection, project_ids)
            repeats.erase_marked(connection)

    def was_purged(self, uid: str) -> bool:
        """Whether a record was purged, even if a restore has removed its row since."""
        with self._database.read() as connection:
            return bool(marked(connection, [uid]))

    def rows(self) -> ErasureRows:
        with self._database.read(is_consistent=True) as connection:
            return {
                table: list(map(tuple, connection.execute(f"SELECT * FROM {table}")))
                for table in ERASURE_TABLES
            }

    def take_over(self, *others: ErasureRows) -> bool:
        """Erases from a SQLite copy what was erased in the store. Returns whether it had any of that."""
        with self._database.write() as connection:
            for table, rows in (each for other in others for each in other.items()):
                for row in rows:
                    values = ", ".join("?" * len(row))
                    connection.execute(f"INSERT OR IGNORE INTO {table} VALUES ({values})", row)
            revived = connection.execute(
                f"SELECT id FROM records WHERE uid {IS_MARKED} AND state != 'purged'"
            ).fetchall()
            if revived:
                self.purge_records([id_ for (id_,) in revived], ChangeInfo("", "restore", timestamp()))
            conversations = ConversationTable(self._database, WHOLE).forget_again()
            if sources := SourceTable(self._database).delete_forgotten():
                connection.execute(_DELIVERED_NOTES)
            return repeats.erase_marked(connection) or bool(revived) or conversations or sources


def _own_words(body: Body) -> str:
    """Returns a record's text without the branch and commit, which it shares with the rest of its session."""
    details = body.details
    texts = (getattr(details, name) for name in TEXT_DETAILS)
    items = (item for name in LIST_DETAILS for item in getattr(details, name))
    return "\n".join([body.content, *texts, *items, *body.tags])
