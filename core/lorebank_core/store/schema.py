"""Numbered migrations: the n-th takes a database from version n-1 to n. Append; never edit a released one."""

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
    ],
]
