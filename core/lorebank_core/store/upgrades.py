"""The steps of migrations that SQL cannot express. Like a released migration, a step is never edited."""

from collections.abc import Callable

from lorebank_core.store.database import Connection
from lorebank_core.store.revisions import decode_body, fingerprint
from lorebank_core.values.caller import local_author_id


def key_unassigned_by_author(connection: Connection) -> None:
    """Up to version 5, unassigned records were kept under their writer's name, and not their author id.

    Each goes to the author of the token that had the name when it was written. If none had, it goes to
    whoever has the name without a token.
    """
    tokens = connection.execute(
        "SELECT name || coalesce(mark, ''), coalesce(author_id, 'token-' || substr(hash, 1, 16)),"
        " created_at, revoked_at, expires_at"
        " FROM tokens LEFT JOIN token_marks USING (hash) LEFT JOIN token_authors USING (hash)"
        " ORDER BY created_at DESC"
    ).fetchall()

    def new_scope(scope: str, at: str) -> str:
        name = scope.removeprefix("unassigned:")
        holders = (
            author_id
            for token_name, author_id, start, *ends in tokens
            if token_name == name and start <= at and all(at <= end for end in ends if end)
        )
        return f"unassigned:{next(holders, local_author_id(name))}"

    for id_, scope, author, created_at, stored in connection.execute(
        "SELECT id, scope, records.author, created_at, body FROM records JOIN revisions USING (seq)"
        " WHERE scope LIKE 'unassigned:%'"
    ).fetchall():
        body, new = decode_body(stored), new_scope(scope, created_at)
        connection.execute(
            "UPDATE records SET scope = ?, fingerprint = ? WHERE id = ?",
            (new, fingerprint(new, author, body) if body.is_active else "", id_),
        )
    for id_, scope, at in connection.execute(
        "SELECT id, scope, at FROM snapshots WHERE scope LIKE 'unassigned:%'"
    ).fetchall():
        connection.execute("UPDATE snapshots SET scope = ? WHERE id = ?", (new_scope(scope, at), id_))
    # Namesakes shared their sessions, through which one could now see or undo the other's records.
    connection.execute(
        "UPDATE revisions SET snapshot_id = NULL WHERE seq IN ("
        " SELECT revisions.seq FROM records JOIN revisions ON record_id = records.id"
        " JOIN snapshots ON snapshots.id = snapshot_id"
        " WHERE records.scope LIKE 'unassigned:%' AND snapshots.scope != records.scope)"
    )


STEPS: dict[int, Callable[[Connection], None]] = {6: key_unassigned_by_author}
"""The steps, keyed by the version whose SQL statements they precede."""
