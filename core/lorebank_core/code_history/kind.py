"""Commits as a kind of document."""

import re

import msgspec
from msgspec.structs import replace

from lorebank_core.code_history.changed_since import ChangedSince
from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.kept_commits import holds_repository
from lorebank_core.code_history.points import (
    IndexedCommits,
    StoredCommit,
    commit_document,
    commit_scope,
    path_term,
)
from lorebank_core.code_history.timeline import PastCommit, Timeline
from lorebank_core.errors import InvalidInputError, NotFoundError
from lorebank_core.index.protocol import Candidate, Index
from lorebank_core.progress import IndexerHandle
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.search.kind import HISTORY_PRIOR, Corpus, DocumentKind
from lorebank_core.text import one_line
from lorebank_core.values.call import STILL_READING, Call, pending_notices
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.projects import Project
from lorebank_core.values.search import Document, Hit, Query, Subject
from lorebank_core.values.times import Period, day_of
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

ADDRESS_PREFIX = "lorebank://commits/"

BARE_FACTOR = 0.85
"""The score factor for a commit with little more than a subject, which names a topic but says little."""
WHERE_FACTOR = 0.75
"""The score factor when the query asks where something is. A commit tells only where it once was."""
FILE_BOOST = 1.3
THIS_FILE_BONUS = 0.85
"""The score bonus for the current file's commits, if the query is about "this file"."""

_ID = re.compile(r"[0-9a-f]{7,64}")
_THIS_FILE = re.compile(r"\b(?:here|this (?:file|code|module|class|function))\b", re.IGNORECASE)
_WHERE = re.compile(r"^(?:where|which (?:file|folder)|где)\b|\blocation$|哪里|在哪|場所|どこ", re.IGNORECASE)
_PATHS_IN_HIT = 8
_SHORT_ID = 10
_LEAST_BODY = 80
_SUBJECTS = {
    Subject.ANYTHING: re.compile(""),
    Subject.COMMITS: re.compile(""),
    Subject.BUGS: re.compile(r"\b(?:fix|bug|hotfix)|修复|修正", re.IGNORECASE),
}


class CommitKind(DocumentKind):
    """The commits of the sources that are repositories. The indexer and the workers index them."""

    name = "commit"

    def __init__(
        self, workspace: Workspace, indexer: IndexerHandle, index: Index, timelines: Timelines, *, is_on: bool
    ) -> None:
        self._timelines = timelines
        self._workspace = workspace
        self._indexer = indexer
        self._index = index
        self._is_on = is_on

    def corpus(self, call: Call) -> Corpus:
        sources = self._sources_of(call)
        is_behind = any(map(holds_repository, self._timelines.wait(call, sources, for_commits=True)))
        notices = self._backlog(sources) or ([STILL_READING] if is_behind else [])
        return _CommitCorpus(call, self._workspace.layout_of(call).owners, self._histories(sources), notices)

    def covers(self, call: Call, source: Source) -> bool:
        """Whether a call may see commits of a source that it has waited for."""
        return source in self._sources_of(call) and bool(self._histories([source]))

    def timelines(self, call: Call) -> dict[Source, Timeline]:
        """Returns the timelines of the sources whose commits a call may see."""
        sources = self._sources_of(call)
        self._timelines.wait(call, sources)
        return self._histories(sources)

    def _sources_of(self, call: Call) -> list[Source]:
        return self._workspace.sources_of(call) if self._is_on and not call.caller.uses_original else []

    def _histories(self, sources: list[Source]) -> dict[Source, Timeline]:
        found = ((source, self._timelines.of(source)) for source in sources)
        return {
            source: timeline
            for source, timeline in found
            if timeline and timeline.past.head and timeline.root == source.path and not source.loose
        }

    def _backlog(self, sources: list[Source]) -> list[str]:
        progress = self._indexer.progress()
        behind = [each for each in sources if not progress.has_history_of(each.id) and holds_repository(each)]
        if pending := sum(
            progress.sources[each.id].pending_commits for each in behind if each.id in progress.sources
        ):
            return pending_notices("commit", pending)
        return [STILL_READING] if behind and not progress.problems else []

    def read(self, call: Call, address: str) -> Document | None:
        if not address.strip().startswith(ADDRESS_PREFIX):
            return None
        wanted = address.strip().removeprefix(ADDRESS_PREFIX).lower()
        if not _ID.fullmatch(wanted):
            raise InvalidInputError(
                f"Write a commit as {ADDRESS_PREFIX}ID, with at least 7 digits of its id."
            )
        # An id is as explicit as a path, and may come from a search of every project.
        for source, timeline in (self.timelines(call) | self.timelines(call.widened())).items():
            for commit in timeline.past.commits:
                if commit.subject and commit.id.startswith(wanted):
                    if not (passages := IndexedCommits(self._index, source).passages(commit.id)):
                        raise NotFoundError(
                            f"Commit {wanted[:12]} is not indexed yet. Try again in a moment."
                        )
                    project = self._workspace.project_of(source)
                    about = f"Commit {commit.id} by {commit.author} on {day_of(passages[0].authored_at)}"
                    message = _text_of(passages[0], [each.body for each in passages], len(passages[0].paths))
                    if commit.reverted_by is not None:
                        about += f", reverted in commit {timeline.past.commits[commit.reverted_by].id[:7]}"
                    text = f"{message}\n\n{about}"
                    return Document(
                        ADDRESS_PREFIX + commit.id,
                        f"commit {commit.id[:7]}",
                        project.name if project else None,
                        text,
                    )
        raise NotFoundError(f"Commit {wanted[:12]} is not among those that are kept; `git show` may have it.")


def commit_line(commit: PastCommit) -> str:
    """A commit as an item of a list."""
    about = f"commit {commit.id[:7]}, {day_of(commit.authored_at)}, {commit.author}"
    return f"- [{about}{', reverted' * (commit.reverted_by is not None)}] {commit.subject}"


class _CommitCorpus(Corpus):
    """The commits that a call's checkouts have now: no other branch's, and none from before a rebase."""

    one_hit_per_document = is_history = True

    def __init__(
        self,
        call: Call,
        owners: dict[str, Project],
        timelines: dict[Source, Timeline],
        notices: list[str],
    ) -> None:
        self._owners = owners
        self._notices = notices
        self._verified: dict[str, tuple[Timeline, int]] = {}
        self._is_about_file = False
        self._prior = HISTORY_PRIOR
        self._by_scope = {commit_scope(source): (source, timeline) for source, timeline in timelines.items()}
        self.scopes = list(self._by_scope)
        self._current_file = "/".join(HostPath.parse(call.path_in_project or call.path or "").parts)
        self.favoured_terms = [path_term(self._current_file)] if self._current_file else []

    def prepare(self, query: Query) -> None:
        self._is_about_file = _THIS_FILE.search(query.text) is not None
        self._prior = HISTORY_PRIOR * (WHERE_FACTOR if _WHERE.search(query.text) else 1.0)

    def boost(self, candidate: Candidate) -> float:
        payload = candidate.payload
        is_bare = len(payload["body"]) < _LEAST_BODY and not (payload["before"] or payload["after"])
        return (
            self._prior
            * (BARE_FACTOR if is_bare else 1.0)
            * (FILE_BOOST if self._has_changed_file(candidate) else 1.0)
        )

    def bonus(self, candidate: Candidate) -> float:
        return THIS_FILE_BONUS if self._is_about_file and self._has_changed_file(candidate) else 0.0

    def _has_changed_file(self, candidate: Candidate) -> bool:
        return any(term in candidate.terms for term in self.favoured_terms)

    def verify(self, candidate: Candidate) -> Hit | None:
        scope, stored = candidate.payload["scope"], msgspec.convert(candidate.payload, StoredCommit)
        source, timeline = self._by_scope[scope]
        project = self._owners.get(source.id)
        position = timeline.position_of(stored.commit)
        if position is None or not timeline.past.commits[position].subject:
            return None
        self._verified[ADDRESS_PREFIX + stored.commit] = timeline, position
        paths = tuple(sorted(stored.paths, key=lambda path: path != self._current_file))
        # The point is shared by all worktrees, and each has a `.mailmap` of its own.
        stored = replace(stored, paths=paths, author=timeline.past.commits[position].author)
        text = _text_of(stored, [stored.body], _PATHS_IN_HIT)
        lines, above = [], stored.before.count("\n") + 2 if stored.before else 0
        if stored.before or stored.after:
            lines = _text_of(stored, [stored.before, stored.body, stored.after], _PATHS_IN_HIT).split("\n")
        return Hit(
            address=ADDRESS_PREFIX + stored.commit,
            source=ADDRESS_PREFIX + stored.commit,
            project=project.name if project else None,
            label="commit",
            title=stored.subject,
            position=f"{stored.commit[:7]} by {stored.author}",
            headings=(f"commit {stored.commit[:7]}",),
            text=text,
            start_line=above + 1,
            end_line=above + text.count("\n") + 1,
            lines=lines,
            sections=((1, len(lines)),) if lines else (),
            byline=f"({project.name if project else 'no project'}), by {stored.author}",
            changed=stored.authored_at,
            short_source=ADDRESS_PREFIX + stored.commit[:_SHORT_ID],
        )

    def assess(self, hit: Hit) -> Hit:
        timeline, position = self._verified[hit.address]
        return replace(
            hit, flags=tuple(ChangedSince(timeline, shows_subjects=True).of_commit(hit.title, position))
        )

    def changed_in(self, period: Period, subject: Subject, most: int) -> list[str]:
        pattern = _SUBJECTS.get(subject)
        found = [
            (commit.authored_at, position, commit_document(scope, commit.id))
            for scope in self.scopes
            for position, commit in enumerate(self._by_scope[scope][1].past.commits)
            if pattern
            and commit.subject
            and period.holds(commit.authored_at)
            and pattern.search(commit.subject)
        ]
        return [document for _, _, document in sorted(found, reverse=True)[:most]]

    def cite(self, hit: Hit, query: Query, length: int) -> str:
        about = f"commit {hit.position}, {day_of(hit.changed or 0)}"
        flags = "".join(f"({line}) " for line in flag_lines(hit.flags))
        return f"- [{about}] {flags}{one_line(excerpt(hit.text, query, length // 2), length // 2)}"

    def finish(self, hits: list[Hit], corpus_size: int) -> list[str]:
        return self._notices


def _text_of(commit: StoredCommit, body: list[str], most_paths: int) -> str:
    paths = list(commit.paths[:most_paths])
    if more := len(commit.paths) - len(paths) + commit.more_paths:
        paths.append(f"and {more:,} more")
    files = f"Files: {', '.join(paths)}" if paths else ""
    return "\n\n".join(filter(None, [commit.subject, *body, files]))
