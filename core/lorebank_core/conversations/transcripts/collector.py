"""Following the clients' files, and passing on what is new in them."""

import math
import os
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lorebank_core.conversations.transcripts.clients import Place, Transcript, transcripts_in, usual_places
from lorebank_core.conversations.transcripts.placing import Placing
from lorebank_core.conversations.transcripts.reading import Destination, Reading
from lorebank_core.system.reading import digest_of
from lorebank_core.values.conversations import ImportedConversations, TranscriptState

_REST_FACTOR = 20
"""A file that keeps changing is left alone for this many times as long as reading it took."""
_QUICK_SECONDS = 0.25


class Collector:
    """Reads each transcript once, and again only when it changes. Deleting a file removes nothing stored."""

    def __init__(self, places: Sequence[Place], destination: Destination) -> None:
        self._places = places
        self._destination = destination
        self._resting_until: dict[str, float] = {}
        self._left_to_others: dict[str, TranscriptState] = {}
        """The states of files that a process with other sources follows, whose checkpoints must stay."""
        self._collecting = threading.Lock()
        self.is_stopped = False

    @classmethod
    def of_this_machine(cls, paths: Iterable[Path], destination: Destination) -> "Collector":
        return cls([*usual_places(), *map(Place, paths)], destination)

    def collect(self, seconds: float = math.inf) -> None:
        """Reads the changed transcripts, newest first. What there is no time for waits for the next call."""
        deadline = time.monotonic() + seconds
        with self._collecting:
            states, placing = self._destination.states(), Placing(self._destination.project_of)
            for transcript, signature in _signed(transcripts_in(self._places)):
                key, started = _key_of(transcript.path), time.monotonic()
                if self.is_stopped or started > deadline:
                    return
                noted = states.get(key)
                known = self._left_to_others.get(key, noted)
                is_same = (
                    known
                    and known.signature == signature
                    and not any(map(placing.project_of, known.unserved))
                )
                if not is_same and started >= self._resting_until.get(key, 0):
                    state = Reading(transcript, self._destination, placing, known).state(signature)
                    self._note(key, state, noted)
                    if (took := time.monotonic() - started) > _QUICK_SECONDS and not state.checkpoint:
                        self._resting_until[key] = started + _REST_FACTOR * took

    def _note(self, key: str, state: TranscriptState, noted: TranscriptState | None) -> None:
        self._left_to_others.pop(key, None)
        if noted and noted.signature == state.signature:
            # Another process has read the same bytes, and what either of the two has stored is not left out.
            unserved = tuple(each for each in state.unserved if each in noted.unserved)
            state = replace(state, unserved=unserved, exchanges=max(state.exchanges, noted.exchanges))
        elif noted and noted.exchanges and noted.conversation:
            last = noted.conversation.whereabouts
            if last not in noted.unserved and last in state.unserved:
                self._left_to_others[key] = state
                return
        if state != noted:
            self._destination.note(key, state)


def import_from(path: Path, destination: Destination) -> ImportedConversations:
    """Reads all that is in a file or folder, whether or not it has been read before."""
    summary, placing = ImportedConversations(), Placing(destination.project_of)
    for transcript in transcripts_in([Place(path)]):
        reading = Reading(transcript, destination, placing)
        state = reading.state("")
        for name in summary.__struct_fields__:
            setattr(summary, name, getattr(summary, name) + getattr(reading.summary, name))
        summary.unreadable_records += state.unreadable + bool(state.client and state.problem)
        summary.unknown_files += not state.client and transcript.path.suffix != ".json"
    return summary


def _signed(transcripts: Iterable[Transcript]) -> list[tuple[Transcript, str]]:
    """Returns the transcripts, newest first, each with a signature that changes when its file does."""
    found = []
    for transcript in transcripts:
        with suppress(OSError):  # It has just gone.
            statuses = [transcript.path.stat()]
            if transcript.path.suffix == ".vscdb" and os.path.exists(log := f"{transcript.path}-wal"):
                statuses.append(os.stat(log))
            signature = " ".join(f"{each.st_size} {each.st_mtime_ns}" for each in statuses)
            found.append((statuses[-1].st_mtime, transcript, signature))
    return [each[1:] for each in sorted(found, key=lambda each: -each[0])]


def _key_of(path: Path) -> str:
    return digest_of(os.fsencode(path))
