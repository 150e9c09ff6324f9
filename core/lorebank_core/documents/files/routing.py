"""MemoryExchange's routing file: which domain of the bank covers which code."""

import re

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*ya?ml\b[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)", re.I | re.M | re.S)
_NAME = re.compile(r"""\s*["']?([\w.-]+)["']?\s*:(?=\s|\[|$)(.*)""")
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|(#.*)|([^\s,\[\]'"][^,\[\]#]*)""")

Routes = dict[str, list[str]]


def parse_routes(text: str) -> Routes:
    """Returns each domain's patterns, from the file's YAML fence.

    It is read line by line: files written for the original need not be valid YAML.
    """
    fence = _FENCE.search(text.replace("\r\n", "\n").replace("\r", "\n"))
    if not fence:
        return {}
    routes: Routes = {}
    patterns: list[str] = []
    for line in fence[2].split("\n"):
        if named := _NAME.match(line):
            patterns = routes.setdefault(named[1].casefold(), [])
            items = named[2]
        else:
            items = line.strip().removeprefix("- ")
        for single_quoted, double_quoted, _comment, bare in _ITEM.findall(items):
            pattern = (single_quoted or double_quoted or bare).strip()
            if pattern:
                patterns.append(pattern)
    return {name: patterns for name, patterns in routes.items() if patterns}


def domains_covering(routes: Routes, path: str) -> set[str]:
    path = path.replace("\\", "/").casefold()
    return {name for name, patterns in routes.items() if any(_covers(pattern, path) for pattern in patterns)}


def _covers(pattern: str, path: str) -> bool:
    """Whether a pattern occurs in the path. With stars, each of the pieces between them must occur."""
    pieces = re.split(r"\*+", pattern.replace("\\", "/").casefold().rstrip("/"))
    return bool(pattern.strip("/")) and all(piece.rstrip("/") in path for piece in pieces)
