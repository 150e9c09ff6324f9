"""A project as a whole: its briefing, its readable pages, and its checks."""
