"""Finding the folder of a conversation whose client names it in a roundabout way."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote, urlsplit

_SEPARATOR = re.compile(r"[/\\]|\Z")
_LONGEST_PATH = 4096


def path_of(address: str) -> str:
    """Returns the path in a URI. A plain path is returned unchanged."""
    if "://" not in address:
        return address
    try:
        return plain_path(unquote(urlsplit(address).path))
    except ValueError:
        return ""


def plain_path(path: str) -> str:
    """Removes the slash that a URI's path has before a drive letter."""
    return path[1:] if path[2:3] == ":" else path


def folder_among(paths: Iterable[str], is_wanted: Callable[[str], bool]) -> str:
    """Returns the first of these paths and their parents that `is_wanted` accepts. None need exist here."""
    folders = (path[: end.start()] for path in paths for end in _SEPARATOR.finditer(path[:_LONGEST_PATH]))
    return next(filter(is_wanted, filter(None, folders)), "")
