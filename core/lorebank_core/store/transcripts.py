"""What the last reading of each of an author's transcripts found."""

import msgspec

from lorebank_core.store.database import Database
from lorebank_core.values.conversations import TranscriptState

_STATE = msgspec.json.Decoder(TranscriptState)


class TranscriptTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, owner: str) -> dict[str, TranscriptState]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT key, state FROM transcripts WHERE owner = ?", (owner,))
            return {key: _STATE.decode(state) for key, state in rows}

    def note(self, owner: str, key: str, state: TranscriptState) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO transcripts VALUES (?, ?, ?)"
                " ON CONFLICT (owner, key) DO UPDATE SET state = excluded.state",
                (owner, key, msgspec.json.encode(state).decode()),
            )
