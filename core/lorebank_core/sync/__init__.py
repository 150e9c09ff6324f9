"""Keeping the index in step with the kinds of document that the database holds."""
