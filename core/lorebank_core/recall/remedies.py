"""The cause and the fix in a text that quotes an error, without the error, which the agent has just read."""

import re
from collections.abc import Sequence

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
_LINK = re.compile(r"\[([^]\n]*)\]\([^)\n]*\)")
_ADVISES = re.compile(
    r"\b(?:fix|solv|solution|resol|workaround|cause|because|means|happens|need|must|should|run|re-?run|set|use"
    r"|using|(?:re)?install|upgrad|updat|try|sure|ensure|check|remov|delet|add|chang|instead|restart|pin)"
    r"|`|[^\x00-\u036f\u2000-\u2bff]{4}",
    re.IGNORECASE,
)
_UNPROVEN = re.compile(
    r"\b(?:(?:did|does)(?: not|n't) (?:help|fix)|not (?:yet )?(?:fixed|solved|resolved|tested|verified)"
    r"|no (?:known )?(?:fix|solution|workaround)"
    r"|un(?:resolved|solved|tested|verified)\b(?! \w)|cause (?:is )?unknown"
    r"|still (?:fails|failing|broken|investigating)|wip|todo)\b",
    re.IGNORECASE,
)
_PROVEN = re.compile(
    r"\b(?:(?<!not )(?<!yet )(?:fixed|solved|worked)|fixes|solves|solution\W*:|fix\W*:)", re.I
)
_LEAST_ADVICE = 25
_LEAST_OWN_WORDS_OF_ITEM = 6
_SHARE_OF_CAUSE = 0.4


def is_unproven(text: str) -> bool:
    """Whether a text says that the error is still there, or that nobody has tried its fix."""
    return bool(_UNPROVEN.search(text)) and not _PROVEN.search(text)


def advises(text: str) -> bool:
    """Whether a text may tell what to do. Only English is judged."""
    return len(text) >= _LEAST_ADVICE and _ADVISES.search(text) is not None


def around(lines: Sequence[str], quote: Quote | None, room: int, *, from_start_within: int = 0) -> str:
    """What some lines say of the error that they quote. Labelled parts come first, else what follows.

    A text whose quotation is within so many lines of its start is told from there.
    """
    quoted = _block_of(lines, quote) if quote else range(0)
    kept = [
        "" if at in quoted or _MARKUP.match(line) else _LINK.sub(r"\1", line) for at, line in enumerate(lines)
    ]
    first = quote.first_line if quote else 0
    _drop_lead_in(kept, quoted.start)
    if (fix := next((at for at in range(first, len(kept)) if _FIX.match(kept[at])), None)) is not None:
        cause = next((at for at in range(fix) if _CAUSE.match(kept[at])), first)
        return _cause_and_fix(kept[cause:fix], kept[fix:], room)
    if (
        quote
        and not quoted
        and _ITEM.match(lines[first])
        and len(lines[first].split()) > _LEAST_OWN_WORDS_OF_ITEM
    ):
        return opening_of(_item_at(kept, first), room)
    sentences = sentences_of(kept, 0)
    start = next(
        (at for at, each in enumerate(sentences) if each.line + each.text.count("\n", 0, -1) >= first),
        len(sentences),
    )
    return _from(sentences, start if first > from_start_within else 0, room)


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
    text = opening_of("".join(each.text for each in sentences[start:]).split("\n"), room - 1)
    return ELLIPSIS * bool(start and text) + text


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
