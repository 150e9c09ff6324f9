"""Putting some commits into the index."""

from lorebank_core.documents.commits.points import commit_drafts
from lorebank_core.documents.points import PointBuilder
from lorebank_core.errors import UnavailableError
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import changed_paths, commits_with_ids
from lorebank_core.git.program import GitError
from lorebank_core.index.protocol import Index, Upsert
from lorebank_core.jobs import Job


def index_commits(job: Job, index: Index, builder: PointBuilder) -> None:
    if not (checkout := checkout_at(job.source.folder)):
        return
    try:
        commits = commits_with_ids(checkout, job.commits)
        changes = changed_paths(checkout, [commit.id for commit in commits])
    except GitError as error:
        raise UnavailableError(str(error)) from error
    drafts = [
        draft
        for each in commits
        for draft in commit_drafts(
            job.source, each, (change.path for change in changes.get(each.id, ())), builder
        )
    ]
    if points := builder.points(drafts, with_vectors=True, reuse=not job.force):
        index.apply([Upsert(points)])
