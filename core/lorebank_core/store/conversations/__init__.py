"""The tables of conversations, and merging a transcript into them within one transaction."""
