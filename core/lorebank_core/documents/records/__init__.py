"""Records as documents. Their truth is the revision log."""
