"""Passages that have a topic's words and say nothing about it: tables of contents, templates and fixtures."""

import re
from functools import lru_cache

BOILERPLATE_FACTOR = 0.7

_PATHS = {
    "template": re.compile(r"(?:^|[/._-])template(?:/|[._-][^/]*$)|(?:^|/)_?templates/", re.IGNORECASE),
    "fixture": re.compile(
        r"(?:^|/)_*(?:\w+[-_])?(?:fixtures?|test[-_]?data|snapshots|mocks|tests?/[^/]+)_*/", re.IGNORECASE
    ),
}
# A line that is only a link within the notes, in markdown, Logseq, Org, AsciiDoc or reStructuredText.
_LINK_LINE = re.compile(
    r"^[\s>]*+(?:[-*+]|\d++[.)])?\s*+(?:\[[^]\n]*+\]\((?!https?:)[^)\n]*+\)|\[\[[^\n]*\]\]|xref:\S++\[[^]\n]*+\]"
    r"|:(?:doc|ref):`[^`\n]*+`)[ \t]*+$",
    re.MULTILINE,
)
_TOCTREE = re.compile(r"^\.\. toctree::.*+(?:\n(?:[ \t].*+)?(?=\n|$))*+", re.MULTILINE)
_SHARE_OF_LINKS = 0.6


class Boilerplate:
    """For one question, which may be about a template itself."""

    def __init__(self, question: str) -> None:
        self._sorts = tuple(sort for sort in _PATHS if sort not in question.lower())

    def factor(self, path: str, text: str) -> float:
        return BOILERPLATE_FACTOR if _is_of(self._sorts, path) or _is_table_of_contents(text) else 1.0


@lru_cache(maxsize=4096)
def _is_of(sorts: tuple[str, ...], path: str) -> bool:
    return any(_PATHS[sort].search(path) for sort in sorts)


def _is_table_of_contents(text: str) -> bool:
    links = [*_LINK_LINE.findall(text), *_TOCTREE.findall(text)]
    return sum(map(len, links)) >= _SHARE_OF_LINKS * len(text)
