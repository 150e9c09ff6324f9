"""Codex: JSON Lines, perhaps compressed."""

from collections import Counter
from pathlib import Path
from typing import Literal

from lorebank_core.conversations.transcripts.events import (
    About,
    Event,
    Events,
    Mark,
    NextRecord,
    Reply,
    Rewind,
    Summary,
    ToolUse,
    Unreadable,
)
from lorebank_core.conversations.transcripts.folders import path_of
from lorebank_core.conversations.transcripts.json_files import line_events, lines_in
from lorebank_core.conversations.transcripts.json_values import Record, text_at, texts_in, time_at, value_at
from lorebank_core.conversations.transcripts.readers.codex_items import (
    answers_to,
    exit_in_output,
    exit_in_report,
    prompt_events,
    users_parts,
    what_ran,
)
from lorebank_core.conversations.transcripts.readers.codex_rollouts import Rollout
from lorebank_core.conversations.transcripts.tags import inside
from lorebank_core.conversations.transcripts.tool_uses import folder_of
from lorebank_core.git.remotes import plain_remote

_BOOKKEEPING = (
    *("world_state", "token_usage_record", "retained_context"),
    *("inter_agent_communication", "inter_agent_communication_metadata"),
)
_OTHER_ITEMS = ("reasoning", "agent_message", "ghost_snapshot", "compaction", "context_compaction")
_OWN_PURPOSES = ("guardian", "guardian_review", "memory_consolidation", "compact")
_MOST_RECORDS_BEFORE_SUMMARY = 10
_EDITED = "the edited prompt"


def recognises(record: Record) -> bool:
    return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record


def read(path: Path, start: int) -> Events:
    return _without_drafts_of_summaries(_thread_events(path, start))


def _without_drafts_of_summaries(events: Events) -> Events:
    """Drops the ordinary reply that Codex records for a summary, a few records before the summary itself."""
    reply: Reply | None = None
    held: list[Event] = []
    for event in events:
        if reply and isinstance(event, NextRecord) and len(held) < _MOST_RECORDS_BEFORE_SUMMARY:
            held.append(event)
            continue
        if reply and not (isinstance(event, Summary) and event.text.endswith(f"\n{reply.text}")):
            yield reply
        yield from held
        reply, held = event if isinstance(event, Reply) else None, []
        yield from [] if reply else [event]
    yield from [reply, *held] if reply else []


def _thread_events(path: Path, start: int) -> Events:
    rollout = Rollout.at(path)
    yield _about_thread(rollout)
    if not start:
        yield from _before_the_edit(rollout)
    yield from line_events(path, start, _Reader(rollout, is_resumed=bool(start)).events_of)


def _about_thread(rollout: Rollout) -> About:
    source = value_at(rollout.meta, "source")
    purposes = [text_at(source, "subagent", "other"), text_at(source, "subagent")]
    purposes.append(text_at(rollout.meta, "thread_source"))
    is_own = bool(value_at(source, "internal")) or any(each in _OWN_PURPOSES for each in purposes)
    # A thread that is discarded is read no further, so its folder is told here.
    folder = text_at(rollout.meta, "cwd") if is_own else ""
    return About(rollout.thread, rollout.parent, folder, held_by=_holder(rollout.meta), is_discarded=is_own)


def _holder(meta: object) -> Literal["", "person", "program"]:
    source = value_at(meta, "source")
    if (
        source in ("exec", "mcp")
        or value_at(source, "subagent")
        or text_at(meta, "thread_source") in ("automation", "subagent")
        or text_at(meta, "originator").startswith(("codex_exec", "codex_sdk", "codex_python_sdk"))
    ):
        return "program"
    return "person" if source in ("cli", "vscode") else ""


def _before_the_edit(rollout: Rollout) -> Events:
    """Yields the thread before an edit, then the rewind. An offset that begins no line takes nothing back."""
    is_marked = False
    for position, earlier in enumerate(rollout.left_behind()):
        if position and not is_marked:
            return
        reader = _Reader(earlier, is_resumed=False)
        for offset, record in lines_in(earlier.path):
            if not position and offset == rollout.base[1]:
                is_marked = True
                yield Mark(_EDITED)
            events = reader.events_of(offset, record) if record else ()
            yield from (each for each in events if not isinstance(each, Unreadable))
    if is_marked:
        yield Rewind(_EDITED)


class _Inheritance:
    """Recognises the records that a fork or a sub-agent has copied from its origin, under new times."""

    def __init__(self, rollout: Rollout) -> None:
        self._first_own = value_at(rollout.meta, "subagent_history_start_ordinal")
        self._turns: set[str] = set()
        self._prompts: Counter[int] = Counter()
        self._is_over = False
        origin = text_at(rollout.meta, "forked_from_id") or rollout.parent
        is_copied = origin and self._first_own is None and not rollout.base[0]
        self._is_announced = bool(text_at(rollout.meta, "forked_from_id"))
        for other in rollout.others_of(origin) if is_copied else []:
            for _, record in lines_in(other.path):
                self._turns.add(_turn_of(record))
                self._prompts[_prompt_of(record)] += 1

    def has(self, record: Record) -> bool:
        """Whether a record is copied from the origin. Call it once for each record, in order."""
        if isinstance(self._first_own, int) and isinstance(ordinal := record.get("ordinal"), int):
            return ordinal < self._first_own
        if self._is_over or not self._turns:
            return False
        turn, prompt = _turn_of(record), _prompt_of(record)
        self._is_announced |= bool(turn) and turn in self._turns
        if prompt:
            self._prompts[prompt] -= 1
        self._is_over = bool(turn and turn not in self._turns) or bool(
            prompt and (self._prompts[prompt] < 0 or not self._is_announced)
        )
        return self._is_announced and not self._is_over


def _turn_of(record: Record | None) -> str:
    return text_at(record, "payload", "turn_id")


def _prompt_of(record: Record | None) -> int:
    """Returns the hash of a record's prompt, or 0 if the record is not a prompt."""
    item = value_at(record, "payload")
    return hash("".join(users_parts(item))) if text_at(item, "role") == "user" else 0


class _Reader:
    def __init__(self, rollout: Rollout, *, is_resumed: bool) -> None:
        self._rollout = rollout
        self._is_resumed = is_resumed
        self._inheritance = None if is_resumed else _Inheritance(rollout)
        self._turns: list[str] = []
        self._calls: set[str] = set()
        self._questions: dict[str, object] = {}

    def events_of(self, offset: int, record: Record) -> Events:
        kind, payload, at = text_at(record, "type"), record.get("payload"), time_at(record, "timestamp")
        if kind == "session_meta":
            if text_at(payload, "id") == self._rollout.thread or not self._rollout.thread:
                yield _about_place(payload)
        elif self._inheritance and self._inheritance.has(record):
            return
        elif kind == "turn_context":
            yield About(folder=path_of(text_at(payload, "cwd")))
        elif kind == "response_item":
            yield from self._item_events(payload, at, f"{self._rollout.path} {offset}")
        elif kind == "compacted":
            yield Summary(text_at(payload, "message"), at)
        elif kind == "event_msg":
            yield from self._notice_events(payload, at)
        elif kind not in _BOOKKEEPING:
            yield Unreadable()

    def _notice_events(self, notice: object, at: float) -> Events:
        kind = text_at(notice, "type")
        if kind == "thread_name_updated":
            yield About(title=text_at(notice, "thread_name"))
        elif kind == "thread_rolled_back":
            yield from self._roll_back(value_at(notice, "num_turns"))
        else:
            report = value_at(notice, "item") if kind == "item_completed" else notice
            if (text_at(report, "id") or text_at(report, "call_id")) not in self._calls:
                yield from what_ran(report, at)
            yield from exit_in_report(report)

    def _roll_back(self, count: object) -> Events:
        if not isinstance(count, int) or count < 1:
            return
        if self._is_resumed and count > len(self._turns):
            yield Rewind("before the start")
        elif self._turns:
            yield Rewind(self._turns[-count:][0])
            del self._turns[-count:]

    def _item_events(self, item: object, at: float, name: str) -> Events:
        kind, role, call = text_at(item, "type"), text_at(item, "role"), text_at(item, "call_id")
        parts = users_parts(item) if role == "user" else []
        if parts or kind == "agent_message":  # A rollback counts another agent's message as a turn.
            self._turns.append(name)
            yield Mark(name)
        if kind == "message":
            yield from _message_events(item, parts, at)
        elif kind.endswith("_call"):
            arguments = value_at(item, "arguments") or value_at(item, "input") or value_at(item, "action")
            self._calls.update([call] if call else [])
            if text_at(item, "name") == "request_user_input":
                self._questions[call] = arguments
            tool = text_at(item, "namespace") + text_at(item, "name")
            yield ToolUse(tool, arguments, at, folder_of(arguments), call)
        elif kind.endswith("_output"):
            if call in self._questions:
                yield from answers_to(self._questions.pop(call), value_at(item, "output"), at)
            yield from exit_in_output(call, value_at(item, "output"))
        elif kind not in _OTHER_ITEMS:
            yield Unreadable()


def _about_place(meta: object) -> About:
    remote = text_at(meta, "git", "repository_url")
    return About(
        text_at(meta, "id"),
        folder=path_of(text_at(meta, "cwd")),
        remote=remote and (plain_remote(remote) or ""),
        branch=text_at(meta, "git", "branch"),
    )


def _message_events(item: object, parts: list[str], at: float) -> Events:
    role, texts = text_at(item, "role"), texts_in(value_at(item, "content"))
    if role == "user":
        # Older versions write a turn's context after its prompt, so this is the first word of a new folder.
        for context in (
            each for each in texts if each.startswith("<environment_context>") and each not in parts
        ):
            yield from (About(folder=each) for each in inside(context, ("cwd",))[:1] if "&" not in each)
        yield from prompt_events("\n".join(filter(None, parts)), at)
    elif role == "assistant":
        yield Reply("\n".join(texts), at)
    elif role not in ("developer", "system"):
        yield Unreadable()
