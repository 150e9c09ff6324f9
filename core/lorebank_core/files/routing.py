"""MemoryExchange's routing file: which domain of the bank covers which code."""

import re
from collections.abc import Iterator
from itertools import islice

from lorebank_core.values.patterns import LIST_LIMIT

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*ya?ml\b[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)", re.I | re.M | re.S)
_NAME = re.compile(r"""\s*["']?([\w.-]+)["']?\s*:(?=\s|\[|$)(.*)""")
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|(#.*)|([^\s,\[\]'"][^,\[\]#]*)""")

Routes = dict[str, list[str]]


def parse_routes(text: str) -> Routes:
    """Returns each domain's patterns, from the file's YAML fence, as far as the limit allows."""
    found = list(islice(_routes_in(text), LIST_LIMIT.patterns))
    kept, _ = LIST_LIMIT.apply(pattern for _, pattern in found)
    routes: Routes = {}
    for name, pattern in found[: len(kept)]:
        routes.setdefault(name, []).append(pattern)
    return routes


def routing_warning(text: str) -> str | None:
    kept, is_whole = LIST_LIMIT.apply(pattern for _, pattern in _routes_in(text))
    return None if is_whole else LIST_LIMIT.warning(kept)


def _routes_in(text: str) -> Iterator[tuple[str, str]]:
    """Yields domains with one pattern each.

    The fence is read line by line: files written for the original need not be valid YAML.
    """
    fence = _FENCE.search(text.replace("\r\n", "\n").replace("\r", "\n"))
    name = None
    for line in fence[2].split("\n") if fence else ():
        if named := _NAME.match(line):
            name, items = named[1].casefold(), named[2]
        else:
            items = line.strip().removeprefix("- ")
        for item in _ITEM.finditer(items):
            pattern = (item[1] or item[2] or item[4] or "").strip()
            if name and pattern:
                yield name, pattern


def domains_covering(routes: Routes, path: str) -> set[str]:
    path = path.replace("\\", "/").casefold()
    return {name for name, patterns in routes.items() if any(_covers(pattern, path) for pattern in patterns)}


def _covers(pattern: str, path: str) -> bool:
    """Whether a pattern occurs in the path. With stars, each of the pieces between them must occur."""
    pieces = re.split(r"\*+", pattern.replace("\\", "/").casefold().rstrip("/"))
    return bool(pattern.strip("/")) and all(piece.rstrip("/") in path for piece in pieces)
