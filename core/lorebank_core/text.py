"""Small helpers for text. Those that put users' text into ours keep it from passing for ours."""

import json
import re
import unicodedata
from collections.abc import Callable

MAX_PATH_CHARACTERS = 4096
MAX_PATH_FOLDERS = 128

_LINE_END = re.compile(r"\r\n|\r|\n")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CONTROL_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")
_MARK = "\ufffd"

# These two are compiled on first use, which a hook that has only ASCII to say is spared.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]+"
)
"""Unicode's default ignorable code points, and the other format characters that have no shape."""
_SPELLING = (
    "\ufe0f\u200d|[\xad\u034f\u061c\u180b-\u180f\u200b-\u200f\u2060\ufe00-\ufe0f\U000e0100-\U000e011f]"
)
"""The joiners, selectors and direction marks that emoji and many scripts are written with, one at a time."""
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}
"""The only use of tag characters: after a black flag, they make it England's, Scotland's or Wales's."""


def without_control_characters(text: str) -> str:
    """The text with marks for what a terminal would obey or hide. Tabs and line feeds stay."""
    return without_invisible(_CONTROL.sub(_MARK, text))


def without_invisible(text: str) -> str:
    """The text with a mark for each run of characters that a model reads and a person does not see.

    Dropping them instead could join harmless pieces into a tag or a separator.
    """
    return _replace_invisible(text, lambda _: _MARK)


def escaped_json(text: str) -> str:
    """Escapes what JSON allows as it is, but terminals obey, readers of lines break at, or nobody sees."""
    text = _CONTROL_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return _replace_invisible(text, lambda run: json.dumps(run)[1:-1])


def _replace_invisible(text: str, replacement: Callable[[str], str]) -> str:
    def replaced(run: re.Match[str]) -> str:
        before, after = text[run.start() - 1 : run.start()], text[run.end() : run.end() + 1]
        is_spelling = not (before + after).isascii() and re.fullmatch(_SPELLING, run[0])
        is_flag = before == "\U0001f3f4" and run[0] in _FLAG_TAGS
        return run[0] if is_spelling or is_flag else replacement(run[0])

    return text if text.isascii() else re.sub(_INVISIBLE, replaced, text)


def split_lines(text: str) -> list[str]:
    """Splits lines as editors number them; str.splitlines also breaks at form feeds and the like."""
    return _LINE_END.split(text)


def one_line(text: str, length: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def quoted(text: str) -> str:
    """The text as a block quote, in which no line can pass for one of our headings."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fold_name(name: str) -> str:
    """Returns the form in which names are compared."""
    return unicodedata.normalize("NFC", name).casefold().strip()


def is_plausible_path(text: str) -> bool:
    """Whether a path is short enough to be looked up. Each of its folders costs a look at the disk."""
    return len(text) <= MAX_PATH_CHARACTERS and text.count("/") + text.count("\\") <= MAX_PATH_FOLDERS
