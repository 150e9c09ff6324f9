"""Which commits are kept as memory, and which paths may be named."""

import re

from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import Commit
from lorebank_core.workspace import names
from lorebank_core.workspace.rules import is_excluded
from lorebank_core.workspace.sources import Source

MOST_KEPT = 5000

_BOT = re.compile(
    r"\[bot\]|(?:^|[\s_-])bot(?:$|@)|^(?:dependabot|renovate|greenkeeper|github[ -]actions?)\b"
    r"|^semantic-release|^actions?@github\.com",
    re.IGNORECASE,
)
_MERGE_SUBJECT = re.compile(
    r"Merge (?:branch|remote|pull request|tag|commit|[0-9a-f]{7,}|\S+ into)|Merged (?:in|PR) "
)
_MERGE_OF_A_BOT = re.compile(r"[/'](?:dependabot|renovate)/")
_MERGE_FILLER = re.compile(r"#|\t|Conflicts:|See merge request|[\w-]+-by:", re.IGNORECASE)


def holds_repository(source: Source) -> bool:
    return not source.loose and checkout_at(source.folder) is not None


def is_hidden(source: Source, path: str) -> bool:
    """Whether a path within a source is personal or excluded. It need not exist any more."""
    return any(map(names.is_personal, path.split("/")[:-1])) or is_excluded(source, path)


def is_kept(source: Source, commit: Commit, paths: list[str] | None) -> bool:
    """Whether a commit is kept as memory. One that changed only hidden paths is about those, so it is hidden
    too. `paths` is None if they are unknown."""
    if (
        not commit.message
        or _BOT.search(commit.author)
        or _BOT.search(commit.email)
        or _is_bare_merge(commit)
    ):
        return False
    if paths is None:
        return not source.excludes
    return not paths or not all(is_hidden(source, path) for path in paths)


def subject_of(commit: Commit) -> str:
    """Returns a commit's subject. For a merge, that is the first line that git did not write itself."""
    subject, *body = commit.message.split("\n")
    own = (line for line in body if line.strip() and not _MERGE_FILLER.match(line))
    return next(own, "") if len(commit.parents) > 1 and _MERGE_SUBJECT.match(subject) else subject


def _is_bare_merge(commit: Commit) -> bool:
    is_of_a_bot = len(commit.parents) > 1 and _MERGE_OF_A_BOT.search(commit.message.partition("\n")[0])
    return bool(is_of_a_bot) or not subject_of(commit)
