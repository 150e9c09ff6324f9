"""Naming the files that look like transcripts and were not read, each with the reason."""

import os
from collections.abc import Iterable

from lorebank_core.text import count_of
from lorebank_core.values.conversations import HASHED_FOLDER, TranscriptState
from lorebank_core.values.status import UnreadTranscript


def unread_among(states: Iterable[TranscriptState]) -> list[UnreadTranscript]:
    """Those that are still on this machine. The ones that only lie in other folders come last."""
    found = [
        (not (fault := _fault_of(state)), state.path, fault or _reason_for_leaving(state))
        for state in states
        if (state.problem or state.unserved or not state.exchanges) and os.path.exists(state.path)
    ]
    return [UnreadTranscript(path, reason) for _, path, reason in sorted(found) if reason]


def _fault_of(state: TranscriptState) -> str:
    if state.problem:
        # A folder that the user has named may hold any JSON.
        return state.problem if state.client or not state.path.lower().endswith(".json") else ""
    for folder in (each.folder for each in state.unserved):
        if not folder or folder.startswith(HASHED_FOLDER):
            return "it does not say which folder it was held in"
        if not os.path.exists(folder):
            return f"it was held in {folder}, which is gone and was no known project's"
    if state.unreadable and not (state.exchanges or state.unserved):
        return f"it has {count_of(state.unreadable, 'record')} damaged or unknown, and no exchange"
    return "" if state.records or state.signature.startswith("0 ") else "it has no whole record"


def _reason_for_leaving(state: TranscriptState) -> str:
    if not state.unserved:
        return ""
    subject = "part of it" if state.exchanges else "it"
    return f"{subject} was held in {state.unserved[0].folder}, which is not served"
