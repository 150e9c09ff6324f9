"""What agents remember: one model, kept as a log of revisions in SQLite."""
