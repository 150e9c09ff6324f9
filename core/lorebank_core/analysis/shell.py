"""The simple commands in a shell's command line, and whether a rule names one.

It reads what agents type, and runs nothing. `shlex` would not do: it takes a quoted `&&` for an operator, and
knows no here-documents.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

LONGEST_LINE = 100_000

_QUOTED = r"""'[^']*+'?|"(?:\$\([^()]*+\)|\\.|[^"\\])*+"?"""
_TOKEN = re.compile(
    r"(?P<redirection>\d?&?[<>]++[&|]?)|(?P<operator>&&|\|\||\$\(|[|&;()`\n])|#[^\n]*"
    rf"""|(?P<word>(?:{_QUOTED}|\\.|\$(?!\()|[^\s'"\\;&|()<>`$])++)""",
    re.DOTALL,
)
# A backslash before a letter stays, because it is most likely in a path on Windows.
_QUOTING = re.compile(rf"{_QUOTED}|\\\W", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*['"\\]?([A-Za-z_]\w*)""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_WRAPPERS = frozenset({"sudo", "env", "time", "nohup", "nice", "timeout", "command", "exec", "xargs"})
_WRAPPERS_ARGUMENT = re.compile(r"-(?![vV]$)|[\d.]+[smh]?$")
_OPTIONS_WITH_VALUE = frozenset({"-u", "-C", "-c"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_MOST_NESTED = 3


class Command(NamedTuple):
    words: tuple[str, ...]
    """The words without their quotes, and without redirections."""
    outputs: tuple[str, ...]
    """The files that the command's output is redirected to."""
    then: str
    """The operator that follows the command. Empty at the end of the line."""

    @property
    def bare(self) -> tuple[str, ...]:
        """The words from the program on, without variables and wrappers such as `sudo`."""
        return [(), *_unwrapped(self.words)][-1]

    @property
    def program(self) -> str:
        return _name_of(bare[0]) if (bare := self.bare) else ""

    @property
    def programs(self) -> list[str]:
        """The names of the program and its wrappers."""
        return [_name_of(words[0]) for words in _unwrapped(self.words)]

    def starts_with(self, start: Sequence[str]) -> bool:
        """Whether the command begins with these words. From their first option on, others may lie between."""
        head = list(takewhile(lambda word: not word.startswith("-"), start[1:]))
        for words in _unwrapped(self.words):
            rest = iter(_after_global_options(words) if head else words[1:])
            if (
                _name_of(words[0]) == _name_of(start[0])
                and all(word == next(rest, None) for word in head)
                and all(any(_is_same(word, each) for each in rest) for word in start[1 + len(head) :])
            ):
                return True
        return False


def commands_in(line: str, depth: int = _MOST_NESTED) -> list[Command]:
    """Splits a command line. What is quoted is an argument, unless it is the script of `sh -c`."""
    commands: list[Command] = []
    words: list[str] = []
    outputs: list[str] = []
    redirection = ""
    text = without_here_documents(line[:LONGEST_LINE]).replace("\\\n", " ").strip()
    for token in _TOKEN.finditer(f"{text}\n"):
        if token["word"]:
            word = _QUOTING.sub(_unquoted, token["word"])
            if redirection.endswith(">"):
                outputs.append(word)
            elif not redirection and (words or token["word"] not in _KEYWORDS):
                words.append(word)
        elif token["operator"] and (words or outputs):
            command = Command(tuple(words), tuple(outputs), token[0] if token.end() <= len(text) else "")
            commands += _script_of(command, depth) or [command]
            words, outputs = [], []
        redirection = token["redirection"] or ""
    return commands


def start_in(text: str) -> tuple[str, ...]:
    """The words of a rule's command. Empty unless the text is the start of exactly one command."""
    # Clients' permissions end such a start in `:*` or ` *`, so people do.
    commands = commands_in(re.sub(r"[: ]\*$", "", text.strip()), depth=0)
    words = next(_unwrapped(commands[0].words), ()) if len(commands) == 1 else ()
    return words if words and re.fullmatch(r"\w[\w.+-]*", _name_of(words[0])) else ()


def program_of(start: Sequence[str]) -> str:
    return _name_of(start[0])


def _name_of(program: str) -> str:
    return program.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _is_same(wanted: str, word: str) -> bool:
    return word == wanted or (wanted.startswith("--") and word.partition("=")[0] == wanted)


def _unwrapped(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Yields a command without its variables, and then without each wrapper in turn."""
    at, is_wrapped, wrappers = 0, False, len(_WRAPPERS)
    while at < len(words) and wrappers:
        word = words[at]
        if _ASSIGNMENT.match(word) or (is_wrapped and _WRAPPERS_ARGUMENT.match(word)):
            at += 1 + (word in _OPTIONS_WITH_VALUE)
        elif word.startswith("-"):  # `command -v` only looks a program up.
            return
        else:
            yield words[at:]
            if _name_of(word) not in _WRAPPERS:
                return
            at, is_wrapped, wrappers = at + 1, True, wrappers - 1


def _after_global_options(words: tuple[str, ...]) -> tuple[str, ...]:
    """The arguments from the subcommand on: `push`, for `git -C shop push`."""
    at = 1
    while at < len(words) and words[at].startswith("-"):
        at += 1 + (words[at] in _OPTIONS_WITH_VALUE)
    return words[at:]


def _script_of(command: Command, depth: int) -> list[Command]:
    bare = command.bare
    if not (depth and command.program in _SHELLS and len(bare) > 2 and re.fullmatch(r"-[a-z]*c", bare[1])):
        return []
    inner = commands_in(bare[2], depth - 1)
    return [*inner[:-1], *(each._replace(then=command.then) for each in inner[-1:])]


def _unquoted(quoting: re.Match[str]) -> str:
    text = quoting[0]
    return text[1:] if text[0] == "\\" else text[1:].removesuffix(text[0])


def without_here_documents(text: str) -> str:
    if "<<" not in text:
        return text
    lines = text.split("\n")
    last_at = {line.strip(): at for at, line in enumerate(lines)}
    kept, end = [], ""
    for at, line in enumerate(lines):
        if end:
            end = "" if line.strip() == end else end
        else:
            kept.append(line)
            # A marker that never comes is a shift in a quoted script.
            end = next((each for each in _HERE_DOCUMENT.findall(line) if last_at.get(each, 0) > at), "")
    return "\n".join(kept)
