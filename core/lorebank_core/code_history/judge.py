"""Finding what a text names that was in the code when it was written, and has gone since."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from lorebank_core.code_history.changed_since import ChangedSince
from lorebank_core.code_history.dating import COMMITTED_WITHIN_SECONDS, Written
from lorebank_core.code_history.hashes import name_hash
from lorebank_core.code_history.kept_commits import is_hidden
from lorebank_core.code_history.mentions import (
    is_customary_file,
    is_file_name,
    names_named,
    names_or_products_named,
    paths_named,
    tells_of_removal,
)
from lorebank_core.code_history.timeline import UNCOMMITTED, Removal, Timeline
from lorebank_core.text import one_line, split_lines
from lorebank_core.values.flags import Flag
from lorebank_core.values.note_names import SUFFIXES
from lorebank_core.values.records import FIXED, OPEN
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source

_MOST_LINES_NAMING = 20
_MOST_RENAMINGS = 5
_NOT_OURS = names.TOOL_FOLDERS | names.BUILD_FOLDERS | {"path", "~", "tmp", "etc", "usr", "var"}


class Judge:
    """Compares one source's texts with its timeline."""

    def __init__(self, timeline: Timeline, source: Source, *, shows_subjects: bool) -> None:
        self.timeline = timeline
        self.shows_subjects = shows_subjects
        self.changed_since = ChangedSince(timeline, shows_subjects=shows_subjects)
        self._source = source
        self._own_names = {os.path.basename(timeline.root).lower(), timeline.past.name.lower()}
        self._prefix, self._project = _prefixes(timeline.root, source)

    def in_checkout(self, path: str) -> str:
        return self._prefix + path

    def of_record(self, text: str, when: Written, bug_status: str | None = None) -> list[Flag]:
        """Returns what has gone of all that a record names, and then what other commits have changed."""
        gone = self.gone(split_lines(text), 1, lambda _: when)
        if bug_status == FIXED:  # It gives the wrong value on purpose.
            return gone
        return _together(gone, self.changed_since.of_record(text, when, is_open_bug=bug_status == OPEN))

    def of_note(
        self, lines: Sequence[str], first: int, written: Callable[[int], Written], note: str
    ) -> list[Flag]:
        """Returns the flags for lines of the note at path `note`, numbered from `first`."""
        if self.in_checkout(note).startswith(self.timeline.tree.inner_repositories):
            return []
        return _together(
            self.gone(lines, first, written, note), self.changed_since.of_note(lines, first, written)
        )

    def gone(
        self, lines: Sequence[str], first: int, written: Callable[[int], Written], note: str = ""
    ) -> list[Flag]:
        """Flags the names and paths in some lines that were in the code then, and have gone since."""
        text, flags = "\n".join(lines), []
        paths = paths_named(text)
        for path in paths:
            is_known = self.timeline.has_known(path.rstrip("/").rpartition("/")[2])
            is_own_name = path.rstrip("/").lower() in self._own_names
            if is_known and not is_own_name and (removals := self._removals_of(path, note)) is not None:
                naming = list(_lines_naming(path, lines, first, paths_named))
                flag = self._flag(path, removals, naming, written) or self._misplaced(path, text, naming)
                flags += [flag] if flag else []
        if not (flags or self.timeline.past.head):
            return []
        # A link has its path twice, and the fuller spelling is the one that must be corrected.
        by_file = {
            (flag.commit, flag.replacement, flag.subject.rstrip("/").rpartition("/")[2], flag.line): flag
            for flag in sorted(
                flags, key=lambda flag: len(self._ending_of(flag.subject)) - flag.subject.startswith("..")
            )
        }
        flags = list(by_file.values())
        # A file's name is judged as a path, and not again by its words.
        as_paths = "\n".join(
            [
                *(flag.subject for flag in flags),
                *(each for each in paths if "/" in each and is_file_name(each)),
            ]
        )
        # A record is short and about its project, so a product that it names is most likely one in use.
        named = names_named if note else names_or_products_named
        for name in named(text) if self.timeline.past.head else ():
            removal = self.timeline.removal_of_name(name_hash(name.encode()))
            if removal and name.istitle() and name not in names_named(text):  # Code may spell it `sentry`.
                removal = self.timeline.removal_of_name(name_hash(name.lower().encode()))
            if removal and name not in as_paths:
                flag = self._flag(
                    name,
                    [removal],
                    list(_lines_naming(name, lines, first, named)),
                    written,
                    is_path=False,
                )
                flags += [flag] if flag else []
        # A dotted name has gone once, however many parts it has.
        wholes = [flag for flag in flags if "." in flag.subject]
        flags = [flag for flag in flags if not any(_is_part(flag, of) for of in wholes)]
        return sorted(flags, key=lambda flag: (flag.line, flag.subject))

    def _removals_of(self, path: str, note: str) -> list[Removal] | None:
        """Returns the removals of the files or folders that a path may mean. None if the path exists."""
        timeline, ending = self.timeline, self._ending_of(path)
        is_there = bool(timeline.paths_ending_in(ending))
        is_one_step = "/" not in ending
        if not ending or (is_one_step and (is_there or (path.startswith("/") and not is_file_name(path)))):
            return None
        alike = timeline.gone_paths_ending_in(ending)
        if not alike and (is_there or is_one_step or not timeline.paths_ending_in(ending.rpartition("/")[2])):
            return None
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(self.in_checkout(note)), path))
        readings = [
            each for each in (beside, self._project + ending, ending) if not each.startswith(("/", ".."))
        ]
        # The disk knows of ignored files too, and of those that have only just come.
        if any(os.path.lexists(os.path.join(timeline.root, each)) for each in readings):
            return None
        if path.startswith(".") and any(
            os.path.lexists(f"{timeline.root}/{beside}{each}") for each in SUFFIXES
        ):
            return None  # A site's link to a page leaves its suffix out.
        meant = [each for each in readings if each in alike]
        if not meant and is_there:
            return None
        meant = meant or [each for each in alike if not os.path.lexists(os.path.join(timeline.root, each))]
        if is_one_step and names.is_product(
            ending
        ):  # An example's `layout.html` is not the one that is meant.
            meant = [each for each in meant if each in readings or names.is_product(each)]
        if note:
            meant = [
                each
                for each in meant
                if each in readings or _may_be_short_for(ending, each, self.in_checkout(note))
            ]
        removals = (
            timeline.removal_of_path(each) for each in meant if self._may_name(each) or each == ending
        )
        return sorted(filter(None, removals), key=lambda removal: -removal.at)

    def _ending_of(self, path: str) -> str:
        """A path without what only says where it starts: `../`, an alias, or the checkout's folder."""
        root = f"/{os.path.basename(self.timeline.root)}/"
        if path.startswith(("/", "~")) and root in path:
            path = path.partition(root)[2]
        steps = posixpath.normpath(path).strip("/").split("/")
        while steps and steps[0] in ("..", ".", "@"):
            del steps[0]
        return "/".join(steps)

    def _flag(
        self,
        subject: str,
        removals: list[Removal],
        naming: list[tuple[int, str]],
        written: Callable[[int], Written],
        *,
        is_path: bool = True,
    ) -> Flag | None:
        for number, line in naming:
            when = written(number)
            for removal in removals:
                # A line that tells of the removal is often written before it, by the task that then does it.
                if self._was_there(removal, when) and not tells_of_removal(line, subject):
                    commit = None if removal.removed is None else self.timeline.past.commits[removal.removed]
                    where = commit.description if commit else UNCOMMITTED
                    what, new = self._move(removal.now) if is_path else self._renaming(subject)
                    return Flag(
                        subject,
                        f"`{subject}` was {what} in {where}",
                        number,
                        commit.id if commit else None,
                        removal.at,
                        replacement=new,
                    )
        return None

    def _was_there(self, removal: Removal, when: Written) -> bool:
        has_come = when.position is not None and removal.born <= when.position
        if not (has_come or when.is_committed):
            has_come = (
                self.timeline.past.commits[removal.born].authored_at <= when.at + COMMITTED_WITHIN_SECONDS
            )
        if removal.removed is not None and when.position is not None:
            return has_come and not self.timeline.includes(when.position, removal.removed)
        return has_come and (when.is_committed or when.at < removal.at)

    def _move(self, path: str) -> tuple[str, str]:
        """What happened to a path, and its new one if that may be told."""
        if moved_again := self.timeline.tree.gone_paths.get(path):
            path = moved_again.now
        if not path:
            return "removed", ""
        return (
            (f"moved to `{self._shown(path)}`", self._shown(path))
            if self._may_name(path)
            else ("moved away", "")
        )

    def _renaming(self, name: str) -> tuple[str, str]:
        for _ in range(_MOST_RENAMINGS):
            new = self.timeline.past.new_names.get(name_hash(name.encode()))
            if new is None or not self._may_name(new.path):
                break
            name = new.name
            if not self.timeline.removal_of_name(name_hash(name.encode())):
                return f"renamed to `{name}`", name
        return "removed", ""

    def _misplaced(self, path: str, text: str, naming: list[tuple[int, str]]) -> Flag | None:
        """Returns a flag for a path that does not exist, if exactly one file elsewhere has its name."""
        *folders, name = self._ending_of(path).split("/")
        if not (folders and naming and is_file_name(name)) or path.startswith(("/", "~", "$", "@")):
            return None
        if "." in folders[0][1:] or not _NOT_OURS.isdisjoint(folders):
            return None
        found = [each for each in self.timeline.paths_ending_in(name) if each.startswith(self._project)]
        if len(found) != 1 or not self._may_name(found[0]) or self._shown(found[0]) in text:
            return None
        number, line = naming[0]
        # With the project's name in front, or more, it is that same file.
        if (
            f"/{path}".endswith(f"/{self._shown(found[0])}") and "/" in self._shown(found[0])
        ) or tells_of_removal(line, path):
            return None
        return Flag(
            path,
            f"`{path}` is not there; a file of that name is at `{self._shown(found[0])}`",
            number,
            replacement=self._shown(found[0]),
        )

    def _may_name(self, path: str) -> bool:
        return path.startswith(self._project) and not is_hidden(self._source, path.removeprefix(self._prefix))

    def _shown(self, path: str) -> str:
        return one_line(path.removeprefix(self._project).replace("`", "'"), 200)


def _may_be_short_for(ending: str, path: str, note: str) -> bool:
    """Whether a note may mean a path by its ending. Any project has a `settings.json`, and any example a
    `src/main.rs`, so those must lie in the note's own folder."""
    folder = posixpath.dirname(note)
    if folder and path.startswith(f"{folder}/"):
        return True
    is_in_a_sample = names.is_product(ending) and not names.is_product(path)
    return not (is_in_a_sample or is_customary_file(ending))


def _is_part(flag: Flag, of: Flag) -> bool:
    return flag.line == of.line and flag.subject != of.subject and flag.subject in of.subject.split(".")


def _together(gone: list[Flag], changes: list[Flag]) -> list[Flag]:
    """Leaves out the changes whose commit or subject another flag names already."""
    named = {flag.commit for flag in gone} | {flag.subject for flag in gone}
    return gone + [flag for flag in changes if named.isdisjoint((flag.commit, flag.subject))]


@lru_cache(maxsize=1024)
def _prefixes(root: str, source: Source) -> tuple[str, str]:
    """Where in the checkout the source lies, and its project: empty, or ending in a slash."""
    found = []
    for folder in (source.folder, source.project_folder):
        steps = folder.relative_to(root).parts if folder.is_relative_to(root) else ()
        found.append("".join(f"{step}/" for step in steps))
    return found[0], found[1]


def _lines_naming(
    subject: str, lines: Sequence[str], first: int, named_in: Callable[[str], set[str]]
) -> Iterator[tuple[int, str]]:
    last_step = subject.rstrip("/").rpartition("/")[2]
    holding = ((number, line) for number, line in enumerate(lines, start=first) if last_step in line)
    return islice(
        ((number, line) for number, line in holding if subject in named_in(line)), _MOST_LINES_NAMING
    )
