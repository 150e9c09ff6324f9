"""The search index: the Index protocol and its back ends."""
