"""The folder that a client works in."""

from typing import Annotated

from msgspec import Meta, Struct

META_KEY = "lorebank/folder"
"""Under this key of a call's `_meta`, the bridge and the hook send it along."""

_Path = Annotated[str, Meta(max_length=4096, pattern=r"^[^\x00]*$")]
_Name = Annotated[str, Meta(max_length=255, pattern=r"^[^\x00-\x1f]*$")]


class ClientFolder(Struct, frozen=True, omit_defaults=True):
    """A folder as the client's machine sees it. Its JSON is public, so only add fields."""

    path: _Path
    root: _Path | None = None
    """Of the checkout that it is in. Without one, the four fields below are absent too."""
    repository_name: _Name | None = None
    remote: _Path | None = None
    branch: _Name | None = None
    commit: _Name | None = None
    is_home: bool = False
    """It is the user's home folder, or above it."""
    is_working_directory: bool = False
    """Nothing has named it: a process on the store's own machine merely started there."""
