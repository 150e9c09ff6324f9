"""A text's headings with the lines that each covers, and finding one by its name."""

import re
from collections.abc import Sequence

from lorebank_core.markup.blocks import Block, lines_of
from lorebank_core.markup.cleaning import clean_inline
from lorebank_core.markup.parsing import parse
from lorebank_core.text import fold_name
from lorebank_core.values.search import Heading

_PATH_SEPARATOR = re.compile(r"\s+[>›]\s+")
_NOT_A_WORD = re.compile(r"[\W_]+")
_NUMBERING = re.compile(r"^(?:\d+ )+")


def headings_of(text: str, path: str = "") -> list[Heading]:
    """Returns a text's headings. Raises UnreadableFileError for a text that is past a limit."""
    parsed = parse(lines_of(text), path)
    return headings_in(parsed.lines, parsed.blocks)


def headings_in(lines: list[str], blocks: list[Block]) -> list[Heading]:
    """The headings outside quotes and lists, in order. Each covers its subsections too."""
    found = [(block, *block.heading) for block in blocks if block.heading and block.level == 0]
    ends = [len(lines)] * len(found)
    paths: list[tuple[str, ...]] = []
    unclosed: list[int] = []
    for at, (block, level, title) in enumerate(found):
        while unclosed and found[unclosed[-1]][1] >= level:
            ends[unclosed.pop()] = block.start
        paths.append((*(paths[unclosed[-1]] if unclosed else ()), clean_inline(title)))
        if block.start < block.end:  # One without a line only ends those before it.
            unclosed.append(at)
    return [
        Heading(level, path, block.start + 1, last_filled(lines, block.start + 1, end))
        for (block, level, _), path, end in zip(found, paths, ends, strict=True)
        if block.start < block.end
    ]


def last_filled(lines: Sequence[str], first: int, last: int) -> int:
    """The number of the last line in this range that is not blank."""
    while last > first and not lines[last - 1].strip():
        last -= 1
    return last


def headings_named(headings: list[Heading], name: str) -> list[Heading]:
    """The headings that best match a name: a whole title or its start, perhaps after `Parent >`.

    Case, markup and punctuation do not matter, unless they are what tells two headings apart.
    """
    name = name.strip().lstrip("#").strip()
    best = _best_matches(headings, name)
    if not best and len(steps := _PATH_SEPARATOR.split(name)) > 1:
        # A file's title may stand first in a hit's Section without being a heading.
        for parents in (steps[:-1], steps[1:-1]):
            below = [each for each in headings if _lies_below(each, parents)]
            if best := _best_matches(below, steps[-1]):
                break
    return best


def _best_matches(headings: list[Heading], name: str) -> list[Heading]:
    ranks = [_rank(each.title, name) for each in headings]
    best = min((rank for rank in ranks if rank is not None), default=None)
    return [each for each, rank in zip(headings, ranks, strict=True) if best is not None and rank == best]


def _lies_below(heading: Heading, parents: list[str]) -> bool:
    titles = iter(heading.path[:-1])
    return all(any(_rank(title, parent) is not None for title in titles) for parent in parents)


def _rank(title: str, name: str) -> int | None:
    """How well a title matches: 0 is best. `ADR-7` starts `ADR-7: Queues` better than it does `ADR-72`."""
    if fold_name(title) in (fold_name(name), fold_name(clean_inline(name))):
        return 0
    words, wanted = _words(title), _words(clean_inline(name))
    forms = (words, _NUMBERING.sub("", words))
    tests = [form == wanted for form in forms] + [form.startswith(f"{wanted} ") for form in forms]
    tests += [form.startswith(wanted) for form in forms]
    return tests.index(True) + 1 if wanted and any(tests) else None


def _words(text: str) -> str:
    return _NOT_A_WORD.sub(" ", fold_name(text)).strip()
