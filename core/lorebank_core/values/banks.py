"""A memory bank as it is loaded."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CoreFile:
    position: int
    name: str
    text: str


@dataclass
class Bank:
    core_file_count: int
    """How many core files a whole bank has."""
    folder: str = ""
    """The bank's folder, as the path that the caller knows."""
    files: list[CoreFile] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Core files that exist but could not be served, each with the reason."""
    extra: list[str] = field(default_factory=list)
