"""Pages that a program writes. Nobody mends one by hand, and the next run of that program does."""

import re

from lorebank_core.git.checkout import Checkout

_HEAD_LINES = 15
# The words must open a line or a comment, since a page may well speak of other files that are generated.
_MARKER = re.compile(
    r"^[^\w\n]*+(?:(?:note|warning|important)\W+)?(?:"
    r"(?:this (?:\w+ ){1,2}(?:is|was|has been) |code )(?:auto\w*[- ]?)?generated\b"
    r"|(?:auto(?:matically)?[- ]?generated|generated)(?: file)?(?: (?:by|from|with|using)\b|\W*$|\W+do not)"
    r"|do not (?:edit|modify)(?: this (?:file|page))?(?: directly| manually| by hand)?(?:\W*$|[.!:]| -))",
    re.IGNORECASE | re.MULTILINE,
)
_SUBHEADING = re.compile(r"^##+ .*", re.MULTILINE)
_LINE_OF_SOURCE = re.compile(r"#L\d")
_DEFINED_IN = re.compile(r"^(?:#+ )?Defined in:?\s+\[[^]\s]+:\d+\]\(", re.MULTILINE)


def is_generated(checkout: Checkout, path: str, text: str) -> bool:
    """Whether a page says so, has the shape of an API reference, or is marked in `.gitattributes`."""
    head = "\n".join(text.split("\n", _HEAD_LINES)[:_HEAD_LINES])
    if _MARKER.search(head) or _is_api_reference(text):
        return True
    answer = checkout.git("check-attr", "-z", "linguist-generated", "--", path)
    return answer.endswith((b"\0set\0", b"\0true\0"))


def _is_api_reference(text: str) -> bool:
    """Only a program keeps up a link from each entry to the line that defines it."""
    headings = _SUBHEADING.findall(text)
    linked = sum(1 for each in headings if _LINE_OF_SOURCE.search(each))
    return 2 * linked >= len(headings) > 0 or bool(_DEFINED_IN.search(text))
