"""A module for each format, each of which says its text again in markdown."""
