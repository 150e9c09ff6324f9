"""Small helpers for text. Those that put users' text into ours keep it from passing for ours."""

import unicodedata


def one_line(text: str, length: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def quoted(text: str) -> str:
    """The text as a block quote, in which no line can pass for one of our headings."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fold_name(name: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFC", name).casefold().strip()
