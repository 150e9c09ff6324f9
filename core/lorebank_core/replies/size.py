"""The size of a text in a reply: about four units for each token, whatever its script."""

import bisect

UNITS_PER_TOKEN = 4

# The first bytes, in UTF-8, of the characters from U+0800 on: Chinese, Japanese, Korean, Thai, emoji.
_NOT_WIDE = bytes(range(0xE0))


def size_of(text: str) -> int:
    """Returns a text's size: 1 per ASCII character, and more for characters that use up tokens faster.

    A Chinese character is about a token, and so counts 4. A Cyrillic, Greek or Arabic letter counts 1.5.
    """
    if text.isascii():
        return len(text)
    data = text.encode(errors="replace")
    wide = len(data.translate(None, _NOT_WIDE))
    others = len(data) - len(text) - 2 * wide
    return len(text) + (UNITS_PER_TOKEN - 1) * wide + (others + 1) // 2


def start_within(text: str, size: int) -> str:
    """The longest start of a text that has at most this size."""
    text = text[: max(size, 0)]
    if size_of(text) <= size:
        return text
    return text[: bisect.bisect_right(range(1, len(text)), size, key=lambda end: size_of(text[:end]))]
