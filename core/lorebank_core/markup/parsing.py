"""A note in any format as markdown and as blocks, by the note's own line numbers."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import msgspec

from lorebank_core.errors import UnreadableFileError
from lorebank_core.markup.blocks import Block, Blocks, parse_blocks
from lorebank_core.markup.formats import markdown
from lorebank_core.markup.formats.choice import MAX_TRANSLATED_CHARACTERS, format_of, is_too_long
from lorebank_core.markup.formats.protocol import Format
from lorebank_core.markup.formats.translation import Translation
from lorebank_core.markup.front_matter import FrontMatter, parse_front_matter, with_properties
from lorebank_core.system.cache import SizedCache

_translated: SizedCache[tuple[Format, bytes], bytes] = SizedCache(4 << 20)


@dataclass(frozen=True)
class Parsed:
    lines: list[str]
    """The note's lines as written."""
    format: Format
    front_matter: FrontMatter
    translation: Translation
    """The note as markdown. It starts with one blank line for each line of the front matter."""

    @cached_property
    def markdown_blocks(self) -> Blocks:
        """The translation's blocks, in its line numbers. Raises UnreadableFileError if past a limit."""
        return parse_blocks(self.translation.lines)

    @cached_property
    def blocks(self) -> list[Block]:
        if self.format is markdown:
            return self.markdown_blocks.blocks
        blocks = []
        for block in self.markdown_blocks.blocks:
            start, end = self.span(block.start, block.end)
            only_ends_section = block.heading and not block.heading[1]
            blocks.append(block._replace(start=start, end=start if only_ends_section else end))
        return blocks

    @property
    def warning(self) -> str | None:
        warnings = [self.front_matter.warning, self.translation.warning]
        for line in self.markdown_blocks.unclosed_fences[:1]:
            warnings.append(f"the code fence on line {self.span(line - 1, line)[0] + 1} is never closed")
        return "; ".join(filter(None, warnings)) or None

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The slice of the note's lines that a slice of the translation's came from."""
        origins, count = self.translation.origins, len(self.lines)
        first, after = (origins[at] if at < len(origins) else count for at in (start, end))
        first = min(first, count - 1)
        return first, min(max(after, first + 1), count)


def parse(lines: Sequence[str], path: str = "") -> Parsed:
    """Parses a note; as markdown if it has no path, like a record. Raises UnreadableFileError if too long."""
    lines = list(lines)
    front_matter = parse_front_matter(lines)
    body = [""] * front_matter.line_count + lines[front_matter.line_count :]
    format_ = format_of(path, body)
    translation = _translate(format_, body, front_matter.line_count)
    return Parsed(lines, format_, with_properties(front_matter, translation.properties), translation)


def _translate(format_: Format, lines: list[str], skipped: int) -> Translation:
    if format_ is markdown:
        markdown.translate(lines, translation := Translation())
        return translation
    if is_too_long(lines):
        raise UnreadableFileError(
            f"longer than the limit of {MAX_TRANSLATED_CHARACTERS:,} characters; split it"
        )
    key = format_, hashlib.sha256("\n".join([str(skipped), *lines]).encode(errors="surrogatepass")).digest()
    if known := _translated.get(key):
        return msgspec.msgpack.decode(known, type=Translation)
    translation = Translation([""] * skipped, list(range(skipped)))
    format_.translate(lines, translation)
    with suppress(UnicodeEncodeError):  # Half a character.
        encoded = msgspec.msgpack.encode(translation)
        _translated.put(key, encoded, len(encoded))
    return translation
