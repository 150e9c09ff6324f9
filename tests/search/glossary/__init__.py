"""A whole small kind of document, which `test_kinds.py` adds to a copy of core."""
