"""The tools: thin vocabularies over one store and one search."""
