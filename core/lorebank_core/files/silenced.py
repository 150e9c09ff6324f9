"""The lines of a note that a comment exempts from flags."""

import re
from collections.abc import Container, Sequence
from itertools import dropwhile, takewhile

_WORDS = r"lorebank: ?ignore(?![\w-])"
_CODE_SPAN = re.compile(r"`[^`]*`")
_COMMENT = re.compile(rf"(?:<!--|\{{/\*|(?<!\S)(?://|#|\.\.)) ?{_WORDS}")
_BEFORE_A_LONE_COMMENT = " \t>"


def silenced_lines(lines: Sequence[str], code_lines: Container[int]) -> set[int]:
    """The numbers of the lines that have the comment, and of those below a comment that stands alone."""
    silenced = set()
    for number, line in enumerate(lines, start=1):
        # In backticks, the comment is only being spoken of.
        if "lorebank:" in line and _COMMENT.search(_CODE_SPAN.sub("", line)):
            silenced.add(number)
            if _COMMENT.match(line.lstrip(_BEFORE_A_LONE_COMMENT)) and not line.partition("-->")[2].strip():
                silenced.update(_below(number, lines, code_lines))
    return silenced


def _below(comment: int, lines: Sequence[str], code_lines: Container[int]) -> list[int]:
    """The next line of text, or all of a block that can have no comment inside it."""

    def is_blank(number: int) -> bool:
        return not lines[number - 1].strip(_BEFORE_A_LONE_COMMENT)

    first = next(dropwhile(is_blank, range(comment + 1, len(lines) + 1)), len(lines))
    rest = range(first, len(lines) + 1)
    if first in code_lines and comment not in code_lines:
        return list(takewhile(code_lines.__contains__, rest))
    if lines[comment - 1].lstrip().startswith(".."):  # A paragraph of reStructuredText.
        return list(takewhile(lambda number: not is_blank(number), rest))
    return [first]
