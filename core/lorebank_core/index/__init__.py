"""The Index seam, what is kept in it, and its back ends."""
