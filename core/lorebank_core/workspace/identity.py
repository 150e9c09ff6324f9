"""Identity keys: the texts by which the store recognises a folder's project. They are a stored format."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.git.checkout import Checkout, checkout_around
from lorebank_core.system.container import name_on_host
from lorebank_core.system.reading import digest_of
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source

REMOTE_KEY_PREFIX = "remote:"
REPOSITORY_KEY_PREFIX = "git:"
FOLDER_KEY_PREFIX = "folder:"
_FORMER_KEY_PREFIX = "former:"


@dataclass(frozen=True)
class Identity:
    """What git says a folder is. Outside a repository, both keys are empty."""

    repository: str = ""
    """The key that a folder shares with its worktrees, and keeps when it is renamed."""
    remote: str = ""
    """The key that a folder shares with its clones."""

    @property
    def keys(self) -> list[str]:
        """The non-empty keys, strongest first: a repository stays the same when its remote changes."""
        return [key for key in (self.repository, self.remote) if key]


def identity_of(folder: Path) -> Identity:
    checkout = checkout_around(folder)
    if checkout is None:
        return Identity()
    inner = _inner_path(checkout, folder)
    return Identity(repository_key(checkout, inner), remote_key(checkout.remote(), inner))


def first_remote_key(folder: Path) -> str:
    """The remote key that a folder had when it was cloned, if git remembers."""
    checkout = checkout_around(folder)
    return remote_key(checkout.cloned_from(), _inner_path(checkout, folder)) if checkout else ""


def repository_key(checkout: Checkout, inner: str) -> str:
    """`inner` is the folder's path in the checkout: folders that are served apart are projects apart."""
    return f"{REPOSITORY_KEY_PREFIX}{checkout.repository_id()}#{inner}"


def remote_key(remote: str | None, inner: str) -> str:
    return f"{REMOTE_KEY_PREFIX}{remote}#{inner}" if remote else ""


def folder_key(source: Source) -> str:
    return FOLDER_KEY_PREFIX + source.folder_id


def former_key(folder: Path) -> str:
    """The key for a removed worktree's folder. It only gives the project of conversations held there."""
    return _FORMER_KEY_PREFIX + digest_of(os.fsencode(folder))


def remote_in(key: str) -> str:
    return key.removeprefix(REMOTE_KEY_PREFIX).partition("#")[0]


def is_host_move(old_key: str, new_key: str) -> bool:
    """Whether two remote keys differ in nothing but their host."""
    return old_key.partition("/")[2] == new_key.partition("/")[2]


def is_replacement(old_key: str, new_key: str) -> bool:
    """Whether two repository keys are of different repositories. A remount changes only the inode."""
    (old_id, _, old_inner), (new_id, _, new_inner) = old_key.partition("#"), new_key.partition("#")
    stamps = [re.fullmatch(rf"{REPOSITORY_KEY_PREFIX}\d+-(\d+)", id_) for id_ in (old_id, new_id)]
    return old_inner == new_inner and len({stamp[1] for stamp in stamps if stamp}) == 2


def name_for(source: Source) -> str:
    """The name that a source gives to a new project: its repository's, also in a worktree or under `docs`."""
    folder = source.project_folder
    if checkout := checkout_around(folder):
        steps = Path(_inner_path(checkout, folder)).parts
        is_bank = folder != source.folder
        if not steps or (is_bank and all(map(names.is_bank_holder, steps))):
            return name_on_host(checkout.root) or checkout.repository_name or "root"
    return name_on_host(folder) or folder.name or "root"


def checkout_group(source: Source) -> str:
    """What a source has in common with the same folder in every other checkout of its repository."""
    keys = identity_of(source.folder).keys
    return f"{keys[-1]} {source.loose}" if keys else source.id


def _inner_path(checkout: Checkout, folder: Path) -> str:
    return "/".join(Path(os.path.realpath(folder)).relative_to(checkout.root).parts)
