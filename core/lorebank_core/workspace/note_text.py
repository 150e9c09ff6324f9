"""A note's text, as it is indexed and served. Every reader of notes takes it from here."""

from dataclasses import replace
from pathlib import Path

from lorebank_core.credentials.detector import redacted
from lorebank_core.system.reading import Decoded, decode, read_bytes


def decode_note(data: bytes) -> Decoded:
    """Decodes a note and redacts its secrets, keeping the line numbers. Raises as `decode` does."""
    decoded = decode(data)
    return replace(decoded, text=redacted(decoded.text))


def read_note_text(path: Path) -> str:
    """Reads a note's text, with its secrets redacted. Raises as `read_bytes` and `decode` do."""
    return decode_note(read_bytes(path)).text
