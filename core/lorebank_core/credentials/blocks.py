"""Secrets that a heading gives away: the cells of a table's column, and the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator
from itertools import islice

from lorebank_core.credentials import literals
from lorebank_core.credentials.names import Holds, held_by
from lorebank_core.credentials.rule import Secret
from lorebank_core.system.giving_way import give_way

_TABLE = re.compile(r"^[ \t]{0,8}+\|.*+(?:\n[ \t]{0,8}+\|.*+)*+", re.MULTILINE)
_CELL = re.compile(r"\|[ \t`*]*+([^|\n]*+)")
_MOST_COLUMNS = 30
_SECRET_DATA = re.compile(
    r"kind: Secret\r?\n(?:(?!---|```|kind:)[^\n]{1,200}+\n){0,20}?"
    r"(?P<indent> {0,40}+)(?:stringD|d)ata:\r?(?P<entries>(?:\n(?P=indent) [^\n]*+)++)"
)
_ENTRY = re.compile(r"""\n *+[\w.-]++: ["']?([^\s"']++)""")


class Tables:
    """Cells under a heading such as "Password", or to the right of such a label."""

    hints = ("|",)

    def secrets_in(self, text: str, lowered: str) -> Iterator[Secret]:
        for table in _TABLE.finditer(text):
            position = table.start()
            headings: list[Holds | None] = []
            for row in table[0].split("\n"):
                give_way()
                cells = list(islice(_CELL.finditer(row), _MOST_COLUMNS))
                texts = [cell[1].rstrip(" \t\r`*") for cell in cells]
                labels = [held_by(each) if len(each) < 40 and each.count(" ") < 4 else None for each in texts]
                for at, value in enumerate(texts):
                    above = headings[at] if at < len(headings) else None
                    if _is_secret_cell(value, above) or (at and _is_secret_cell(value, labels[at - 1])):
                        start = position + cells[at].start(1)
                        yield Secret(start, start + len(value), "a password or a key")
                position, headings = position + len(row) + 1, headings or labels


def _is_secret_cell(value: str, holds: Holds | None) -> bool:
    if holds is None or literals.is_stand_in(value := value[:200]):
        return False
    if holds is Holds.MAYBE_KEY and literals.UUID.search(value):
        return False
    return literals.is_password(value) if holds is Holds.PASSWORD else literals.is_random(value, 20)


class KubernetesSecrets:
    hints = ("kind: secret",)

    def secrets_in(self, text: str, lowered: str) -> Iterator[Secret]:
        for data in _SECRET_DATA.finditer(text):
            for entry in _ENTRY.finditer(text, *data.span("entries")):
                give_way()
                value = entry[1][:200]
                if not literals.is_stand_in(value) and literals.is_password(value):
                    yield Secret(*entry.span(1), "a Kubernetes secret")


RULES = (Tables(), KubernetesSecrets())
