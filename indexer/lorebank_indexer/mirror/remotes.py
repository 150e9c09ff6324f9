"""The repositories that are asked for, and the folder that each gets."""

import os
import re
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from urllib.parse import urlsplit

from lorebank_core.errors import InvalidInputError
from lorebank_core.git.mirror_state import mirrors_in

_WEB = re.compile(r"https?://[^\s/@?]+/[^\s@?]+")
_OTHERS = re.compile(
    r"(?:ssh|git)://(?:[\w.-]+@)?[^\s/@-][^\s/@]*/\S+"
    r"|(?:\w[\w.-]*@)?\w[\w.-]+:(?!//|:)[^\s@]+"  # As scp writes it.
    r"|(?:file://)?/.+"
)
_BRANCH = re.compile(r"(?!-)[^\s~^:?*\[\\]*")


@dataclass(frozen=True)
class Remote:
    url: str
    branch: str
    """The branch to mirror. Empty for the remote's default branch."""

    @classmethod
    def parse(cls, text: str, number: int) -> "Remote":
        url, _, branch = text.strip().partition("#")
        if not (
            text.isprintable()
            and (_WEB.fullmatch(url) or _OTHERS.fullmatch(url))
            and _BRANCH.fullmatch(branch)
        ):
            # It is not quoted, since it may hold a token.
            raise InvalidInputError(
                f"--git-remote number {number} is not https://HOST/PATH, USER@HOST:PATH or "
                "ssh://USER@HOST/PATH, perhaps with #BRANCH. A token belongs in --git-token-file."
            )
        return cls(url.rstrip("/"), branch)

    @property
    def web_host(self) -> str | None:
        """The remote's host and port if it is reached over HTTP, or else None."""
        return urlsplit(self.url).netloc.lower() if _WEB.fullmatch(self.url) else None


def folders_for(remotes: list[Remote], parent: Path) -> dict[Remote, Path]:
    """A remote keeps the folder that it has. A new one never gets one that is there."""
    known = {Remote(each.remote, each.branch): Path(each.path) for each in mirrors_in(parent)}
    for remote in remotes:
        if remote in known:
            continue
        *above, name = map(_plain, re.split("[/:]+", remote.url.removesuffix("/.git").removesuffix(".git")))
        taken = {path.name.lower() for path in known.values()}
        second = f"{name}-{_plain(remote.branch)}" if remote.branch else f"{above[-1]}-{name}"
        known[remote] = next(
            parent / each
            for each in chain([name, second], (f"{second}-{number}" for number in count(2)))
            if each.lower() not in taken and not os.path.lexists(parent / each)
        )
    return {remote: known[remote] for remote in remotes}


def _plain(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:80] or "repository"
