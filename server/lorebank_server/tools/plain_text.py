"""Escaping stored text, so that it cannot pass for a reply's own structure."""

import re

_LINE_START = r"(?:^|(?<=[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]))"
_HEADERS = "Source|Section|Domain|Tags|Lines|Whole section|Status|Changed|Ended|Outdated|Match"
_SEPARATOR = re.compile(
    rf"{_LINE_START}[ \t]*(?:--- *Result +\d+ *---|=== *\[\d+/\d+\] *MEMORY BANK:)[^\n]*"
    rf"(?:\n(?:{_HEADERS}):[^\n]*)*",
    re.MULTILINE | re.IGNORECASE,
)
_SEPARATOR_WORD = re.compile(r"--- *(?i:Result)|=== *\[")
"""A pre-check for a separator, far quicker to search for than the full pattern."""


def escape_separators(text: str) -> str:
    """Puts markdown's backslash in lines that look like a separator, and in the headers under them."""
    may_have_one = ("---" in text or "===" in text) and _SEPARATOR_WORD.search(text)
    return _SEPARATOR.sub(_escaped, text) if may_have_one else text


def _escaped(match: re.Match[str]) -> str:
    """Puts a backslash before the last character of each `---`, `===` and header name."""
    return re.sub(r"---|===|(?<=\n)[\w ]+:", lambda found: f"{found[0][:-1]}\\{found[0][-1]}", match[0])
