"""Keyword analysis: from text to terms, and their BM25 weights."""
