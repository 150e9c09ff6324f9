"""Keeping stored text from passing for a reply's own structure."""

import re

_LINE_START = r"(?:^|(?<=[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]))"
_SEPARATOR = re.compile(
    rf"{_LINE_START}[ \t]*(?:--- *Result +\d+ *---|=== *\[\d+/\d+\] *MEMORY BANK:)[^\n]*"
    r"(?:\n(?:Source|Section|Domain|Tags|Lines):[^\n]*)*",
    re.MULTILINE | re.IGNORECASE,
)


def escape_separators(text: str) -> str:
    """Lines that look like a separator, and the headers under them, get markdown's escape."""
    return _SEPARATOR.sub(_escaped, text)


def _escaped(match: re.Match[str]) -> str:
    return re.sub(r"---|===|(?<=\n)\w+:", lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", match[0])
