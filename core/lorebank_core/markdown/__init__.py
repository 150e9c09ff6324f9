"""Parsing markdown, and cutting it into passages that fit the embedding model."""
