"""Which project an exchange belongs to, and which of its tool calls stayed within that project."""

import os
import posixpath
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from lorebank_core.conversations.transcripts.cleaning import clean_line, clean_path
from lorebank_core.git.checkout import project_checkout_around
from lorebank_core.text import is_plausible_path
from lorebank_core.values.conversations import Whereabouts
from lorebank_core.workspace.host_paths import HostPath


class Placing:
    """Assigns exchanges to projects. It caches its answers, so use it for one round over the transcripts."""

    def __init__(self, project_of: Callable[[Whereabouts], str | None]) -> None:
        self.project_of = cache(lambda where: project_of(cleaned(where)))
        """Returns the id of the served project for a Whereabouts, or None."""
        self._roots_of = cache(_roots_of)

    def of_exchange(self, at_prompt: Whereabouts, later: Iterable[Whereabouts]) -> Whereabouts:
        """Returns where an exchange belongs. One that began outside any repository belongs to the first
        project below that it entered."""
        if not self._roots_of(at_prompt.folder):
            for each in later:
                is_inner = not at_prompt.folder or is_within(each.folder, at_prompt.folder)
                if is_inner and self.project_of(each):
                    return each
        return at_prompt

    def is_in_project(self, call: Whereabouts, exchange: Whereabouts) -> bool:
        """Whether a tool call ran in its exchange's project."""
        if call.folder == exchange.folder:
            return True
        roots, own = self._roots_of(call.folder), self._roots_of(exchange.folder)
        if roots == own and (roots or is_within(call.folder, exchange.folder)):
            return True
        return self.project_of(call) == self.project_of(exchange)

    def file_in_project(self, file: str, call: Whereabouts, exchange: Whereabouts) -> str:
        """A file's path within the repository or folder in which the call ran. Empty if it lies outside."""
        if not _parsed(call.folder).anchor:
            return file
        path = _parsed(resolved(file, call.folder))
        roots = self._roots_of(call.folder) or (_parsed(exchange.folder), _parsed(call.folder))
        return next(("/".join(rest) for root in roots if (rest := path.below(root))), "")


def cleaned(where: Whereabouts) -> Whereabouts:
    return Whereabouts(clean_path(where.folder), clean_line(where.remote), clean_line(where.branch))


def resolved(path: str, folder: str) -> str:
    """Resolves a path, which may be relative, against a folder."""
    whole = path if _parsed(path).anchor or not folder else f"{folder}/{path}"
    return posixpath.normpath(whole.replace("\\", "/")) if ".." in whole else whole


def is_within(folder: str, outer: str) -> bool:
    return bool(outer) and _parsed(folder).below(_parsed(outer)) is not None


def is_on_disk(folder: str) -> bool:
    return (
        os.path.isabs(folder) and "\0" not in folder and is_plausible_path(folder) and os.path.isdir(folder)
    )


def _roots_of(folder: str) -> tuple[HostPath, ...]:
    """The root of the repository around a folder here, both as git and as the client spell it."""
    checkout = project_checkout_around(Path(folder)) if is_on_disk(folder) else None
    if checkout is None:
        return ()
    spelt = (
        each for each in (Path(folder), *Path(folder).parents) if os.path.realpath(each) == str(checkout.root)
    )
    return tuple(dict.fromkeys(_parsed(str(each)) for each in (checkout.root, *spelt)))


def _parsed(path: str) -> HostPath:
    return HostPath.parse(path.replace("\0", "").replace("%00", ""))
