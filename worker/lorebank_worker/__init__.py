"""Brings one file into the index."""
