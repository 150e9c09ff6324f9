"""A module for each format, each of which says its text again in markdown.

Each line of a translation knows the line that it came from, and passages show the note's own lines. AsciiDoc
and Org have readers of our own, since Python's parsers for them are converters, read only headlines, or are
not yet stable.
"""
