"""Which words a commit took out of each definition and setting, and which it put in."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from lorebank_core.code_history.edit_keys import (
    ANY_WORD,
    TOKEN,
    file_subject,
    is_number,
    key_of,
    number_subject,
    replaced_word,
    subject_of,
    word_of,
    words_of,
)
from lorebank_core.git.patches import Hunk, Patch

_MOST_LINES = 1500
"""Of one commit. Beyond that it is a rewrite or a reformatting, and the files with small edits go first."""
_LONGEST_LINE = 200
_MOST_PAIRS_IN_A_LINE = 100

_DATA_OR_STYLE = (".csv", ".tsv", ".jsonl", ".po", ".css", ".scss", ".html")
_COMMENT_OR_IMPORT = re.compile(
    r"""#(?!define)|//|/?\*|<!--|-- |["']{3}|(?:import|from|using|package) """
    r"""|[^=(){}\[\]<>:"]*+(?<=.{35})$|:\w|\.\. """
)
_DEFINITION = re.compile(
    r"(?:\w+ ){0,4}(?:def|class|function|fn|func|interface|struct|enum|module|resource \S+|variable)"
    r""" (?:self\.|\([^)]*\) )?"?([A-Za-z_][\w-]*)"""
    r"|(?:public|private|protected|static|async) [^=(;]*?(\w+)(?:<[^(]*>)?\("
    r"|(?!(?:if|for|while|switch|catch)\b)(\w+)\([^()]*\)(?:: [^=]+)? \{$"
)
_CONSTANT = re.compile(r"(?:export )?(?:const |let |var )?([A-Za-z_][\w-]*)(?:: [^=]+)? ?[=:]")
_SETTING = re.compile(
    r"""(?:\w+ ){0,4}(?:self\.|this\.)?["']?([A-Za-z_][\w.-]*)["']?\??(?:: [^=]+)? ?(?:=|:(?!:))"""
    r"|<([\w.-]+)>|([A-Z][A-Z0-9_]+)\("
)
_VALUE = re.compile(r"\d|[A-Z]{3}")
_LITERAL = re.compile(r"""(?<![\w.])\d+(?:\.\d+)*|\b(?:[Tt]rue|[Ff]alse)\b|(?<=[ =(]["'])\w+(?=["'](?!:))""")
_STYLING = re.compile(r"\bclass(?:Name)?[=:]")

_Numbers = dict[int, set[int]]
"""For each word, the numbers that stand on a line with it."""


@dataclass
class _Group:
    """The tokens that one subject has lost and gained."""

    tokens: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    lines: list[int] = field(default_factory=lambda: [0, 0])
    """How many lines that declare the subject were removed, and how many added."""
    literals: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    """The values on the subject's own line."""


class EditedFiles:
    """Collects one commit's patches of code."""

    def __init__(self) -> None:
        self._files: list[tuple[int, str, list[Hunk]]] = []
        self._removed: set[bytes] = set()
        self._added: set[bytes] = set()
        self.replaced: set[tuple[str, str]] = set()
        """Each name that has got another value, with the one that it had. It is filled by `keys`."""

    def add(self, path: str, patch: Patch) -> None:
        size = sum(len(each.removed) + len(each.added) for each in patch.hunks)
        if size > _MOST_LINES or path.endswith(_DATA_OR_STYLE):
            return
        self._removed.update(line[1:].strip() for each in patch.hunks for line in each.removed)
        self._added.update(line[1:].strip() for each in patch.hunks for line in each.added)
        if patch.old_blob and patch.new_blob:
            self._files.append((size, path, patch.hunks))

    def keys(self) -> bytes:
        """The keys of the edits, as array("Q"). The lowest bit marks a word that was put in."""
        keys: tuple[set[int], set[int]] = (set(), set())
        room, moved = _MOST_LINES, self._removed & self._added
        for size, path, hunks in sorted(self._files, key=lambda each: each[0]):
            if (room := room - size) >= 0:
                self.replaced |= _add_file(keys, path, hunks, moved)
        removed, added = keys
        return array("Q", [*(removed - added), *(key | 1 for key in added - removed)]).tobytes()


def name_declared_by(line: str) -> str:
    """The name that a line of code defines or gives a value, if any."""
    return _name_in(_DEFINITION, line) or _name_in(_SETTING, line)


def _add_file(
    keys: tuple[set[int], set[int]], path: str, hunks: Iterable[Hunk], moved: set[bytes]
) -> set[tuple[str, str]]:
    """Adds a file's keys. Returns the names whose values were replaced, each with its old value."""
    replaced: set[tuple[str, str]] = set()
    groups: dict[str, _Group] = defaultdict(_Group)
    file, folder = file_subject(path), file_subject(path.rpartition("/")[0])
    numbers: tuple[_Numbers, _Numbers] = (defaultdict(set), defaultdict(set))
    for hunk in hunks:
        above = hunk.heading.decode(errors="replace").strip()
        heading = _name_in(_DEFINITION, above) or _name_in(_CONSTANT, above)
        for side, lines in enumerate((hunk.removed, hunk.added)):
            definition = heading
            for raw in lines:
                line = raw[1:_LONGEST_LINE].decode(errors="replace").strip()
                if not line or _COMMENT_OR_IMPORT.match(line) or _STYLING.search(line):
                    continue
                declared = _name_in(_DEFINITION, line)
                setting = "" if declared else _name_in(_SETTING, line)
                if declared or (setting and not raw[1:2].isspace()):
                    definition = declared or setting
                groups[declared or setting].lines[side] += 1
                if raw[1:].strip() not in moved:
                    tokens = TOKEN.findall(line)
                    groups[definition].tokens[side].update(tokens)
                    groups[setting].tokens[side].update(tokens)
                    if declared or setting:
                        groups[declared or setting].literals[side].update(_LITERAL.findall(line))
                    if _VALUE.search(line):
                        _add_values(
                            keys[side], numbers[side], file, [*tokens, *TOKEN.findall(definition)], folder
                        )
    # A number counts as changed only where another has taken its place beside the same word.
    for word in numbers[0].keys() & numbers[1].keys():
        if not numbers[0][word].issuperset(numbers[1][word]):
            for side, own in enumerate(numbers):
                keys[side].update(key_of(number_subject(word), number) for number in own[word])
    for name, group in groups.items():
        # What is new, gone or moved elsewhere has not been edited.
        if name and all(group.lines) == any(group.lines) and group.tokens[0] != group.tokens[1]:
            subject = subject_of(name)
            keys[0].add(key_of(subject, ANY_WORD))
            old, new = group.literals
            keys[1].update(key_of(subject, replaced_word(each)) for each in new - old)
            if len(old - new) == len(new - old) == 1 and _are_alike(*(old ^ new)) and group.lines == [1, 1]:
                keys[0].update(key_of(subject, replaced_word(each)) for each in old - new)
                replaced.update((name, each) for each in old - new)
            for side, edited in enumerate(group.tokens):
                keys[side].update(key_of(subject, word) for token in edited for word in words_of(token))
    return replaced


def _add_values(keys: set[int], by_word: _Numbers, file: int, tokens: list[str], folder: int) -> None:
    numbers = [word for token in tokens if is_number(token) for word in words_of(token)]
    constants = [word for token in tokens if token.isupper() and token.isalpha() for word in words_of(token)]
    keys.update(key_of(file, word) for word in numbers + constants)
    keys.update(key_of(folder, word) for word in numbers)
    beside = {word for token in tokens if not is_number(token) for word in words_of(token)}
    if len(numbers) * len(beside) <= _MOST_PAIRS_IN_A_LINE:
        for word in beside if numbers else ():
            by_word[word].update(numbers)
        # A full version is telling enough that its removal counts, whatever takes its place.
        versions = [word_of(token) for token in tokens if token.count(".") > 1]
        keys.update(key_of(number_subject(word), version) for word in beside for version in versions)


def _are_alike(first: str, second: str) -> bool:
    """Whether two literals are both numbers, both truth values or both texts."""
    return len({(each[0].isdigit(), each.lower() in ("true", "false")) for each in (first, second)}) == 1


def _name_in(pattern: re.Pattern[str], line: str) -> str:
    match = pattern.match(line)
    return match[match.lastindex or 0] if match else ""
