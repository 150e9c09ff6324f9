"""Which folders are served, and which project each belongs to."""
