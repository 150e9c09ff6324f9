"""The few lines of a failed command's output that tell what went wrong."""

import re
from collections.abc import Iterator

from lorebank_core.analysis.error_words import own_words_of

MOST_LINES = 8
LONGEST_LINE = 600

_LONGEST_READ = 2000
_READ_AT_EACH_END = 15_000
_AROUND_ERROR = range(-2, 4)
_WRAPPED_LENGTHS = range(60, 101)
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_DECORATION = re.compile(r"(?:[\s│╷╵╰─×✖✗*]++|E {2,}|>\s(?!\s)|npm (?:ERR!|error)|#\d+ [\d.]+ |= note:)*+")
_TROUBLE = re.compile(
    r"error|exception|\b(?:err|fatal|panic\w*|fail\w*|abort\w*|crash\w*|cannot|unable|not?|never|must|too"
    r"|only|denied|refus\w+|reject\w*|forbidden|prohibited|missing|requir\w+|illegal|invalid|incompatible"
    r"|un(?:known|defined|expected|supported|recogni[sz]ed|authori[sz]ed|available|resolved|initialized)"
    r"|timed out|timeout|exceed\w*|expired|stale|out of|mismatch\w*|conflict\w*|corrupt\w*|locked"
    r"|already(?! satisfied| up)|(?-i:E[A-Z]{5,}))\b|n't\b|错误|失败|エラー|ошибка",
    re.IGNORECASE,
)
_SURE_TROUBLE = re.compile(r"(?:Error|Exception)\b|\b(?:error|fatal|panic|ERROR|FAIL(?:ED|URE)?)\b")
# Frames and quoted code, what runners print around any error, and what is said of tests that pass or fail.
_NOT_A_MESSAGE = re.compile(
    r"""(?:File "|at \S+(?: \[as \w+\])?(?: ?\(|:\d)|from \S+:\d|on \S+ line \d|--> |\d+ *[|:] |\||= """
    r"|[#>@$]|(?:def|if|elif|except|raise|throw|return|assert|import|with|for|while|self)\b[ .(]"
    r"|\w+ = |\"{3}|[\w.]+\(.*\)$)"
    r"|(?i:\[?(?:warn(?:ing)?|info|debug|notice|note|help|hint)\b|[\w./:-]+ \w*warning:|traceback|usage:"
    r"|during handling|the above exception|exit (?:code|status)|for more information|a complete log"
    r"|g?make(?:\[\d+\])?: (?:.*error \d|entering|leaving)|\w+ aborted!|execution failed for task"
    r"|.*(?:re-run maven|elifecycle|ld returned \d|linker command failed)"
    r"|(?:error:? )?(?:command failed with|could not compile|test failed|exit status|process completed)"
    r"|.*(?:exited-with-error|did not run successfully|compiled with \d)|\d+ (?:error|problem))"
    r"|[=_-]{3}|(?:FAIL(?:ED)?|PASS(?:ED)?|ok|ERROR:? test\w+)[ \t(]|[✓✔✕●]|[Tt]ests?(?: \w+)?: "
    r"|.*(?:\b\d+ (?:passed|failed|failures?)\b|(?:PASSED|FAILED|SKIPPED|\.\.\. \w+)(?: +\[ *\d+%\])?$)"
)
# Whatever names these have, the message itself says what to do.
_TEXTBOOK = re.compile(
    r"invalid syntax|Non-ASCII character|(?:Indentation|Tab|UnboundLocal)Error|NameError: name"
    r"|\bassert |assertion .?left|\bexpect(?:ed)?[:(]|AssertionError.*(?:[=!]=|expected| not )"
    r"|[Ee]xpected .{0,100} (?:to|but) (?:be:?|equal|was:?|got) (?!one of)"
    r"|unused import|(?:imported|declared) and not used"
)
_SENTENCE = re.compile(r"(?:^| )(?:[^\W\d]+[,:]? ){3}")
_EXCEPTION = re.compile(r"\w+Error\b")
_NO_FILE = re.compile(
    r"no such file|file not found|cannot find the (?:file|path)|not a directory", re.IGNORECASE
)


def telling_lines(output: str, command: str) -> list[str]:
    """The messages that are particular to this failure, in order. A textbook error has none."""
    messages = list(dict.fromkeys(_messages_in(output)))
    sure = [at for at, each in enumerate(messages) if _SURE_TROUBLE.search(each)]
    near = sorted({at + step for at in sure for step in _AROUND_ERROR if 0 <= at + step < len(messages)})
    announced = {at + 1 for at in sure if messages[at].endswith(":")}
    troubles = [
        messages[at]
        for at in near or range(len(messages))
        if at in announced or _TROUBLE.search(messages[at])
    ]
    # A script's own message may have no word of trouble, but it comes last.
    if not (troubles or _TEXTBOOK.search(_ends_of(output))):
        troubles = list(filter(_SENTENCE.search, messages[-1:]))
    # An interpreter stops at its last error. What it has printed before that did not stop it.
    if troubles and _EXCEPTION.match(troubles[-1]) and _is_textbook(troubles[-1], set()):
        return []
    typed = set(own_words_of(f"{command[:LONGEST_LINE]} {re.sub(r'[/.]', ' ', command[:LONGEST_LINE])}"))
    return at_both_ends([each for each in troubles if not _is_textbook(each, typed)], MOST_LINES)


def other_lines(output: str, telling: list[str]) -> list[str]:
    """The messages around those, any of which somebody may have given as a bug's error."""
    return at_both_ends(
        [each for each in dict.fromkeys(_messages_in(output)) if each not in telling], MOST_LINES
    )


def may_show_trouble(output: str) -> bool:
    """Whether an output has any sign of failure. That is all to go by where a pipe hides the status."""
    return shows_an_error(output) or "***" in output or any(map(_TROUBLE.search, output.splitlines()[-3:]))


def shows_an_error(output: str) -> bool:
    return _SURE_TROUBLE.search(_ends_of(output)) is not None


def at_both_ends(lines: list[str], most: int) -> list[str]:
    """Compilers put the cause first, and interpreters last."""
    return lines if len(lines) <= most else [*lines[: most // 2], *lines[most // 2 - most :]]


def _is_textbook(message: str, typed: set[str]) -> bool:
    own = set(own_words_of(message))
    # A path that the command itself has got wrong is a slip, and no knowledge.
    is_slip = _NO_FILE.search(message) and (
        (own & typed and len(own - typed) < 2) or re.search(r"\bcd:|^(?:ls|cat|cp|mv|rm):", message)
    )
    return bool(is_slip or not own or _TEXTBOOK.search(message))


def _ends_of(output: str) -> str:
    if len(output) > 2 * _READ_AT_EACH_END:
        # Only whole lines, because a secret that has lost its start would not be recognised.
        start, end = output[:_READ_AT_EACH_END], output[-_READ_AT_EACH_END:]
        output = start.rpartition("\n")[0] + "\n\n" + end.partition("\n")[2]
    return _COLOUR.sub("", output)


def _messages_in(output: str) -> Iterator[str]:
    """Yields each line that may be a message, joined with those that it was wrapped into."""
    message, previous = "", ""
    for raw in _ends_of(output).splitlines():
        decoration = _DECORATION.match(raw)
        line = raw[decoration.end() if decoration else 0 :].rstrip()
        line = line if len(line) <= _LONGEST_READ else line[:_LONGEST_READ].rpartition(" ")[0]
        is_source = previous.startswith('File "') and raw.startswith(" ")
        is_message = line and not is_source and not _NOT_A_MESSAGE.match(line[:300])
        is_wrapped = len(previous) in _WRAPPED_LENGTHS and previous[-1] not in ".)" and line[:1].islower()
        if message and is_message and is_wrapped and not re.match(r"\S+:", line):
            message += f" {line}"
        else:
            yield from [message] if message else []
            message = line if is_message else ""
        previous = line
    yield from [message] if message else []
