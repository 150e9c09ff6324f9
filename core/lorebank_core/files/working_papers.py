"""Notes that were written for one piece of work, and name the code that it is to do away with or mend."""

import re
from collections.abc import Sequence

_PAPER = re.compile(
    r"(?:^|[/_ .-])(?:plans?|specs?|proposals?|reviews?|analysis)[/_ .-]",
    re.IGNORECASE,
)
_OF_AN_OVERHAUL = re.compile(
    r"rewrit|refactor|simplif|clean-?up|remov|delet|deprecat|migrat(?!ions)|consolidat|restructur|renam",
    re.IGNORECASE,
)
_OF_ONE_OCCASION = re.compile(
    r"(?:^|[/_-])(?:(?:pr|issue)[-_]?\d+|findings|investigation)[_.-][^/]*$|(?:^|/)v?\d+[-_]upgrade\.\w+$"
    r"|(?:^|/)(?:newsfragments|changelog\.d)/|v\d+\.\d+[^/]*[-_]plan\.\w+$|migration[-_]guide",
    re.IGNORECASE,
)
_HEAD_LINES = 10


def is_working_paper(path: str, lines: Sequence[str]) -> bool:
    """Whether a note plans an overhaul, or is about one issue, review, release or upgrade."""
    title = next((line for line in lines[:_HEAD_LINES] if line.startswith(("# ", "= "))), "")
    name = path.rpartition("/")[2]
    return bool(
        _OF_ONE_OCCASION.search(path) or (_PAPER.search(path) and _OF_AN_OVERHAUL.search(f"{name} {title}"))
    )
