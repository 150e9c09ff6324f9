"""Recognising a repository from its files; the image has no git program."""

import os
import re
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.mounts import origin_of
from lorebank_core.system.reading import read_text

REMOTE_KEY_PREFIX = "remote:"

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_URL = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:]{2,}):)/*(.+)", re.IGNORECASE
)


def repository_around(folder: Path) -> Path | None:
    folder = Path(os.path.realpath(folder))
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def git_identity_keys(folder: Path) -> list[str]:
    """Returns the keys that a folder shares with its clones, worktrees and renamed self, strongest first."""
    repository = repository_around(folder)
    if repository is None:
        return []
    common = _common_folder(repository)
    keys = [f"git:{_repository_id(common)}"]
    remotes = dict(_REMOTE.findall(_read(common / "config")))
    if remotes:
        url = remotes.get("origin") or next(iter(remotes.values()))
        keys.insert(0, REMOTE_KEY_PREFIX + _normalised_remote(url))
    # Folders of one repository that are served apart are projects apart.
    inner = "/".join(folder.relative_to(repository).parts)
    return [f"{key}#{inner}" for key in keys]


def _common_folder(repository: Path) -> Path:
    """Returns the git folder that all of a repository's worktrees share."""
    git_folder = repository / ".git"
    if pointer := _read(git_folder).partition("gitdir:")[2].strip():
        git_folder = repository / pointer
    return Path(os.path.realpath(git_folder / _read(git_folder / "commondir").strip()))


def _repository_id(git_folder: Path) -> str:
    # An inode survives a rename but is soon reused after a delete, so add the time of a file that
    # git writes once, when it makes the repository.
    try:
        return f"{git_folder.stat().st_ino}-{(git_folder / 'description').stat().st_mtime_ns}"
    except OSError:
        return origin_of(git_folder)


def _normalised_remote(url: str) -> str:
    """Returns one spelling for SSH and HTTPS addresses, without any password."""
    url = url.strip().rstrip("/").removesuffix(".git")
    match = _URL.fullmatch(url)
    return f"{match[1] or match[2]}/{match[3]}".lower() if match else url


def _read(path: Path) -> str:
    try:
        return read_text(path)
    except (FileNotFoundError, UnreadableFileError):
        return ""
