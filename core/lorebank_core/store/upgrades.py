"""The steps of migrations that SQL cannot express. Like a released migration, a step is never edited."""

from collections.abc import Callable

from lorebank_core.store.database import Connection
from lorebank_core.store.revisions import decode_body, fingerprint
from lorebank_core.values.caller import local_author_id


def key_unassigned_by_author(connection: Connection) -> None:
    """Up to version 5, unassigned records were kept under their writer's name, and not their author id.

    What was written since a token had the name goes to the latest such token, which could read it. The rest
    goes to whoever has the name without a token.
    """
    first_made: dict[str, str] = {}
    latest_author: dict[str, str] = {}
    for name, created_at, author_id in connection.execute(
        "SELECT name || coalesce(mark, ''), created_at, coalesce(author_id, 'token-' || substr(hash, 1, 16))"
        " FROM tokens LEFT JOIN token_marks USING (hash) LEFT JOIN token_authors USING (hash)"
        " ORDER BY created_at"
    ).fetchall():
        first_made.setdefault(name, created_at)
        latest_author[name] = author_id

    def new_scope(scope: str, at: str) -> str:
        name = scope.removeprefix("unassigned:")
        is_tokens = name in first_made and first_made[name] <= at
        return f"unassigned:{latest_author[name] if is_tokens else local_author_id(name)}"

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


STEPS: dict[int, Callable[[Connection], None]] = {6: key_unassigned_by_author}
"""By the version whose statements they precede."""
