"""A CommonMark parser without the two cases in which markdown-it takes quadratic time."""

from collections import Counter

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

_MAX_LOOKS = 8
_MAX_REFERENCE_LINES = 100


def linear_parser(**options: object) -> MarkdownIt:
    parser = MarkdownIt("commonmark", options)
    parser.block.ruler.before("table", "ends_quote", _ends_quote, {"alt": ["blockquote"]})
    parser.block.ruler.at("reference", _reference)
    return parser


def _ends_quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block rule that ends a quote at a line without `>` which many quotes have looked beyond.

    Each quote looks as far as the next blank line before it learns that it has ended sooner.
    """
    if not silent:
        return False
    if "looks" not in state.env:
        state.env["looks"] = Counter()
    looks: Counter[int] = state.env["looks"]
    looks[start] += 1
    return looks[start] > _MAX_LOOKS


def _reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The rule for `[label]: address "title"`, which copies all of the title for each further line of it."""
    line_count = state.lineMax
    state.lineMax = min(line_count, start + _MAX_REFERENCE_LINES)
    is_reference = rules_block.reference(state, start, end, silent)
    state.lineMax = line_count
    return is_reference
