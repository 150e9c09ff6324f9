"""The files and folders that a history has left behind."""

from collections.abc import Collection, Mapping, Sequence

from lorebank_core.code_history.timeline import PastCommit, Removal
from lorebank_indexer.code_history.commit_changes import CommitChanges
from lorebank_indexer.code_history.moves import gone_folders


def gone_paths(
    commits: Sequence[PastCommit],
    history: Sequence[CommitChanges],
    births: Mapping[str, int],
    files: Collection[str],
) -> dict[str, Removal]:
    gone: dict[str, Removal] = {}
    # From the newest back, so that where a file went next is already known.
    for at in reversed(range(len(history))):
        for path in history[at].deleted:
            if path not in files and f"{path}/" not in files and path not in gone:
                now = history[at].moves.get(path, "")
                if now not in files:
                    now = gone[now].now if now in gone else ""
                gone[path] = Removal(births.get(path, 0), at, commits[at].committed_at, now)
    return gone | gone_folders(gone, files)
