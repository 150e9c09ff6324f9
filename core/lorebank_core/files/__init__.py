"""Notes as documents. Their truth is on disk."""
