"""Numbered migrations: the n-th takes a database from version n-1 to n. Append; never edit a released one.

They are for SQLite. `postgres.schema` has the same for PostgreSQL.
"""

from collections.abc import Sequence

MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "INSERT INTO meta VALUES ('store_id', lower(hex(randomblob(8))))",
        "CREATE TABLE projects (id TEXT PRIMARY KEY, name TEXT NOT NULL)",
        # `folded` is the name as it is compared. A project's own name is among its rows.
        """CREATE TABLE project_names (
            folded TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            project_id TEXT NOT NULL REFERENCES projects (id)
        )""",
        """CREATE TABLE project_marks (
            mark TEXT PRIMARY KEY,
            project_id TEXT NOT NULL REFERENCES projects (id)
        )""",
        """CREATE TABLE sources (
            id TEXT PRIMARY KEY,
            project_id TEXT NOT NULL REFERENCES projects (id),
            definition TEXT NOT NULL
        )""",
        # An author's run of changes to one scope. It becomes a snapshot when `open_until` passes or is
        # cleared. `position` is the revision log's end at that moment.
        """CREATE TABLE snapshots (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            uid TEXT NOT NULL UNIQUE,
            scope TEXT NOT NULL,
            author TEXT NOT NULL,
            client TEXT NOT NULL,
            at TEXT NOT NULL,
            position INTEGER NOT NULL,
            open_until TEXT,
            summary TEXT NOT NULL DEFAULT '',
            files TEXT NOT NULL DEFAULT '[]'
        )""",
        "CREATE INDEX snapshots_in_order ON snapshots (scope, position)",
        "CREATE INDEX snapshots_open ON snapshots (scope, author, client, open_until)",
        # The columns from `seq` to `updated_at` repeat the latest revision, for look-up.
        """CREATE TABLE records (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            uid TEXT NOT NULL UNIQUE,
            scope TEXT NOT NULL,
            author TEXT NOT NULL,
            created_at TEXT NOT NULL,
            seq INTEGER NOT NULL DEFAULT 0,
            revision INTEGER NOT NULL DEFAULT 0,
            kind TEXT NOT NULL DEFAULT '',
            state TEXT NOT NULL DEFAULT '',
            fingerprint TEXT NOT NULL DEFAULT '',
            corrects INTEGER NOT NULL DEFAULT 0,
            expires_at TEXT,
            updated_at TEXT NOT NULL DEFAULT '',
            access_count INTEGER NOT NULL DEFAULT 0,
            accessed_at TEXT
        )""",
        "CREATE INDEX records_in_log_order ON records (seq)",
        "CREATE INDEX records_by_kind ON records (state, scope, kind, updated_at)",
        "CREATE INDEX records_by_fingerprint ON records (fingerprint)",
        "CREATE INDEX records_that_correct ON records (state, scope, updated_at) WHERE corrects",
        """CREATE TABLE revisions (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            uid TEXT NOT NULL UNIQUE,
            record_id INTEGER NOT NULL REFERENCES records (id),
            number INTEGER NOT NULL,
            snapshot_id INTEGER REFERENCES snapshots (id),
            action TEXT NOT NULL,
            author TEXT NOT NULL,
            client TEXT NOT NULL,
            at TEXT NOT NULL,
            body TEXT NOT NULL,
            UNIQUE (record_id, number)
        )""",
        "CREATE INDEX revisions_by_snapshot ON revisions (snapshot_id)",
        """CREATE TABLE record_tags (
            record_id INTEGER NOT NULL REFERENCES records (id),
            folded TEXT NOT NULL,
            PRIMARY KEY (record_id, folded)
        ) WITHOUT ROWID""",
        "CREATE INDEX records_by_tag ON record_tags (folded)",
        # Kept by triggers, so that counting does not slow down as the store grows.
        """CREATE TABLE record_counts (
            scope TEXT NOT NULL,
            kind TEXT NOT NULL,
            state TEXT NOT NULL,
            total INTEGER NOT NULL,
            PRIMARY KEY (scope, kind, state)
        ) WITHOUT ROWID""",
        """CREATE TRIGGER count_inserted AFTER INSERT ON records BEGIN
            INSERT INTO record_counts VALUES (new.scope, new.kind, new.state, 1)
            ON CONFLICT (scope, kind, state) DO UPDATE SET total = total + 1;
        END""",
        """CREATE TRIGGER count_updated AFTER UPDATE OF scope, kind, state ON records BEGIN
            UPDATE record_counts SET total = total - 1
            WHERE (scope, kind, state) = (old.scope, old.kind, old.state);
            INSERT INTO record_counts VALUES (new.scope, new.kind, new.state, 1)
            ON CONFLICT (scope, kind, state) DO UPDATE SET total = total + 1;
        END""",
        """CREATE TRIGGER count_deleted AFTER DELETE ON records BEGIN
            UPDATE record_counts SET total = total - 1
            WHERE (scope, kind, state) = (old.scope, old.kind, old.state);
        END""",
    ],
    [
        # Rows are never deleted: that there is any is what makes the gateway ask for a token.
        """CREATE TABLE tokens (
            hash TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            role TEXT NOT NULL,
            projects TEXT,
            created_at TEXT NOT NULL,
            expires_at TEXT,
            revoked_at TEXT
        )""",
        """CREATE TABLE sign_ins (
            hash TEXT PRIMARY KEY,
            token_hash TEXT NOT NULL REFERENCES tokens (hash),
            expires_at TEXT NOT NULL
        )""",
        "CREATE INDEX revisions_by_time ON revisions (at)",
    ],
    [
        """CREATE TABLE source_identities (
            source_id TEXT PRIMARY KEY,
            repository TEXT NOT NULL,
            remote TEXT NOT NULL
        )""",
        """CREATE TABLE project_origins (
            project_id TEXT PRIMARY KEY,
            origin_id TEXT NOT NULL,
            is_part INTEGER NOT NULL
        )""",
        "ALTER TABLE snapshots ADD COLUMN branch TEXT",
        # For a token whose unassigned records are kept apart from those of an earlier one with its name.
        "CREATE TABLE token_marks (hash TEXT PRIMARY KEY, mark TEXT NOT NULL)",
        """CREATE TABLE dismissals (
            project_id TEXT NOT NULL,
            key TEXT NOT NULL,
            description TEXT NOT NULL,
            author TEXT NOT NULL,
            at TEXT NOT NULL,
            PRIMARY KEY (project_id, key)
        ) WITHOUT ROWID""",
        """CREATE TABLE visits (
            project_id TEXT NOT NULL,
            author TEXT NOT NULL,
            at TEXT NOT NULL,
            head TEXT NOT NULL,
            PRIMARY KEY (project_id, author)
        ) WITHOUT ROWID""",
    ],
    [
        """CREATE TABLE conversations (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            parent TEXT NOT NULL,
            branch TEXT NOT NULL,
            started_at REAL NOT NULL,
            ended_at REAL NOT NULL,
            exchanges INTEGER NOT NULL,
            generation TEXT NOT NULL,
            version TEXT NOT NULL,
            body TEXT NOT NULL,
            UNIQUE (owner, id)
        )""",
        "CREATE INDEX conversations_by_project ON conversations (owner, project_id, ended_at)",
        # Within a conversation, `seq` ascends with `position`: a changed exchange takes the later ones along.
        """CREATE TABLE exchanges (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            conversation INTEGER NOT NULL,
            position INTEGER NOT NULL,
            digest TEXT NOT NULL,
            at REAL NOT NULL,
            body TEXT NOT NULL,
            UNIQUE (conversation, position)
        )""",
        # Either one conversation by its id, or those begun before a time, in one project or in all.
        """CREATE TABLE forgotten_conversations (
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            before REAL NOT NULL,
            PRIMARY KEY (owner, id, project_id, before)
        ) WITHOUT ROWID""",
        """CREATE TABLE transcripts (
            owner TEXT NOT NULL,
            key TEXT NOT NULL,
            state TEXT NOT NULL,
            PRIMARY KEY (owner, key)
        )""",
    ],
    [
        # For a token that is not its author's first. A first one's author id follows from its hash.
        "CREATE TABLE token_authors (hash TEXT PRIMARY KEY, author_id TEXT NOT NULL)",
    ],
    # `upgrades.key_unassigned_by_author` runs before this one.
    [
        # Processes of versions 2 and 5 check the format only when they start, and would go on under their
        # old rules of privacy. Each of their calls needs one of these tables, and now fails.
        "ALTER TABLE sources RENAME TO source_folders",
        "ALTER TABLE revisions RENAME TO record_revisions",
        "ALTER TABLE exchanges RENAME TO conversation_exchanges",
        "ALTER TABLE tokens ADD COLUMN author_id TEXT NOT NULL DEFAULT ''",
        """UPDATE tokens SET author_id = coalesce(
            (SELECT author_id FROM token_authors WHERE token_authors.hash = tokens.hash),
            'token-' || substr(hash, 1, 16)
        )""",
        "DROP TABLE token_authors",
        "DROP TABLE token_marks",
        # `secret_hash` is that of a token, or of the owner's secret, which has no row.
        """CREATE TABLE browser_sign_ins (
            hash TEXT PRIMARY KEY,
            secret_hash TEXT NOT NULL,
            expires_at TEXT NOT NULL
        )""",
        "INSERT INTO browser_sign_ins SELECT * FROM sign_ins",
        "DROP TABLE sign_ins",
        # Every request to a gateway needs the first, and reading a file in version 2 needs the second.
        "ALTER TABLE tokens RENAME TO access_tokens",
        "ALTER TABLE project_names RENAME TO project_spellings",
        "CREATE TABLE erased (mark TEXT PRIMARY KEY) WITHOUT ROWID",
        "INSERT INTO erased SELECT uid FROM records WHERE state = 'purged'",
        # `commit_scope` is where the index had its repository's commits.
        "CREATE TABLE forgotten_sources (id TEXT PRIMARY KEY, commit_scope TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX conversations_by_id ON conversations (id)",
        # A client's session has one conversation for each project that it was held in.
        "ALTER TABLE conversations ADD COLUMN session TEXT NOT NULL DEFAULT ''",
        "UPDATE conversations SET session = id",
        "CREATE INDEX conversations_by_session ON conversations (owner, session)",
        # `conversations.merge.Row` explains these three.
        "ALTER TABLE conversation_exchanges ADD COLUMN place INTEGER NOT NULL DEFAULT -1",
        "ALTER TABLE conversation_exchanges ADD COLUMN is_checked INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE conversation_exchanges ADD COLUMN told_at REAL NOT NULL DEFAULT 0",
        "UPDATE conversation_exchanges SET place = position - 1",
        # What git said of a source when it was last seen. Both are NULL if only version 2 has seen it.
        "ALTER TABLE source_folders ADD COLUMN repository TEXT",
        "ALTER TABLE source_folders ADD COLUMN remote TEXT",
        """UPDATE source_folders SET (repository, remote) =
            (SELECT repository, remote FROM source_identities WHERE source_id = source_folders.id)""",
        "DROP TABLE source_identities",
        # The project that a project was once joined with. If `is_part`, it still counts as part of that one.
        "ALTER TABLE projects ADD COLUMN origin_id TEXT",
        "ALTER TABLE projects ADD COLUMN is_part INTEGER",
        """UPDATE projects SET (origin_id, is_part) =
            (SELECT origin_id, is_part FROM project_origins WHERE project_id = projects.id)""",
        "DROP TABLE project_origins",
        "ALTER TABLE conversations DROP COLUMN generation",
        "ALTER TABLE conversations DROP COLUMN version",
        "DELETE FROM meta WHERE key = 'conversations_changed'",
        # The unmerged branch of an active record.
        "ALTER TABLE records ADD COLUMN branch TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX records_on_branches ON records (scope, branch) WHERE branch != ''",
        # A record's links to notes: 1 if it is published, plus 2 if it is active and supersedes a note.
        "ALTER TABLE records ADD COLUMN note_links INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX records_with_notes ON records (scope, note_links) WHERE note_links != 0",
        """CREATE TABLE deliveries (
            author_id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            at TEXT NOT NULL,
            hook TEXT NOT NULL,
            source TEXT NOT NULL,
            tokens INTEGER NOT NULL
        )""",
        "CREATE INDEX deliveries_by_author ON deliveries (author_id, at)",
        # Every transcript is read again, which cleans what the earlier readers made of it.
        "DELETE FROM transcripts",
    ],
]

ID_COLUMNS = {
    "snapshots": "id",
    "records": "id",
    "record_revisions": "seq",
    "conversations": "number",
    "conversation_exchanges": "seq",
}
"""The auto-increment column of each table that has one. Its values are never used twice."""

CONTENT_TABLES = (
    *("projects", "project_spellings", "project_marks", "source_folders", "dismissals", "visits"),
    *("snapshots", "records", "record_revisions", "record_tags"),
    *("conversations", "conversation_exchanges", "transcripts", "deliveries"),
)
"""The tables that a restore replaces, parents first."""

ERASURE_TABLES = ("erased", "forgotten_conversations", "forgotten_sources")
"""The tables that list what was erased and must not come back."""

LASTING_TABLES = ("access_tokens", *ERASURE_TABLES)
"""The tables that a restore only adds to."""


def every_row(table: str, columns: Sequence[str]) -> str:
    """The query by which a table is copied. Only among sources does the order of rows mean anything."""
    order = " ORDER BY rowid" if table == "source_folders" else ""
    return f"SELECT {', '.join(columns)} FROM {table}{order}"
