"""Markdown files as documents. Their truth is on disk."""
