"""Users' files: which ones count, and how they are read. Nothing here writes."""
