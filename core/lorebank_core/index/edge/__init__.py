"""Qdrant Edge, shared between processes through a small host process."""
