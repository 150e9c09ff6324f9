"""Making a reply fit: the budget, and excerpts."""
