"""Reading output of any size: keeping its end, and looking for a pattern in all of it."""

import codecs
import hashlib
import json
import re
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
from anyio.abc import Process

from lorebank_core.errors import InvalidInputError
from lorebank_server.monitors.children import child

_KEPT_CHARACTERS = 16_000
_MATCH_SECONDS = 5
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
_MATCHER = """
import json, re, sys
for line in sys.stdin:
    try:
        print(int(bool(re.search(*json.loads(line), re.MULTILINE))), flush=True)
    except (re.error, RecursionError, OverflowError) as error:
        print(ascii(str(error)), flush=True)
"""


class Pattern:
    """A user's regular expression.

    It is matched in a process of its own, since nothing can interrupt `re` in ours.
    """

    def __init__(self, pattern: str, matcher: Process) -> None:
        self._pattern = pattern
        self._matcher = matcher

    async def is_in(self, text: str) -> bool:
        assert self._matcher.stdin
        assert self._matcher.stdout
        answer = b""
        try:
            with anyio.fail_after(_MATCH_SECONDS):
                await self._matcher.stdin.send(json.dumps([self._pattern, text]).encode() + b"\n")
                while not answer.endswith(b"\n"):
                    answer += await self._matcher.stdout.receive()
        except (TimeoutError, anyio.EndOfStream, anyio.BrokenResourceError) as error:
            raise InvalidInputError(
                f"The pattern took over {_MATCH_SECONDS} s to match. Simplify it; avoid nested repeats."
            ) from error
        if answer.strip() not in (b"0", b"1"):
            raise InvalidInputError(f"The pattern is no regular expression: {answer.decode().strip()[:200]}.")
        return answer.strip() == b"1"


@asynccontextmanager
async def compiled(pattern: str) -> AsyncIterator[Pattern | None]:
    """Yields a validated Pattern whose process lasts as long as the block, or None for an empty pattern."""
    if not pattern:
        yield None
        return
    async with child([sys.executable, "-ISWignore", "-c", _MATCHER], has_input=True) as matcher:
        checked = Pattern(pattern, matcher)
        await checked.is_in("")
        yield checked


class OutputScanner:
    """Follows one stream of text: keeps its end and its digest, and notes whether the pattern has matched."""

    def __init__(self, pattern: Pattern | None, encoding: str = "utf-8") -> None:
        self._pattern = pattern
        self._decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        self._end = ""
        self._is_cut = False
        self.digest = hashlib.sha256()
        self.has_matched = False

    async def take(self, data: bytes) -> None:
        self.digest.update(data)
        text = _COLOUR.sub("", self._end + self._decoder.decode(data)).replace("\r\n", "\n")
        if len(text) > _KEPT_CHARACTERS:
            # From the start of a line if possible, so that ^ keeps its meaning.
            start = len(text) - _KEPT_CHARACTERS
            line_end = text.find("\n", start, start + 2000)
            if line_end != -1:
                start = line_end + 1
            self._end = text[start:]
            self._is_cut = True
        else:
            self._end = text
        if self._pattern and not self.has_matched:
            self.has_matched = await self._pattern.is_in(text)

    def tail(self, lines: int, characters: int, shown: Callable[[str], str] = str) -> str:
        whole = shown(self._end).rstrip("\n")
        end = "\n".join(whole.split("\n")[-lines:])[-characters:] if lines else ""
        if self._is_cut or end != whole:
            return f"[earlier output left out]\n{end}"
        return end or "[no output]"
