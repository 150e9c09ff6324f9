"""Who is asking."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Caller:
    project: str | None = None
    """The connection's project, for calls that name none."""

    local: bool = False
    """The caller started this process, so it can already read whatever the process can."""

    host_folders: dict[str, str] = field(default_factory=dict)
    """Source id to the folder's path on the caller's machine, learnt from the paths that it sends."""
