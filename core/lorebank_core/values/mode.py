"""The ways in which a process may open Lorebank."""

from enum import Enum, auto


class Mode(Enum):
    """What a process needs besides the database, and what it runs in the background."""

    STORE = auto()
    """Needs no source, index or model. The next process that searches indexes what this one writes."""
    SERVE = auto()
    """Serves the folders in the settings, and keeps the index current."""
    GATEWAY = auto()
    """Does what SERVE does, and points the stack's indexer and workers at this store's index."""
    EVERY_SOURCE = auto()
    """Serves and indexes the folders in the settings, or without any, every folder that the store knows."""
    INDEX = auto()
    """Indexes the folders in the settings itself, even beside a stack: workers on one file converge."""
    REINDEX = auto()
    """Like INDEX, but for every folder that the store knows, and watches the folders meanwhile."""
    INSPECT = auto()
    """Compares the folders of EVERY_SOURCE with the index, and indexes nothing."""
