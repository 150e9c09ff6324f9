"""Factors for a note's score: up for the caller's current file, and down for boilerplate."""

import re
from functools import lru_cache
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.indexed_files import Passage
from lorebank_core.files.routing import Routes, domains_covering, parse_routes
from lorebank_core.system.reading import read_text
from lorebank_core.values.search import ROOT_DOMAIN
from lorebank_core.workspace import names
from lorebank_core.workspace.globs import covers_file
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.sources import Source

DOMAIN_BOOST = 1.3
INSTRUCTION_BOOST = 1.2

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


def domain_of(path: str) -> str:
    """The name in `domains/NAME/…`, at the top of a source or of its bank."""
    parts = path.split("/")
    bank = next((at for at, part in enumerate(parts[:3]) if names.is_bank_name(part)), None)
    if bank is not None:
        parts = parts[bank + 1 :]
    if len(parts) < 2 or parts[0].lower() != "domains":
        return ROOT_DOMAIN
    return parts[1] if len(parts) > 2 else parts[1].partition(".")[0]


class Boosts:
    """The boosts of one source's notes, for the file that the caller is working on."""

    def __init__(self, source: Source, current_file: str, in_project: str | None) -> None:
        """`in_project` is the file's path from the project's root, where that is known."""
        self._parts = [part.casefold() for part in HostPath.parse(in_project or current_file).parts]
        self._from_root = in_project is not None or not HostPath.parse(current_file).anchor
        self._routes = _routes_of(source)
        self._routed = domains_covering(self._routes, current_file)
        self._matched: dict[tuple[str, ...], bool] = {}

    def of(self, passage: Passage) -> float:
        domain = domain_of(passage.path).casefold()
        in_domain = domain in self._routed if self._routes else self._is_near(domain, passage.path)
        if passage.apply_to:
            applies = self._matches(passage.apply_to)
        else:
            concerns_it = bool(self._routed) or not self._routes
            applies = concerns_it and passage.path.lower().endswith(".instructions.md")
        return (DOMAIN_BOOST if in_domain else 1.0) * (INSTRUCTION_BOOST if applies else 1.0)

    def singles_out(self, globs: tuple[str, ...]) -> bool:
        """Whether some of these globs cover the file, besides those that cover every file."""
        return self._matches(tuple(glob for glob in globs if glob.strip("*/.")))

    def _is_near(self, domain: str, path: str) -> bool:
        """Whether the caller's file names the domain or lies under the note's folder. Used without routes."""
        if domain != ROOT_DOMAIN:
            return any(domain == part or domain in re.split(r"[\W_]+", part) for part in self._parts)
        folder = path.casefold().split("/")[:-1]
        return bool(folder) and self._parts[: len(folder)] == folder

    def _matches(self, globs: tuple[str, ...]) -> bool:
        if globs not in self._matched:
            self._matched[globs] = covers_file(
                globs, "/".join(self._parts), from_any_folder=not self._from_root
            )
        return self._matched[globs]


def _routes_of(source: Source) -> Routes:
    for folder in filter(None, (source.folder, names.bank_in(source.folder))):
        if name := names.names_in(folder).get(names.ROUTING_FILE.lower()):
            try:
                return parse_routes(read_text(Path(folder, name)))
            except (FileNotFoundError, UnreadableFileError):
                continue  # The file is indexed too, and its failure is reported there.
    return {}


class Boilerplate:
    """Lowers the score of boilerplate for one question, unless it asks for that sort, such as a template."""

    def __init__(self, question: str) -> None:
        self._sorts = tuple(sort for sort in _PATHS if sort not in question.lower())

    def factor(self, path: str, is_contents: bool) -> float:
        return BOILERPLATE_FACTOR if is_contents or _is_of(self._sorts, path) else 1.0


@lru_cache(maxsize=4096)
def _is_of(sorts: tuple[str, ...], path: str) -> bool:
    return any(_PATHS[sort].search(path) for sort in sorts)


def is_table_of_contents(text: str) -> bool:
    links = [*_LINK_LINE.findall(text), *_TOCTREE.findall(text)]
    return sum(map(len, links)) >= _SHARE_OF_LINKS * len(text)
