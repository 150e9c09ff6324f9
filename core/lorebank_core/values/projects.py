"""Projects, as callers see them."""

from dataclasses import dataclass

GLOBAL = "global"

EVERY_PROJECT = "*"


@dataclass(frozen=True)
class Project:
    id: str
    name: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class SourceInfo:
    """A folder that the store has indexed. This is also an item of `source list --json`."""

    id: str
    project: str
    path: str
    present: bool
    excludes: tuple[str, ...]
