"""What a format has to do."""

from typing import Protocol

from lorebank_core.markup.formats.translation import Translation


class Format(Protocol):
    """A module that puts a markup into markdown, from which sections, statuses, links and pages all come.

    Neither function may read another file, run anything, or take long over any text.
    """

    def translate(self, lines: list[str], out: Translation) -> None:
        """Writes a whole note. The lines of its YAML front matter are blank."""

    def translate_line(self, text: str) -> str:
        """Returns one line, or a piece of one, without regard to the others. Pure markup gives nothing."""
