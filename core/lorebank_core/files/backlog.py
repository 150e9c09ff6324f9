"""What a search says, and how long it waits, when the index is behind the files."""

from collections import Counter

from lorebank_core.files.access import is_withheld
from lorebank_core.progress import IndexerHandle, SourceProgress, problems_for
from lorebank_core.system.cancellation import Patience
from lorebank_core.text import count_of
from lorebank_core.values.call import Pending, pending_notices
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.sources import Source

_FEW_FILES = 12
_NAMED_FAILURES = 3

LOSS = Pending("The index is being rebuilt; files are still pending, so results are incomplete.")


class Backlog:
    """The indexer's unfinished work, as a search sees it."""

    def __init__(self, indexer: IndexerHandle) -> None:
        self.indexer = indexer
        self._slow: Counter[str] = Counter()
        """How many files a search waited for in vain, per source. The next search does not wait for them."""

    def wait(self, patience: Patience, sources: list[Source], *, for_vectors: bool) -> None:
        """Waits for a few files. A whole answer in a moment beats a partial one now, but nobody waits for a
        long backlog."""
        behind: dict[str, int] = {}

        def is_done() -> bool:
            progress = self.indexer.progress()
            states = {s.id: progress.sources[s.id] for s in sources if s.id in progress.sources}
            for id_, state in states.items():
                behind[id_] = state.pending + (state.awaiting_vectors if for_vectors else 0)
                self._slow[id_] = min(self._slow[id_], behind[id_])
            is_worth_waiting = sum(behind.values()) <= _FEW_FILES and any(
                count > self._slow[id_] for id_, count in behind.items()
            )
            is_unscanned = len(states) < len(sources) or any(state.pending for state in states.values())
            return bool(progress.problems) or not (
                is_worth_waiting or (is_unscanned and patience.is_starting)
            )

        if not patience.wait_until(is_done):
            self._slow |= Counter(behind)

    def is_clear(self, caller: Caller, sources: list[Source]) -> bool:
        """Whether the keywords of all prose are in the index, and in the caller's reach."""
        states = self.indexer.progress().sources
        return all(each.id in states and _is_all_read(caller, states[each.id]) for each in sources)

    def loss(self, caller: Caller, sources: list[Source], passages_found: int) -> list[str]:
        """A notice if the index has been wiped since the last rescan, which must not pass for no matches."""
        states = self.indexer.progress().sources_for(caller)
        expected = sum(states[s.id].chunks for s in sources if s.id in states)
        if expected < 2 * passages_found + 1:
            return []
        self.indexer.rescan()
        return [LOSS]

    def notices(self, caller: Caller, sources: list[Source]) -> list[str]:
        progress = self.indexer.progress()
        known = progress.sources_for(caller)
        states = {source: known[source.id] for source in sources if source.id in known}
        notices: list[str] = list(map(Pending, problems_for(caller, progress.problems).values()))
        if len(states) < len(sources):
            notices.append(
                Pending("The files have not been compared with the index yet; results may be incomplete.")
            )
        notices += pending_notices(
            "file",
            sum(state.pending for state in states.values()),
            sum(state.awaiting_vectors for state in states.values()),
        )
        unserved = [f"{source.project_folder.name}: {s.problem}" for source, s in states.items() if s.problem]
        if unserved:
            notices.append(f"Not searched: {_first_few(unserved)}.")
        return notices + _failures(caller, states)


def _is_all_read(caller: Caller, state: SourceProgress) -> bool:
    has_unseen = caller.uses_original and state.of_markdown is not None
    return not (state.pending or state.failures or state.unread or state.problem or has_unseen)


def _failures(caller: Caller, states: dict[Source, SourceProgress]) -> list[str]:
    failed = [
        f"{path} ({reason})"
        for source, state in states.items()
        for path, reason in state.failures.items()
        if not is_withheld(caller, source, path)
    ]
    if not failed:
        return []
    return [f"{count_of(len(failed), 'file')} failed to index: {_first_few(failed)}. See `lorebank status`."]


def _first_few(items: list[str]) -> str:
    shown = "; ".join(" ".join(item.split())[:250] for item in items[:_NAMED_FAILURES])
    return shown + (f"; and {len(items) - _NAMED_FAILURES} more" if len(items) > _NAMED_FAILURES else "")
