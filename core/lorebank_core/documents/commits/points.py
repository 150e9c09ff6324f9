"""How a commit is kept in the index: as one point, which all worktrees of its repository share."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from lorebank_core.analysis.analyser import query_words, term_id
from lorebank_core.credentials.detector import redacted
from lorebank_core.documents.points import DOCUMENT_FIELD, PointDraft, of_documents
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import Commit
from lorebank_core.index.protocol import Delete, Filter, Index, point_id
from lorebank_core.markup.chunker import Chunk
from lorebank_core.text import one_line, split_lines
from lorebank_core.timeline.kept_commits import is_hidden
from lorebank_core.workspace.sources import Source

_MESSAGE_LENGTH = 2000
_EMBEDDED_LENGTH = 160
"""The subject and the body's start say what a commit is about, and thousands are to be embedded."""
_MOST_PATHS = 30
_MOST_PATHS_AS_KEYWORDS = 8
_MOST_PATHS_AS_TERMS = 100
_ID_LENGTHS = (7, 8, 9, 10, 11, 12, None)
_TRAILERS = ("co-authored-by:", "signed-off-by:", "reviewed-by:", "change-id:", "🤖 generated with")


class StoredCommit(Struct, frozen=True):
    """A commit, as a point's payload holds it."""

    commit: str
    author: str
    authored_at: int
    message: str
    paths: tuple[str, ...]
    more_paths: int


@lru_cache(maxsize=1024)
def commit_scope(source: Source) -> str:
    checkout = checkout_at(source.folder)
    shared = checkout.common_folder if checkout else Path(source.worktree_of or source.folder / ".git")
    return f"commits:{Source.at(shared, source.excludes, prefix=source.prefix).id}"


def commit_document(scope: str, commit: str) -> str:
    return f"{scope}:{commit}"


def path_term(path: str) -> int:
    """Marks the commits that changed a path."""
    return term_id(f"changes {path}")


def commit_draft(source: Source, commit: Commit, changed: Iterable[str]) -> PointDraft:
    paths = [path for path in changed if not is_hidden(source, path)]
    lines = split_lines(redacted(commit.message))
    message = "\n".join(line for line in lines if not line.lower().startswith(_TRAILERS)).strip()
    if len(message) > _MESSAGE_LENGTH:
        message = f"{message[:_MESSAGE_LENGTH]}…"
    author = one_line(commit.author, 120)
    shown = tuple(one_line(path) for path in paths[:_MOST_PATHS])
    stored = StoredCommit(commit.id, author, commit.authored_at, message, shown, len(paths) - len(shown))
    keywords = "\n".join([message, author, *paths[:_MOST_PATHS_AS_KEYWORDS]])
    ids = (word.whole for length in _ID_LENGTHS for word in query_words(commit.id[:length]))
    terms = dict.fromkeys([*filter(None, ids), *map(path_term, paths[:_MOST_PATHS_AS_TERMS])], 1.0)
    scope = commit_scope(source)
    document = commit_document(scope, commit.id)
    chunk = Chunk("", (), 1, 1, one_line(message, _EMBEDDED_LENGTH), keywords)
    return PointDraft(
        point_id(document), scope, document, chunk, msgspec.to_builtins(stored), extra_terms=terms
    )


class IndexedCommits:
    """One repository's part of the index."""

    def __init__(self, index: Index, source: Source) -> None:
        self._index = index
        self.scope = commit_scope(source)

    def count(self) -> int:
        return self._index.count(self._of(None))

    def ids(self, among: Iterable[str] | None = None) -> set[str]:
        points = self._index.scan(self._of(among), [DOCUMENT_FIELD])
        return {point.payload[DOCUMENT_FIELD].rpartition(":")[2] for point in points}

    def authors(self) -> dict[str, str]:
        """By commit."""
        points = self._index.scan(self._of(None), ["commit", "author"])
        return {point.payload["commit"]: point.payload["author"] for point in points}

    def get(self, commit: str) -> StoredCommit | None:
        points = self._index.scan(self._of([commit]), list(StoredCommit.__struct_fields__))
        return msgspec.convert(points[0].payload, StoredCommit) if points else None

    def remove(self, commits: Iterable[str] | None = None) -> None:
        self._index.apply([Delete(self._of(commits))])

    def _of(self, commits: Iterable[str] | None) -> Filter:
        if commits is None:
            return Filter({"scope": [self.scope]})
        return of_documents(commit_document(self.scope, each) for each in commits)
