"""The kinds of document that a search covers, each behind one protocol."""
