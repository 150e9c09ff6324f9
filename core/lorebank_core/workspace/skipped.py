"""What to tell a user of something that was passed over: why, and how to have it indexed."""

import os
import shlex

from lorebank_core.text import count_of
from lorebank_core.values.status import SkippedPath
from lorebank_core.workspace.rules import Verdict
from lorebank_core.workspace.tracked import Tracked

_MAX_UNREAD = 20


def by_rule(path: str, verdict: Verdict, tracked: Tracked) -> SkippedPath:
    """Explains why the notes at a path were left out by the rules."""
    if verdict is Verdict.REPOSITORY:
        return SkippedPath(path, "it is a repository of its own", _serve(path))
    if verdict is Verdict.THIRD_PARTY:
        return SkippedPath(path, "it holds other people's code", _serve(path))
    reason = "git ignores it" if verdict is Verdict.IGNORED else "its folder is named like build output"
    if tracked.problem:
        remedy = "Install git, or mount the repository's git folder, so that what it tracks counts."
        return SkippedPath(path, f"{reason}, and {tracked.problem}", remedy)
    if os.path.isdir(path):
        return SkippedPath(path, reason, f"{_serve(path)} Notes that git tracks there count by themselves.")
    return SkippedPath(path, reason, "Track it with `git add --force`, or move it.")


def link_out(path: str) -> SkippedPath:
    target = os.path.realpath(path)
    if not os.path.exists(target):
        return SkippedPath(path, "it is a link that leads nowhere", "Mend the link, or mount its target.")
    folder = target if os.path.isdir(target) else os.path.dirname(target)
    return SkippedPath(path, "it is a link that leads out of the source", _serve(folder))


def unread(folder: str, paths: list[str]) -> list[SkippedPath]:
    """Explains why prose files in a folder are not read. The last one listed also counts the rest."""
    named = []
    for number, path in enumerate(paths[:_MAX_UNREAD], start=1):
        if path.lower().endswith(".txt"):
            reason = "plain text is read only in a folder such as docs, or under a name such as README"
            remedy = "Move it there, or --exclude it."
        else:
            reason = "its format is not read"
            remedy = "Convert it to markdown, reStructuredText, AsciiDoc or Org, or --exclude it."
        if number == _MAX_UNREAD < len(paths):
            reason += f"; {count_of(len(paths) - number, 'more file')} of prose went unread too"
        named.append(SkippedPath(os.path.join(folder, *path.split("/")), reason, remedy))
    return named


def _serve(folder: str) -> str:
    return f"Serve it with --source-path {shlex.quote(folder)}."
