"""What has become of published notes on a repository's trunks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from lorebank_core.errors import UnreadableFileError
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import as_input, path_from, read_blobs
from lorebank_core.git.program import GitError
from lorebank_core.system.reading import decode
from lorebank_core.values.publishing import KEY_PATTERN, NoteReport, Published, TrunkNote

_MOST_BYTES = 400_000
_MOST_VERSIONS = 100
_PATHS_AT_ONCE = 200
_LOG = (
    *("--literal-pathspecs", "log", "--first-parent", "-m", "--root", "--raw", "-z", "--no-abbrev"),
    *("--no-renames", "--no-follow", "--no-show-signature", "--no-color", "--format=%x01%H %ct"),
)


class _Change(NamedTuple):
    commit: str
    at: int
    blob: str
    """Empty if the commit deleted the file."""


def news_of(checkout: Checkout, trunks: Sequence[str], notes: Sequence[Published]) -> NoteReport:
    """Reports on the notes that a trunk has in a later state than the one given. Raises GitError."""
    if not (trunks and notes):
        return []
    dropped = _dropped(checkout, {each.commit for each in notes if each.is_merged})
    found: dict[Published, TrunkNote] = {}
    for tip in checkout.git("merge-base", "--independent", *trunks).decode().split():
        for note, news in _Trunk(checkout, tip).differing(notes):
            is_news = note.commit in dropped or (news.commit and _is_later(checkout, news, note))
            if is_news and (note not in found or news.committed_at > found[note].committed_at):
                found[note] = news
    return list(found.items())


def _dropped(checkout: Checkout, commits: set[str]) -> set[str]:
    """The commits that this clone has and no branch leads to, as after a reset or a forced push."""
    options = ("--ignore-missing", "--stdin", "--not", "--all")
    listed = checkout.git("rev-list", *options, given=as_input(commits)) if commits else b""
    return commits.intersection(listed.decode().split())


def _is_later(checkout: Checkout, news: TrunkNote, known: Published) -> bool:
    """A clone that lags behind has only earlier changes, and so can bring nothing back."""
    if news.committed_at > known.committed_at:
        return True
    with suppress(GitError):  # It fails if the known commit is no ancestor, or is not in this clone.
        checkout.git("merge-base", "--is-ancestor", known.commit, news.commit)
        return True
    return False


class _Trunk:
    def __init__(self, checkout: Checkout, tip: str) -> None:
        self._checkout = checkout
        self._tip = tip

    def differing(self, notes: Sequence[Published]) -> Iterator[tuple[Published, TrunkNote]]:
        blobs = self._blobs([each.path for each in notes])
        paths = {
            each: each.path
            if each.path in blobs or each.is_retired
            else self._paths_by_key.get(each.key, each.path)
            for each in notes
            if not each.is_merged or blobs.get(each.path, "") != each.blobs[-1]
        }
        changes = self._changes(sorted(set(paths.values())))
        latest = {each[-1].blob for each in changes.values()} - {""}
        texts = dict(read_blobs(self._checkout, latest, _MOST_BYTES))
        for note, path in paths.items():
            if path in changes:
                commit, at, blob = changes[path][-1]
                versions = tuple(each.blob for each in changes[path][-_MOST_VERSIONS:])
                with suppress(KeyError, UnreadableFileError):  # What cannot be read settles nothing.
                    yield (
                        note,
                        TrunkNote(path, versions, commit, at, decode(texts[blob]).text if blob else ""),
                    )
            else:
                yield note, TrunkNote(path, note.blobs[-1:], "", 0, "")

    def _blobs(self, paths: list[str]) -> dict[str, str]:
        found = {}
        for some in _batches(paths):
            listed = self._checkout.git("--literal-pathspecs", "ls-tree", "-z", self._tip, "--", *some)
            for about, _, name in (entry.partition(b"\t") for entry in listed.split(b"\0")[:-1]):
                found[path_from(name)] = about.decode().split()[2]
        return found

    @cached_property
    def _paths_by_key(self) -> dict[str, str]:
        """Finds the notes that were renamed or moved, before their merge or after it."""
        options = ("-I", "-o", "-z", "-E", "--no-color", "--no-line-number", "--no-column", "--no-textconv")
        try:
            listed = self._checkout.git(
                "grep", *options, KEY_PATTERN, self._tip, "--", "*.md", "*.rst", "*.adoc"
            )
        except GitError:  # It also fails when it finds nothing.
            return {}
        rows = (line.rpartition(b"\0") for line in listed.splitlines())
        paths = {found[-8:]: path_from(name.partition(b":")[2]) for name, _, found in rows if b":" in name}
        # A path with a control character could not be stored.
        return {
            key.decode(errors="replace"): path for key, path in paths.items() if path and path.isprintable()
        }

    def _changes(self, paths: list[str]) -> dict[str, list[_Change]]:
        """Each path's changes, the oldest first."""
        changes: dict[str, list[_Change]] = {}
        for some in _batches(paths):
            for entry in reversed(self._checkout.git(*_LOG, self._tip, "--", *some).split(b"\x01")[1:]):
                head, *fields = entry.split(b"\0")
                commit, at = head.decode().split()
                for about, name in zip(fields[::2], fields[1::2], strict=False):
                    blob = about.decode().split()[3]
                    change = _Change(commit, int(at), blob if blob.strip("0") else "")
                    changes.setdefault(path_from(name), []).append(change)
        return changes


def _batches(paths: list[str]) -> Iterator[list[str]]:
    return (paths[at : at + _PATHS_AT_ONCE] for at in range(0, len(paths), _PATHS_AT_ONCE))
