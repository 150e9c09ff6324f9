"""What differs between two positions in the log."""

from collections import Counter

from lorebank_core.store.database import Database
from lorebank_core.store.revisions import decode_body
from lorebank_core.store.showing import Showing
from lorebank_core.values.history import Difference
from lorebank_core.values.records import LARGEST_ID

# An active body is stored without its state.
_ACTIVE_BODY_AT = """(
    SELECT CASE WHEN json_extract(body, '$.state') IS NULL THEN body END FROM record_revisions
    WHERE record_id = records.id AND seq <= :{} ORDER BY number DESC LIMIT 1
)"""
# By the log's order, so that the cost follows the change and not the size of the store.
_DIFFERENCES = f"""
    SELECT * FROM (
        SELECT id, seq, {_ACTIVE_BODY_AT.format("start")} AS before, {_ACTIVE_BODY_AT.format("end")} AS after
        FROM records INDEXED BY records_in_log_order
        WHERE seq > :earlier AND scope = :scope AND state != 'purged'
        ORDER BY seq DESC LIMIT {LARGEST_ID}
    ) AS compared WHERE coalesce(before, '') != coalesce(after, '')
"""


class Changes:
    """Compares records with what they were."""

    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def between(self, scope: str, start: int, end: int, most: int) -> tuple[Counter[str], list[Difference]]:
        """How many of a scope's records were added, changed and removed, and the `most` latest of each."""
        counts: Counter[str] = Counter()
        found = []
        with self._database.read() as connection:
            for id_, _, before, after in connection.execute(
                _DIFFERENCES, {"scope": scope, "start": start, "end": end, "earlier": min(start, end)}
            ):
                verb = Difference.verb_for(before is not None, after is not None)
                counts[verb] += 1
                if counts[verb] <= most:
                    old, new = (body and self._showing.body(decode_body(body)) for body in (before, after))
                    found.append(Difference(id_, old, new))
        return counts, found
