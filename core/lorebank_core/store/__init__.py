"""The SQLite database: the one thing that cannot be rebuilt."""
