"""The mirrored clones among the sources."""

from collections.abc import Sequence
from pathlib import Path

from lorebank_core.git.mirror_state import mirrors_in, warning_about
from lorebank_core.values.status import MirrorStatus
from lorebank_core.workspace.sources import Source


def mirrors_of(sources: Sequence[Source], with_all_in: Sequence[Source] = ()) -> list[MirrorStatus]:
    """Returns the mirrors among `sources`, and all in the folders `with_all_in`, which may lack a clone."""
    paths, folders = {each.path for each in sources}, {each.path for each in with_all_in}
    return [
        mirror
        for folder in sorted(folders | {each.found_in for each in sources if each.found_in})
        for mirror in mirrors_in(Path(folder))
        if folder in folders or mirror.path in paths
    ]


def mirror_notices(sources: Sequence[Source]) -> list[str]:
    return [f"{each.path} is {warning_about(each)}." for each in mirrors_of(sources) if each.problem]
