"""Globs, in the dialect of .gitignore."""

import re
from functools import lru_cache

from pathspec import GitIgnoreSpec
from pathspec.pattern import Pattern

from lorebank_core.errors import InvalidInputError

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MAX_EXPANSIONS = 256


def compile_glob(glob: str) -> list[Pattern]:
    """Returns the glob's pattern, or none for a comment or a blank."""
    try:
        spec = GitIgnoreSpec.from_lines([glob], backend="simple")
    except (ValueError, re.error) as error:
        raise InvalidInputError(f"{glob!r} is not a valid glob. Write it as in .gitignore.") from error
    return [pattern for pattern in spec.patterns if pattern.include is not None]


@lru_cache(maxsize=256)
def compile_globs(globs: tuple[str, ...]) -> GitIgnoreSpec:
    """Compiles globs as people type them: either slash, `./` in front, and `{a,b}` choices."""
    patterns: list[Pattern] = []
    for glob in globs:
        for choice in _expand_braces(glob.replace("\\", "/")):
            # In this dialect, it is a leading slash that anchors a glob at the root.
            patterns += compile_glob(choice[1:] if choice.startswith("./") else choice)
    return GitIgnoreSpec(patterns, backend="simple")  # type: ignore[arg-type]


def _expand_braces(glob: str) -> list[str]:
    done: list[str] = []
    waiting = [glob]
    while waiting and len(done) < _MAX_EXPANSIONS:
        current = waiting.pop()
        if choice := _CHOICE.search(current):
            before, after = current[: choice.start()], current[choice.end() :]
            waiting += [before + option + after for option in choice[1].split(",")]
        else:
            done.append(current)
    return done
