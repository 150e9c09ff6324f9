"""Projects, as callers see them."""

from dataclasses import dataclass

GLOBAL = "global"

EVERY_PROJECT = "*"


@dataclass(frozen=True)
class Project:
    id: str
    name: str
    aliases: tuple[str, ...] = ()
