"""What is reported of a project as a whole."""

from msgspec import Struct


class Finding(Struct):
    kind: str
    ids: list[int]
    """Of records, the older first."""
    message: str
    suggestion: str
    path: str | None = None
    line: int | None = None
