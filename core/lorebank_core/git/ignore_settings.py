"""What git's configuration says about ignoring files: the user's own ignore file, and whether case counts."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.program import GitError
from lorebank_core.system.reading import signature_of


class IgnoreSettings(NamedTuple):
    files: tuple[Path, Path]
    """The user's ignore file, and the repository's own. Either may be missing, and the second prevails."""
    ignores_case: bool
    config_files: tuple[Path, ...]
    """The git config files that these settings were read from, or would be if the files existed."""


def ignore_settings(checkout: Checkout) -> IgnoreSettings:
    """Returns a checkout's ignore settings. Git is asked again only when a config file has changed."""
    own = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    users = Path(os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"))
    usual = tuple(dict.fromkeys((checkout.common_folder / "config", users, own / "config")))
    known = _ask(checkout, own, usual, _versions(usual))
    has_includes = known.config_files != usual
    return _ask(checkout, own, usual, _versions(known.config_files)) if has_includes else known


def _versions(files: tuple[Path, ...]) -> tuple[tuple[int, ...], ...]:
    versions = []
    for file in files:
        try:
            versions.append(signature_of(os.stat(file)))
        except OSError:
            versions.append(())
    return tuple(versions)


@lru_cache(maxsize=1024)
def _ask(checkout: Checkout, own: Path, usual: tuple[Path, ...], versions: object) -> IgnoreSettings:
    try:
        fields = os.fsdecode(checkout.git("config", "--list", "--show-origin", "-z")).split("\0")
    except GitError:
        fields = []  # The usual place of the user's file is still known.
    values = {key: value for key, _, value in (entry.partition("\n") for entry in fields[1::2])}
    origins = (checkout.root / each.removeprefix("file:") for each in fields[::2] if each.startswith("file:"))
    named = values.get("core.excludesfile")
    return IgnoreSettings(
        (
            own / "ignore" if named is None else checkout.root / os.path.expanduser(named),
            checkout.common_folder / "info/exclude",
        ),
        values.get("core.ignorecase", "false").lower() in ("true", "yes", "on", "1", ""),
        tuple(dict.fromkeys((*usual, *origins))),
    )
