"""Codex's files, which it calls rollouts. A thread has a further one for each edit of a prompt."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.conversations.transcripts.events import UUID
from lorebank_core.conversations.transcripts.json_files import first_record
from lorebank_core.conversations.transcripts.json_values import text_at, time_at, value_at
from lorebank_core.errors import UnreadableFileError

_NAME = re.compile(rf"rollout-.*?({UUID.pattern})(?:_({UUID.pattern}))?\.")
_STORES = ("sessions", "archived_sessions")


@dataclass(frozen=True)
class Rollout:
    path: Path
    meta: object
    """The payload of the file's first line, unless that line is lost."""
    begun_at: float

    @classmethod
    def at(cls, path: Path) -> "Rollout":
        record = first_record(path)
        meta = record.get("payload") if record.get("type") == "session_meta" else None
        return cls(path, meta, time_at(record, "timestamp"))

    @property
    def thread(self) -> str:
        named = _NAME.match(self.path.name)
        return text_at(self.meta, "id") or (named[1] if named else "")

    @property
    def base(self) -> tuple[str, int]:
        """The id of the rollout that this one continues, and how many bytes of that rollout it keeps."""
        kept = value_at(self.meta, "history_base", "end_byte_offset")
        return text_at(self.meta, "history_base", "thread_id"), kept if isinstance(kept, int) else 0

    @property
    def parent(self) -> str:
        spawned_by = text_at(self.meta, "source", "subagent", "thread_spawn", "parent_thread_id")
        return text_at(self.meta, "parent_thread_id") or spawned_by

    def has_id(self, id_: str) -> bool:
        return self.path.name.partition(".")[0].endswith((f"-{id_}", f"_{id_}"))

    def others_of(self, thread: str) -> list["Rollout"]:
        """The thread's rollouts that are kept in the same place as this one, the oldest first."""
        store = next((each for each in self.path.parents if each.name in _STORES), None)
        tops = [store.with_name(name) for name in _STORES] if store else [self.path.parent]
        found = []
        for folder, _, names in (step for top in tops for step in os.walk(top)):
            for path in (Path(folder, name) for name in names if thread in name):
                try:
                    found += [Rollout.at(path)] if path != self.path else []
                except (OSError, UnreadableFileError):
                    continue  # Its own reading tells of that.
        return sorted((each for each in found if each.thread == thread), key=_age)

    def left_behind(self) -> list["Rollout"]:
        """If an edit began this rollout, returns its base and the earlier edits of the part it dropped."""
        base_id, kept = self.base
        others = self.others_of(self.thread) if base_id and kept > 0 and self.thread else []
        left = [each for each in others if each.has_id(base_id)][:1]
        for other in others if left else []:
            its_base, its_kept = other.base
            is_past = its_kept >= kept if its_base == base_id else any(each.has_id(its_base) for each in left)
            if is_past and _age(other) < _age(self):
                left.append(other)
        return left


def _age(rollout: Rollout) -> tuple[float, str]:
    # Without its suffix, so that a compressed copy of a rollout is not older than the rollout.
    return rollout.begun_at, rollout.path.name.partition(".")[0]
