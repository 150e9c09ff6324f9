"""What a search says, and how long it waits, when the index is behind the files."""

import time
from collections import Counter

from lorebank_core.files.access import is_withheld
from lorebank_core.progress import IndexerHandle, SourceProgress, problems_for
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.text import count_of
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.sources import Source

_START_UP_SECONDS = 6.0
_CATCH_UP_SECONDS = 2.0
_FEW_FILES = 12
_NAMED_FAILURES = 3

LOSS = "The index is being rebuilt; files are still pending, so results are incomplete."


class Backlog:
    """The indexer's unfinished work, as a search sees it."""

    def __init__(self, indexer: IndexerHandle) -> None:
        self._indexer = indexer
        self._starting_until = time.monotonic() + _START_UP_SECONDS
        self._slow: Counter[str] = Counter()
        """By source, how many files a search has waited for in vain. The next does not wait for those."""

    def wait(self, sources: list[Source], *, for_vectors: bool) -> None:
        """Waits for a few files. A whole answer in a moment beats a partial one now, but nobody waits for a
        long backlog."""
        deadline = max(time.monotonic() + _CATCH_UP_SECONDS, self._starting_until)
        while True:
            progress = self._indexer.progress()
            states = {s.id: progress.sources[s.id] for s in sources if s.id in progress.sources}
            behind = {
                id_: state.pending + (state.awaiting_vectors if for_vectors else 0)
                for id_, state in states.items()
            }
            for id_, count in behind.items():
                self._slow[id_] = min(self._slow[id_], count)
            is_worth_waiting = sum(behind.values()) <= _FEW_FILES and any(
                count > self._slow[id_] for id_, count in behind.items()
            )
            is_unscanned = len(states) < len(sources) or any(state.pending for state in states.values())
            is_starting = time.monotonic() < self._starting_until and is_unscanned
            if progress.problems or not (is_starting or is_worth_waiting):
                return
            if time.monotonic() >= deadline:
                for id_, count in behind.items():
                    self._slow[id_] = count
                return
            raise_if_cancelled()
            time.sleep(0.01)

    def is_clear(self, caller: Caller, sources: list[Source]) -> bool:
        """Whether the keywords of all prose are in the index, and in the caller's reach."""
        states = self._indexer.progress().sources
        return all(each.id in states and _is_all_read(caller, states[each.id]) for each in sources)

    def loss(self, caller: Caller, sources: list[Source], passages_found: int) -> list[str]:
        """A notice if the index has been wiped since the last rescan, which must not pass for no matches."""
        states = self._indexer.progress().sources_for(caller)
        expected = sum(states[s.id].chunks for s in sources if s.id in states)
        if expected < 2 * passages_found + 1:
            return []
        self._indexer.rescan()
        return [LOSS]

    def notices(self, caller: Caller, sources: list[Source]) -> list[str]:
        progress = self._indexer.progress()
        known = progress.sources_for(caller)
        states = {source: known[source.id] for source in sources if source.id in known}
        notices = list(problems_for(caller, progress.problems).values())
        if len(states) < len(sources):
            notices.append("The files have not been compared with the index yet; results may be incomplete.")
        if pending := sum(state.pending for state in states.values()):
            notices.append(f"{count_of(pending, 'file')} still pending: not indexed yet, so not searched.")
        if unembedded := sum(state.awaiting_vectors for state in states.values()):
            notices.append(
                f"{count_of(unembedded, 'file')} searched by keyword only; vectors are still pending."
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
