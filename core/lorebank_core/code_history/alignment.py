"""Finding the lines of one version of a note in another."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import takewhile


def origins(old: Sequence[int], new: Sequence[int]) -> list[int | None]:
    """For each new line's hash, which old line it is, if any.

    Of several copies it is the one that follows the same line, or else the first that is free.
    """
    same_start, same_end = common_ends(old, new)
    free: dict[int, deque[int]] = defaultdict(deque)
    for at in range(same_start, len(old) - same_end):
        free[old[at]].append(at)
    middle: list[int | None] = []
    taken: set[int] = set()
    expected = same_start
    for line in new[same_start : len(new) - same_end]:
        copies = free[line]
        while copies and copies[0] in taken:
            copies.popleft()
        is_next = expected < len(old) - same_end and old[expected] == line and expected not in taken
        origin = expected if is_next else copies[0] if copies and line else None
        middle.append(origin)
        if origin is not None:
            taken.add(origin)
            expected = origin + 1
    return [*range(same_start), *middle, *range(len(old) - same_end, len(old))]


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many lines two versions share at their start, and how many more at their end."""
    start = _common_length(old, new)
    return start, _common_length(old[start:][::-1], new[start:][::-1])


def _common_length(first: Sequence[object], second: Sequence[object]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))
