"""Which flags are sure enough to fail a build. A search can afford a flag that is only a reason to look.

A name that the code merely used is as likely another project's, and lives on there.
"""

import posixpath
import re
from functools import cache

from lorebank_core.code_history.mentions import is_customary_file, is_file_name
from lorebank_core.code_history.timeline import Timeline
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.program import GitError
from lorebank_core.values.flags import Flag, Label
from lorebank_indexer.code_history.code_files import vouches_for_names
from lorebank_indexer.code_history.commit_changes import Losses, read_changes
from lorebank_indexer.code_history.edits import name_declared_by

_LONGEST_LINE = 300
_INTRODUCING = (
    r"(?:(?:\b(?:type|trait|const|let|var|val)|#define) "
    r"|(?:environ|[gG]etenv|\benv|ENV)\b[^,=]{0,10}?[.\"']"
    r"|(?:add_argument|[oO]ption|[fF]lag)[^=]{0,40}?[\"'](?:-\w, )?-{0,2}"
    r"|^--(?=[\w-]+\)))"
)
"""What stands before a type, a constant, a variable of the environment or a flag, where it is brought in."""
_LOCAL = re.compile(r"\s+(?:(?:const|let|var) ([a-z]\w*)|([a-z]\w*)=.*,\s*$)")
"""A local variable or a keyword argument. Each looks like a declaration, but offers readers no name."""
_COMMENT = re.compile(r"\s*(?:#+|//+|/?\*+) ")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*")
_OF_THE_PAST = re.compile(
    r"\b(?:previously|formerly|originally|no longer|deprecated)\b"
    r"|^\W*(?:#\d+|Added|Changed|Fixed|Updated)\b(?![*:])",
    re.IGNORECASE,
)


class Certainty:
    """`losses` are those of the change that is judged. Without one, each flag's own commit is read."""

    def __init__(self, checkout: Checkout, timeline: Timeline, losses: Losses | None) -> None:
        self._checkout = checkout
        self._timeline = timeline
        self._losses = losses
        self._losses_of = cache(self._read)
        self._is_still_spelt = cache(self._is_spelt)

    def is_sure(self, note: str, flag: Flag, line: str) -> bool:
        """Whether a line is false, and not merely history."""
        if _OF_THE_PAST.search(line):
            return False
        if flag.label is Label.CHANGED:  # A plain word is the name of many things.
            return not _PLAIN_WORD.fullmatch(flag.subject)
        if flag.since is None:  # That one other file has the name is only a guess.
            return False
        path = posixpath.normpath(flag.subject)
        if self._timeline.gone_paths_ending_in(path.rpartition("/")[2]):
            if self._has_namesake(path, flag) or self._is_ignored(path):
                return False
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(note), path))
            # The last steps of a folder's path may as well be a package's name or a repository's.
            is_whole = any(map(self._timeline.removal_of_path, (path.lstrip("/"), beside)))
            is_ours = bool(flag.replacement) if is_customary_file(path) else is_whole or is_file_name(path)
            return is_ours and not self._is_still_spelt(path, flag.replacement)
        return bool(flag.replacement) or _was_declared(
            flag.subject, self._losses or self._losses_of(flag.commit)
        )

    def _has_namesake(self, path: str, flag: Flag) -> bool:
        """Whether the path also fits a file that is there, such as a template for the reader's project."""
        return any(each != flag.replacement for each in self._timeline.paths_ending_in(path))

    def _is_ignored(self, path: str) -> bool:
        """Whether a file has only left git, and is now made by a build or by each developer."""
        gone = "\0".join(self._timeline.gone_paths_ending_in(path))
        try:
            return bool(
                self._checkout.git("check-ignore", "--no-index", "-z", "--stdin", given=gone.encode())
            )
        except GitError:  # This is also how git says that it ignores none.
            return False

    def _is_spelt(self, path: str, replacement: str | None) -> bool:
        """Whether the product's code still has a path, as it does for a file that it writes for its users."""
        plainly = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        try:
            found = self._checkout.git("grep", *plainly, "--untracked", "-zIF", "-e", path)
        except GitError:  # This is also how git says that it has found nothing.
            return False
        spelt = re.compile(rf"(?<![\w.-]){re.escape(path)}(?!\.?[\w-])")
        # The new path may end in the old one.
        new = replacement if replacement and path in replacement else "\0"
        lines = (each.partition("\0") for each in found.decode(errors="replace").split("\n"))
        return any(
            spelt.search(line.replace(new, " ")) and not _COMMENT.match(line) and vouches_for_names(file)
            for file, _, line in lines
        )

    def _read(self, commit: str | None) -> Losses:
        losses = Losses()
        if commit:
            read_changes(self._checkout, [commit], with_contents=True, losses=losses)
        return losses


def _was_declared(name: str, losses: Losses) -> bool:
    spelt = name.encode()
    removed = (line[1:_LONGEST_LINE].decode(errors="replace") for line in losses.lines if spelt in line)
    lines = (line.strip() for line in removed if not _is_local(name, line))
    introduced = re.compile(rf"{_INTRODUCING}{re.escape(name)}(?![\w-])")
    return spelt in losses.modules or any(
        name_declared_by(each) == name or introduced.search(each) for each in lines
    )


def _is_local(name: str, line: str) -> bool:
    match = _LOCAL.match(line)
    return match is not None and name in match.groups()
