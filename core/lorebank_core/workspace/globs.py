"""Globs, in the dialect of .gitignore."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lorebank_core.errors import InvalidInputError
from lorebank_core.values.patterns import LIST_LIMIT, expand_choices
from lorebank_core.workspace.glob_automaton import CharacterSet, GlobAutomaton, Step, Wildcard, bits_at

_STEP = re.compile(r"\[(?P<negation>[!^]?+)(?P<set>\]?+[^\]]*+)\]|\\?.", re.DOTALL)
_RANGE = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_WILDCARDS = {"?": Wildcard.CHARACTER, "*": Wildcard.CHARACTERS}


@dataclass(frozen=True)
class _Glob:
    text: str
    steps: list[Step]
    is_exception: bool
    """Whether the glob starts with `!`."""
    needs_folder: bool
    names_contents: bool
    """Whether the glob names what is in a folder, as `docs/**` does, and not just the folder."""


@dataclass(frozen=True)
class Globs:
    """A list of globs. Paths are relative, and a folder's ends in a slash."""

    texts: tuple[str, ...]
    _automaton: GlobAutomaton = field(compare=False)
    # Each of these has a bit for every glob that it is true of.
    _in_force: int
    _exceptions: int
    _needing_folder: int
    _naming_contents: int

    def last_word_on(self, path: str) -> bool | None:
        """Whether the last glob that matches is no exception; None if none matches.

        As in git, a glob that names a folder above the path has no say: the caller has judged that folder.
        """
        at_folders, at_end = self._automaton.run(path.removesuffix("/"))
        not_itself = self._needing_folder & (self._naming_contents if path.endswith("/") else -1)
        return self._last_of((at_end & ~not_itself | at_folders & self._naming_contents) & self._in_force)

    def covers(self, path: str, *, from_any_folder: bool = False) -> bool:
        """Whether a glob names the path or a folder above it. One that names the path itself prevails."""
        direct, by_folder = self._matching(path, from_any_folder)
        return bool(self._last_of(direct or by_folder))

    def without_those_matching(self, path: str) -> "Globs":
        """Returns the list without the globs that match a path. Exceptions (`!`) stay."""
        direct, by_folder = self._matching(path)
        return replace(self, _in_force=self._in_force & (~(direct | by_folder) | self._exceptions))

    def _matching(self, path: str, from_any_folder: bool = False) -> tuple[int, int]:
        at_folders, at_end = self._automaton.run(path, from_any_folder=from_any_folder)
        direct = at_end & ~self._needing_folder | at_folders & self._naming_contents
        return direct & self._in_force, at_folders & self._in_force

    def _last_of(self, matching: int) -> bool | None:
        return not self._exceptions >> (matching.bit_length() - 1) & 1 if matching else None


@lru_cache(maxsize=256)
def compile_globs(globs: tuple[str, ...]) -> Globs:
    """Compiles globs as people type them: either slash, `./` in front, and `{a,b}` choices."""
    kept, is_whole = LIST_LIMIT.apply(globs, with_choices=True)
    if not is_whole:
        raise InvalidInputError(
            f"The globs from {globs[len(kept)][:60]!r} on are past the limit of {LIST_LIMIT}. "
            "Give fewer and wider ones."
        )
    choices = (choice for glob in globs for choice in expand_choices(glob.replace("\\", "/")))
    # In this dialect, it is a leading slash that anchors a glob at the root.
    parsed = (_parse(choice[1:] if choice.startswith("./") else choice) for choice in choices)
    return _compile([glob for glob in parsed if glob])


def covers_file(globs: tuple[str, ...], path: str, *, from_any_folder: bool = False) -> bool:
    """Whether a rule's globs cover a file, in any case of letters. Invalid ones cover nothing."""
    try:
        compiled = compile_globs(tuple(glob.casefold() for glob in globs))
    except InvalidInputError:
        return False
    return compiled.covers(path.casefold(), from_any_folder=from_any_folder)


@lru_cache(maxsize=512)
def compile_ignore_file(text: str) -> tuple[Globs, str | None]:
    """Returns the globs of a .gitignore, and a warning if it has too many."""
    lines = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
    kept, is_whole = LIST_LIMIT.apply(lines)
    globs = []
    for line in kept:
        with suppress(InvalidInputError):  # Git, too, passes over a line that it cannot read.
            # To git, `docs/**/` is the folders in `docs`, and not `docs` itself.
            if glob := _parse(f"{line}*/" if line.endswith("/**/") else line):
                globs.append(glob)
    return _compile(globs), None if is_whole else LIST_LIMIT.warning(kept)


def _compile(globs: list[_Glob]) -> Globs:
    automaton = GlobAutomaton(glob.steps for glob in globs)
    ends = list(zip(automaton.ends, globs, strict=True))
    return Globs(
        tuple(glob.text for glob in globs),
        automaton,
        bits_at(automaton.ends),
        bits_at([end for end, glob in ends if glob.is_exception]),
        bits_at([end for end, glob in ends if glob.needs_folder]),
        bits_at([end for end, glob in ends if glob.names_contents]),
    )


def _parse(text: str) -> _Glob | None:
    """Parses a glob. Returns None for a comment, a blank, or a glob that matches nothing."""
    line = text if text.endswith("\\ ") else text.rstrip()
    if line in ("", "/") or line.startswith("#"):
        return None
    if line == "!":
        raise _invalid(text)
    names = _names_in(line.removeprefix("!"))
    needs_folder = names[-1] == "**" and (len(names) > 1 or line.endswith("/"))
    if needs_folder:
        names.pop()
    if names in ([], ["**"]):
        names = ["**", "*"]
    steps: list[Step] = []
    for name in names:
        if name == "**":
            steps.append(Wildcard.FOLDERS)
            continue
        for step in _steps_in("?*" if name == "*" else name, text):
            if step is None:
                return None
            steps.append(step)
        steps.append("/")
    names_contents = not line.endswith("/") and (needs_folder or names == ["**", "*"])
    return _Glob(text, steps[:-1], line.startswith("!"), needs_folder, names_contents)


def _names_in(glob: str) -> list[str]:
    """A glob's parts from the root, with `**` for any folders and for a slash at the end."""
    names = glob.split("/")
    if not names[0]:
        del names[0]
    elif "/" not in glob.removesuffix("/"):
        names.insert(0, "**")
    names[-1] = names[-1] or "**"
    return [name for at, name in enumerate(names) if not (at and name == names[at - 1] == "**")]


def _steps_in(name: str, glob: str) -> Iterator[Step | None]:
    """Yields the steps of one name in a glob, with None for a bracket that is never closed."""
    for match in _STEP.finditer(name):
        if match["set"]:
            ranges = tuple((low, high or low) for low, high in _RANGE.findall(match["set"]))
            if any(low > high for low, high in ranges):
                raise _invalid(glob)
            yield CharacterSet(ranges, bool(match["negation"]))
        elif match[0] == "\\":
            raise _invalid(glob)
        else:
            yield None if match[0] == "[" else _WILDCARDS.get(match[0], match[0][-1])


def _invalid(glob: str) -> InvalidInputError:
    return InvalidInputError(f"{glob!r} is not a valid glob. Write it as in .gitignore.")
