"""How a commit is kept in the index: a point for each passage, shared by its repository's worktrees."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.analysis.analyser import query_words, term_id
from lorebank_core.code_history.kept_commits import is_hidden
from lorebank_core.credentials.detector import redacted
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import Commit
from lorebank_core.index.protocol import Delete, Filter, Index, point_id
from lorebank_core.markup.chunker import Chunk
from lorebank_core.search.points import DOCUMENT_FIELD, PART_FIELD, PointBuilder, PointDraft, of_documents
from lorebank_core.text import one_line, split_lines
from lorebank_core.workspace.sources import Source

_MESSAGE_LENGTH = 50_000
_SUBJECT_LENGTH = 300
_AROUND_LENGTH = 5000
_MOST_PATHS = 30
_MOST_PATHS_AS_KEYWORDS = 8
_MOST_PATHS_AS_TERMS = 100
_ID_LENGTHS = (7, 8, 9, 10, 11, 12, None)
_TRAILERS = ("co-authored-by:", "signed-off-by:", "reviewed-by:", "change-id:", "🤖 generated with")


class StoredCommit(Struct, frozen=True):
    """A passage of a commit, as a point's payload holds it."""

    commit: str
    author: str
    authored_at: int
    subject: str
    body: str
    """The part of the commit's body that this point stands for."""
    paths: tuple[str, ...]
    more_paths: int
    part: int
    """The passage's number, from 0."""
    before: str = ""
    after: str = ""
    """The body on either side of the passage, as far as a hit may show it."""


@lru_cache(maxsize=1024)
def commit_scope(source: Source) -> str:
    checkout = checkout_at(source.folder)
    shared = checkout.common_folder if checkout else Path(source.worktree_of or source.folder / ".git")
    return f"commits:{Source.at(shared, source.excludes, prefix=source.prefix).id}"


def commit_document(scope: str, commit: str) -> str:
    return f"{scope}:{commit}"


def path_term(path: str) -> int:
    """Returns the index term that marks the commits which changed a path."""
    return term_id(f"changes {path}")


def commit_drafts(
    source: Source, commit: Commit, changed: Iterable[str], builder: PointBuilder
) -> list[PointDraft]:
    """Makes a commit's points. Each passage is searched under the subject, as a note's is under headings."""
    paths = [path for path in changed if not is_hidden(source, path)]
    lines = split_lines(redacted(commit.message[:_MESSAGE_LENGTH]))
    subject, *rest = [line for line in lines if not line.lower().startswith(_TRAILERS)] or [""]
    if len(subject) > _SUBJECT_LENGTH:
        subject, rest = one_line(subject, _SUBJECT_LENGTH), [subject, *rest]
    # The blank line keeps a body that starts with --- from being taken for front matter.
    body = builder.chunk("\n".join(["", *rest]), with_vectors=True).chunks or [Chunk("", (), 1, 1, "", "")]
    author, scope = one_line(commit.author, 120), commit_scope(source)
    document, shown = commit_document(scope, commit.id), tuple(map(one_line, paths[:_MOST_PATHS]))
    ids = (word.whole for length in _ID_LENGTHS for word in query_words(commit.id[:length]))
    path_terms = dict.fromkeys(map(path_term, paths[:_MOST_PATHS_AS_TERMS]), 1.0)
    first = StoredCommit(
        commit.id, author, commit.authored_at, subject, "", shown, len(paths) - len(shown), 0
    )
    return [
        PointDraft(
            point_id(document, number),
            scope,
            document,
            Chunk("", (), 1, 1, f"{subject}\n{chunk.embedded}".strip(), f"{subject}\n{chunk.keywords}"),
            msgspec.to_builtins(replace(first, body=chunk.text, part=number, **_around(body, number))),
            "" if number else "\n".join([author, *paths[:_MOST_PATHS_AS_KEYWORDS]]),
            path_terms if number else path_terms | dict.fromkeys(filter(None, ids), 1.0),
        )
        for number, chunk in enumerate(body)
    ]


def _around(body: list[Chunk], number: int) -> dict[str, str]:
    def nearest(chunks: list[Chunk]) -> list[str]:
        sizes = accumulate(len(chunk.text) for chunk in chunks)
        texts = [chunk.text for chunk, size in zip(chunks, sizes, strict=True) if size <= _AROUND_LENGTH]
        return texts + ["…"] * (len(texts) < len(chunks))

    before, after = nearest(body[:number][::-1]), nearest(body[number + 1 :])
    return {"before": "\n\n".join(reversed(before)), "after": "\n\n".join(after)}


class IndexedCommits:
    """One repository's part of the index."""

    def __init__(self, index: Index, source: Source) -> None:
        self._index = index
        self.scope = commit_scope(source)

    def count(self) -> int:
        return self._index.count(self._first_of(None))

    def ids(self, among: Iterable[str] | None = None) -> set[str]:
        points = self._index.scan(self._first_of(among), [DOCUMENT_FIELD])
        return {point.payload[DOCUMENT_FIELD].rpartition(":")[2] for point in points}

    def authors(self) -> dict[str, str]:
        """Returns the author of each commit, keyed by commit id."""
        points = self._index.scan(self._first_of(None), ["commit", "author"])
        return {point.payload["commit"]: point.payload["author"] for point in points}

    def passages(self, commit: str) -> list[StoredCommit]:
        points = self._index.scan(self._of([commit]), list(StoredCommit.__struct_fields__))
        return sorted(
            (msgspec.convert(each.payload, StoredCommit) for each in points), key=lambda each: each.part
        )

    def remove(self, commits: Iterable[str] | None = None) -> None:
        self._index.apply([Delete(self._of(commits))])

    def _first_of(self, commits: Iterable[str] | None) -> Filter:
        return replace(self._of(commits), between={PART_FIELD: (0, 0)})

    def _of(self, commits: Iterable[str] | None) -> Filter:
        if commits is None:
            return Filter({"scope": [self.scope]})
        return of_documents(commit_document(self.scope, each) for each in commits)
