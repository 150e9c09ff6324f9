"""The folder that a client works in."""

from typing import Annotated

from msgspec import Meta, Struct

META_KEY = "lorebank/folder"
"""The key in a call's `_meta` under which the bridge and the hook send the client's folder."""

_Path = Annotated[str, Meta(max_length=4096, pattern=r"^[^\x00]*$")]
_Name = Annotated[str, Meta(max_length=255, pattern=r"^[^\x00-\x1f]*$")]


class ClientFolder(Struct, frozen=True, omit_defaults=True):
    """A folder as the client's machine sees it. Its JSON is public, so only add fields."""

    path: _Path
    root: _Path | None = None
    """The root of the checkout that holds the folder. If None, so are the next four fields."""
    repository_name: _Name | None = None
    remote: _Path | None = None
    branch: _Name | None = None
    commit: _Name | None = None
    is_home: bool = False
    """Whether the folder is the user's home folder, or above it."""
    is_working_directory: bool = False
    """Whether nobody named the folder, and a process on the store's own machine merely started there."""
    clone: _Path | None = None
    """An id of the client's repository, which no other clone has."""
