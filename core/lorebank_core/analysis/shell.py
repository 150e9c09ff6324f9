"""The simple commands in a shell's command line, and whether a rule names one.

It reads what agents type, and runs nothing. `shlex` would not do: it takes a quoted `&&` for an operator, and
knows no here-documents.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

LONGEST_LINE = 100_000
RUNNER = re.compile(
    r"(?:python[\d.]* -m|(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm|mise) exec|npx|bunx|uvx"
    r"|(?:ba|z)?sh(?= [^-])) "
)
"""The words before a command that only find and start its program."""

_QUOTED = r"""'[^']*+'?|"(?:\$\([^()]*+\)|\\.|[^"\\])*+"?"""
_TOKEN = re.compile(
    r"(?P<redirection>\d?&?[<>]++[&|]?)|(?P<operator>&&|\|\||\$\(|[|&;()`\n])|#[^\n]*"
    rf"""|(?P<word>(?:{_QUOTED}|\\.|\$(?!\()|[^\s'"\\;&|()<>`$])++)""",
    re.DOTALL,
)
# A backslash before a letter stays, because it is most likely in a path on Windows.
_QUOTING = re.compile(rf"{_QUOTED}|\\\W", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*['"\\]?([A-Za-z_][\w.-]*)""")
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
        """The names of the program and its wrappers, as `program_of` gives them."""
        return [_without_version(words[0]) for words in self._forms()]

    @property
    def files_written(self) -> list[str]:
        """The files that it writes by a redirection, or as `tee`, `touch` or `sed -i`."""
        operands = [each for each in self.bare[1:] if not each.startswith("-")]
        if self.program in ("sed", "perl") and any(re.match(r"-\w*i", each) for each in self.bare):
            operands = [each for each in operands[1:] if re.fullmatch(r"[\w./ -]+", each)]
        elif self.program not in ("tee", "touch"):
            operands = []
        return [each for each in (*self.outputs, *operands) if not each.startswith("/dev/")]

    def starts_with(self, start: Sequence[str]) -> bool:
        """Whether the command begins with a rule's words, and has its variables. Options may lie between."""
        program, *wanted = dropwhile(_ASSIGNMENT.match, start)
        variables, head = start[: -len(wanted) - 1], list(takewhile(lambda word: word[:1] != "-", wanted))
        # A rule for a program alone may well be about how to start it, so it names only that very way.
        forms = self._forms() if wanted or "." in _name_of(program) else _unwrapped(self.words)
        return set(variables) <= set(self.words) and any(
            _is_program(program, words[0], is_exact=not wanted)
            and (rest := _after(head, words[1:])) is not None
            and _has_in_order(wanted[len(head) :], rest)
            for words in forms
        )

    def _forms(self) -> Iterator[tuple[str, ...]]:
        """Yields the command with fewer and fewer wrappers, and then without a runner such as `npx`."""
        yield from _unwrapped(self.words)
        runner = RUNNER.match(" ".join([self.program, *self.bare[1:3]]))
        yield from [self.bare[runner[0].count(" ") :]] if runner else []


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
    commands = commands_in(text.strip().removesuffix(" *"), depth=0)
    words = commands[0].words if len(commands) == 1 else ()
    program = next(dropwhile(_ASSIGNMENT.match, words), "")
    return words if re.fullmatch(r"\w[\w.+-]*(?::\*)?", _name_of(program)) else ()


def program_of(start: Sequence[str]) -> str:
    return _without_version(next(dropwhile(_ASSIGNMENT.match, start)).removesuffix(":*"))


def _without_version(program: str) -> str:
    return _name_of(program).rstrip("0123456789.")


def _name_of(program: str) -> str:
    return program.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _is_program(wanted: str, word: str, *, is_exact: bool) -> bool:
    wanted = wanted.removesuffix(":*").removeprefix("./")
    if "/" in wanted:
        return f"/{word}".endswith(f"/{wanted}") or word == wanted
    return _name_of(word) == wanted or (not is_exact and _without_version(word) == wanted)


def _is_same(wanted: str, word: str) -> bool:
    if wanted.endswith("*"):  # Clients' permissions write `git push:*`, so people do.
        return word.startswith(wanted[:-1]) or f"{word}:*" == wanted
    return word == wanted or (wanted.startswith("--") and word.partition("=")[0] == wanted)


def _has_in_order(wanted: Sequence[str], words: Sequence[str]) -> bool:
    rest = iter(words)
    return all(any(_is_same(word, each) for each in rest) for word in wanted)


def _after(head: Sequence[str], arguments: Sequence[str]) -> list[str] | None:
    """The other arguments, if these are the first that are no option, no option's value and no variable."""
    others: list[str] = []
    found, may_be_value = 0, False
    for word in arguments:
        if found < len(head) and _is_same(head[found], word):
            found += 1
        elif found == len(head) or may_be_value or word.startswith("-") or _ASSIGNMENT.match(word):
            others.append(word)
        else:
            return None
        may_be_value = word.startswith("-") and "=" not in word
    return others if found == len(head) else None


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


def _script_of(command: Command, depth: int) -> list[Command]:
    options = list(takewhile(lambda word: word.startswith("-"), command.bare[1:]))
    script = command.bare[len(options) + 1 :][:1]
    if not (
        depth and command.program in _SHELLS and script and any(re.fullmatch(r"-[a-z]*c", o) for o in options)
    ):
        return []
    inner = commands_in(script[0], depth - 1)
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
