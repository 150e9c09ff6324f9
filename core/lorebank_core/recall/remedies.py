"""The cause and the fix in a text that quotes an error, without the error, which the agent has just read."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile

from lorebank_core.analysis.error_quotes import Quote
from lorebank_core.replies.excerpt import ELLIPSIS
from lorebank_core.replies.sentences import Sentence, opening_of, sentences_of
from lorebank_core.text import one_line
from lorebank_core.values.conversations import Failure
from lorebank_core.values.records import Body

_FENCE = re.compile(r"[\s>]*(?:```|~~~)")
_ITEM = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|\|)")
_CAUSE = re.compile(r"\W*(?:root )?(?:cause|reason|why)\b(?:\W*$|\W*:)", re.IGNORECASE)
_FIX = re.compile(
    r"\W*(?:the |quick )?(?:solution|fix|resolution|workaround|remedy)s?\b(?:\W*$|[ \d]*\W*:)", re.I
)
_MARKUP = re.compile(r"\s*(?:```|~~~|\.\. [\w-]+::|<!--|\[[^]]*\]: |https?://\S+$)")
_QUOTED = re.compile(r"`[^`]*`")
_LINK = re.compile(r"\[([^]\n]*)\]\([^)\n]*\)")
_ADVISES = re.compile(
    r"\b(?:fix|solv|solution|resol|workaround|cause|because|means|happens|need|must|should|run|re-?run|set|use"
    r"|using|(?:re)?install|upgrad|updat|try|sure|ensure|check|remov|delet|add|chang|instead|restart|pin)"
    r"|`|[^\x00-\u036f\u2000-\u2bff]{4}",
    re.IGNORECASE,
)
_UNTRIED = re.compile(
    r"\b(?:not (?:yet )?(?:tested|verified|tried)|ha(?:ve|s)n't (?:been )?(?:tested|tried)"
    r"|un(?:tested|verified)\b(?! \w)|no idea|nobody knows|possible fix|^\W*(?:solution: )?maybe)\b",
    re.IGNORECASE | re.MULTILINE,
)
_UNSOLVED = re.compile(
    r"\b(?:(?:did|does)(?: not|n't) (?:help|fix)|(?:which|that|but it) did(?: not|n't) work"
    r"|not (?:yet )?(?:fixed|solved|resolved)|no (?:known )?(?:fix|solution|workaround)"
    r"|un(?:resolved|solved)\b(?! \w)|cause (?:is )?unknown"
    r"|still (?:fails|failing|broken|investigating)|wip|todo)\b",
    re.IGNORECASE,
)
_SOLVED = re.compile(
    r"\b(?:(?<!not )(?<!yet )(?:fixed|solved|worked)|fixes|solves|instead|solution\W*:|fix\W*:)", re.I
)
_LEADS_TO_FIX = re.compile(
    r"\W*(?:to (?:fix|solve|resolve|avoid|get past|work around)|the (?:fix|solution)|run|fix it)\b",
    re.IGNORECASE,
)
_ANOTHER_ERROR = re.compile(r"\W*(?:[\w.]*(?:Error|Exception)|error|fatal|ERROR)\W*:")
_LEAST_ADVICE = 12
_LEAST_OWN_WORDS_OF_ITEM = 2
_SHARE_OF_CAUSE = 0.4


def is_unproven(text: str) -> bool:
    """Whether a text says that the error is still there, or that nobody has tried its fix."""
    return bool(_UNTRIED.search(text) or (_UNSOLVED.search(text) and not _SOLVED.search(text)))


def advises(text: str) -> bool:
    """Whether a text may tell what to do. Only English is judged."""
    return len(text) >= _LEAST_ADVICE and _ADVISES.search(text) is not None


def around(lines: Sequence[str], quote: Quote | None, room: int, *, from_start_within: int = 0) -> str:
    """What some lines say of the error that they quote. Labelled parts come first, else what follows.

    A text whose quotation is within so many lines of its start is told from there.
    """
    first = quote.first_line if quote else 0
    if quote and _ITEM.match(lines[first]) and _is_own_item(lines, quote):
        return opening_of([_LINK.sub(r"\1", each) for each in _item_at(lines, first)], room)
    quoted = _block_of(lines, quote) if quote else range(0)
    kept = [
        "" if at in quoted or _MARKUP.match(line) else _LINK.sub(r"\1", line)
        for at, line in enumerate(lines[: _next_error(lines, max(quoted.stop, first + 1))])
    ]
    _drop_lead_in(kept, quoted.start)
    if (fix := next((at for at in range(first, len(kept)) if _FIX.match(kept[at])), None)) is not None:
        cause = next((at for at in range(fix) if _CAUSE.match(kept[at])), first)
        return _cause_and_fix(kept[cause:fix], kept[fix:], room)
    sentences = sentences_of(kept, 0)
    ends = [each.line + each.text.count("\n", 0, -1) for each in sentences]
    start = bisect_left(ends, first) if first > from_start_within else 0
    fix = next((at for at in range(start, len(sentences)) if _LEADS_TO_FIX.match(sentences[at].text)), start)
    if fix > start and sum(each.size for each in sentences[start : fix + 1]) > room:
        return _cause_and_fix(_lines_of(sentences[start:fix]), _lines_of(sentences[fix:]), room)
    return _from(sentences, start, room)


def of_bug(body: Body, room: int) -> str:
    details = body.details
    fix = f"Solution: {details.solution}" + (f"\nFile: {details.file}" if details.file else "")
    cause = f"Cause: {details.cause}" if details.cause else body.content
    if len(body.content) + len(cause) + len(fix) < room and details.cause:
        cause = f"{body.content}\n{cause}"
    return _cause_and_fix(cause.split("\n"), fix.split("\n"), room)


def of_failure(failure: Failure, room: int) -> str:
    """What was done, and the proof."""
    commands = [failure.command, *failure.steps, failure.passed]
    length = max(room // len(set(commands)) - 20, 50)
    # Of two long commands, it is where they differ that must be seen.
    pairs = zip(failure.command.split(), failure.passed.split(), strict=False)
    same = sum(len(one) + 1 for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    if len(failure.passed) > length and same > length // 2 and failure.passed != failure.command:
        commands[-1] = f"{failure.passed[: length // 3]} … {failure.passed[same:]}"
    failed, *steps, passed = (f"`{one_line(each, length)}`" for each in commands)
    done = [f"running {each}" for each in steps] + [f"editing {', '.join(failure.edited)}"] * bool(
        failure.edited
    )
    outcome = "It succeeded" if failure.passed == failure.command else f"{passed} succeeded"
    text = f"{failed} failed. {outcome}" + (f" after {', then '.join(done)}." if done else ".")
    left = room - len(text) - 1
    return f"{text}\n{opening_of([failure.explanation], left)}" if left > _LEAST_ADVICE else text


def _cause_and_fix(cause: Sequence[str], fix: Sequence[str], room: int) -> str:
    needed = len(opening_of(fix, room))
    told = opening_of(cause, max(room - needed - 1, int(_SHARE_OF_CAUSE * room)))
    return f"{told}\n{opening_of(fix, room - len(told) - 1)}".strip()


def _from(sentences: Sequence[Sentence], start: int, room: int) -> str:
    """The sentences from one on, and then as many before it as fit."""
    used = sum(each.size for each in sentences[start:])
    while start and used + sentences[start - 1].size < room:
        start -= 1
        used += sentences[start].size
    text = opening_of(_lines_of(sentences[start:]), room - 1)
    return ELLIPSIS * bool(start and text) + text


def _lines_of(sentences: Sequence[Sentence]) -> list[str]:
    return "".join(each.text for each in sentences).split("\n")


def _is_own_item(lines: Sequence[str], quote: Quote) -> bool:
    """Whether a list item says more than the error, and so is no mere symptom of a longer entry."""
    in_fence = sum(bool(_FENCE.match(each)) for each in lines[: quote.first_line]) % 2
    has_more = quote.other_words >= _LEAST_OWN_WORDS_OF_ITEM or len(_item_at(lines, quote.first_line)) > 2
    return (
        not in_fence
        and has_more
        and advises(_QUOTED.sub("", "\n".join(_item_at(lines, quote.first_line)), 1))
    )


def _next_error(lines: Sequence[str], start: int) -> int:
    """Where a text that has said something of one error goes on to another."""
    said = next((at for at in range(start, len(lines)) if lines[at].rstrip().endswith(".")), len(lines))
    return next((at for at in range(said + 1, len(lines)) if _ANOTHER_ERROR.match(lines[at])), len(lines))


def _drop_lead_in(lines: list[str], block: int) -> None:
    """Empties a short paragraph such as "It fails with:", which only announces the block at this line."""
    end = next((at for at in reversed(range(block)) if lines[at].strip()), None)
    is_alone = end is not None and not (end and lines[end - 1].strip())
    if end is not None and is_alone and ". " not in lines[end] and not lines[end].rstrip().endswith("."):
        lines[end] = ""


def _item_at(lines: Sequence[str], first: int) -> Sequence[str]:
    """A list item or a row with what is indented below it. Its neighbours are about other things."""
    indent = len(lines[first]) - len(lines[first].lstrip())
    later = (at for at in range(first + 1, len(lines)) if lines[at][: indent + 1].strip())
    return lines[first : next(later, len(lines))]


def _block_of(lines: Sequence[str], quote: Quote) -> range:
    """The lines of the pasted output or the heading that holds a quotation. Empty if it is in a sentence."""
    first, last = quote.first_line, quote.last_line
    fences = [at for at, line in enumerate(lines) if _FENCE.match(line)]
    for opening, closing in zip(fences[::2], [*fences[1::2], len(lines)], strict=False):
        if opening < first < closing:
            return range(opening, closing + 1)
    if lines[first].startswith("#"):
        return range(first, first + 1)
    if (
        not re.match(r"(?: {2}|\t|> )(?!\s*[-*] )|[\"'`]|\W*(?:\w*[Ee]rror|fatal|ERROR)\W", lines[first])
        or quote.is_in_prose
    ):
        return range(0)
    is_indented = not lines[first][:2].strip(" \t>")
    while is_indented and first and lines[first - 1].strip() and not lines[first - 1][:2].strip(" \t>"):
        first -= 1
    while (
        is_indented
        and last + 1 < len(lines)
        and lines[last + 1].strip()
        and not lines[last + 1][:2].strip(" \t>")
    ):
        last += 1
    return range(first, last + 1)
