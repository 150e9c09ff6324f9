"""Notes that say what they are: an ADR, or a file with a `type` in its front matter."""

import re

from msgspec import Struct

from lorebank_core.values.flags import Flag
from lorebank_core.values.records import Body, Details

_UNDECIDED = re.compile(r"\W*(?:propos|draft|pending)", re.IGNORECASE)
_UNDONE = re.compile(r"\W*(?:open|new|to.?do|in.?progress|investigating|unresolved|unfixed|blocked)\b", re.I)


def is_undecided(status: str) -> bool:
    return _UNDECIDED.match(status) is not None


def is_open(status: str) -> bool:
    """Whether a note's status says that nothing is settled yet."""
    return is_undecided(status) or _UNDONE.match(status) is not None


class TypedNote(Struct, frozen=True):
    """What a file says as a decision, a bug or a convention. It is treated like a record of that type."""

    kind: str
    title: str
    status: str
    """The status as the note words it; empty if it gives none."""
    text: str
    """The outcome, or else the opening, in one line."""
    lines: tuple[int, int]
    """The first and last line that `text` is from."""
    day: str = ""
    """The date that the note states, or else that of its first commit."""
    alternatives: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    """The names or numbers of the notes that this one replaces in full."""
    commands: tuple[str, ...] = ()
    """How the commands start that the note is a rule for."""
    errors: tuple[str, ...] = ()
    """The error messages that its front matter gives."""
    key: str = ""
    """The key of the record that the note was published from, if any."""
    source: str = ""
    """The file's path as the caller knows it."""
    flags: tuple[Flag, ...] = ()

    @property
    def is_retired(self) -> bool:
        return any(flag.is_status and not flag.is_partial for flag in self.flags)

    @property
    def statements(self) -> list[Body]:
        """The title and the outcome's first sentence, either of which may name the choice."""
        texts = dict.fromkeys(filter(None, [self.title, self.text.partition(". ")[0]]))
        return [Body(self.kind, text, details=Details(alternatives=self.alternatives)) for text in texts]
