"""Finds the files that differ from the index and queues them."""
