"""The database, which is the one thing that cannot be rebuilt. All of its SQL is in this package."""
