"""Claude Code: JSON Lines, with a file for each session and each sub-agent."""

import re
from pathlib import Path

from lorebank_core.conversations.transcripts.events import (
    UUID,
    About,
    Events,
    Exit,
    Mark,
    Prompt,
    Restore,
    Rewind,
    Summary,
    ToolUse,
    Unreadable,
    answer_events,
    message_events,
)
from lorebank_core.conversations.transcripts.json_files import line_events, lines_in
from lorebank_core.conversations.transcripts.json_values import (
    Record,
    records_at,
    strings_at,
    text_at,
    texts_in,
    time_at,
    value_at,
)
from lorebank_core.conversations.transcripts.readers.claude_tree import tree_of
from lorebank_core.conversations.transcripts.tags import inside, own_words

_TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_BOOKKEEPING = re.compile(
    "system|progress|queue-operation|file-history-.*|(permission-)?mode|last-prompt"
    "|agent-(name|color|setting)|(pr|frame)-link|started|result|relocated|(worktree|cost)-state|bridge-session"
    "|api-request.*|atis-latch|tools-used|declined-call|tag|content-replacement|attribution-snapshot"
)
_PROGRAMS = re.compile("sdk-.*|mcp|bench|remote_trigger|claude-code-github-action")
_ORIGINS_OF_PEOPLE = ("", "human", "cli", "channel")
_REFUSAL = re.compile(
    r"(?:The user doesn't want to proceed|Permission for this tool use was denied)"
    r"[^\n]*?[Tt]he user said:(.*)",
    re.DOTALL,
)
_LEFT_RUNNING = "Command running in background"
_EXIT_CODE = re.compile(r"Exit code \d")
_NOTE_ON_REFUSAL = "\n\nNote: The user's next message may"
_ANSWERED = ("User has answered your questions: ", "Your questions have been answered: ")
_ANSWER = re.compile(r'"(?>(.{1,2000}?)"=")(.*?)"(?=, "|\.(?: You can now|\s*\Z)|\Z)', re.DOTALL)


def recognises(record: Record) -> bool:
    is_named = (
        "leafUuid" in record or "parentUuid" in record or ("sessionId" in record and "data" not in record)
    )
    return "type" in record and is_named


def read(path: Path, start: int) -> Events:
    # A fork's file may begin with lines of the session that it came from, so the path knows better.
    name = path.name.partition(".")[0]
    names = [each.parent.name for each in path.parents if each.name == "subagents"] or [name]
    session = names[0] if UUID.fullmatch(names[0]) else ""
    agent = name if name.startswith("agent-") else ""
    tree = tree_of(lines_in(path, start), _is_prompt)
    if start and tree.reaches_back:
        yield Rewind("before the start")
        return
    rewound, restored = set(tree.rewinds.values()), set(tree.taken_up_again.values())

    def events_of(offset: int, record: Record) -> Events:
        if offset in tree.rewinds:
            yield Rewind(str(tree.rewinds[offset]))
        if offset in restored or offset in tree.taken_up_again:
            yield Restore(is_on=offset in restored)
        if offset in rewound:
            yield Mark(str(offset))
        # What has been appended since the tree was made is left for the next reading.
        if offset <= tree.end and offset not in tree.repeats:
            yield from _events_of(session, agent, record)

    yield from line_events(path, start, events_of)


def _is_prompt(record: Record) -> bool:
    """Whether the user began a turn with this record."""
    if record.get("type") != "user" or record.get("isSidechain") or record.get("isMeta"):
        return False
    events = message_events("user", value_at(record, "message", "content"), 0)
    return _is_from_person(record) and any(
        isinstance(each, Prompt) and own_words(each.text) for each in events
    )


def _is_from_person(message: object) -> bool:
    return text_at(message, "origin", "kind") in _ORIGINS_OF_PEOPLE


def _events_of(session: str, agent: str, record: Record) -> Events:
    kind, at = text_at(record, "type"), time_at(record, "timestamp")
    # Older versions have a sub-agent's records in the file of its parent, whose folder they do not change.
    is_aside = bool(record.get("isSidechain")) and not agent
    if ("cwd" in record or kind in ("user", "assistant")) and not is_aside:
        yield _about(session or text_at(record, "sessionId"), agent, record)
    if kind in ("user", "assistant"):
        for event in _message_events(record, bool(agent), at):
            if not is_aside:
                yield event
            elif isinstance(event, ToolUse):
                yield ToolUse(event.name, event.arguments, at, text_at(record, "cwd"))
    elif kind == "attachment":
        if _is_typed_meanwhile(queued := record.get("attachment")) and not is_aside:
            yield Prompt("\n".join(texts_in(value_at(queued, "prompt"))), at)
    elif kind in _TITLES:
        yield About(title=text_at(record, _TITLES[kind]))
    elif not _BOOKKEEPING.fullmatch(kind):
        yield Unreadable()


def _is_typed_meanwhile(attachment: object) -> bool:
    is_prompt = text_at(attachment, "commandMode") in ("", "prompt") and not value_at(attachment, "isMeta")
    return text_at(attachment, "type") == "queued_command" and is_prompt and _is_from_person(attachment)


def _about(session: str, agent: str, record: Record) -> About:
    id_, parent = (f"{session}.{agent}", session) if agent else (session, "")
    return About(id_, parent, text_at(record, "cwd"), branch=text_at(record, "gitBranch"))


def _message_events(record: Record, is_agents: bool, at: float) -> Events:
    content = value_at(record, "message", "content")
    text = "\n".join(texts_in(content))
    if record.get("isCompactSummary"):
        yield Summary(text, at)
    elif record["type"] == "assistant":
        if not (record.get("isMeta") or text_at(record, "message", "model") == "<synthetic>"):
            yield from message_events("assistant", content, at)
    elif is_agents and not record.get("parentUuid") and (task := inside(text, ("teammate-message",))):
        yield Prompt("\n".join(task), at)
    else:
        yield from _holder(record, text)
        if not record.get("isMeta") and (is_agents or _is_from_person(record)):
            yield from message_events("user", content, at)
            yield from _events_in_results(record, at)
            yield from _exits(record)


def _holder(record: Record, text: str) -> Events:
    entrypoint = text_at(record, "entrypoint")
    is_scheduled = text.startswith("<scheduled-task") or "schedul" in text_at(record, "origin", "kind")
    is_teammate = bool(record.get("teamName") and record.get("agentName"))
    if _PROGRAMS.fullmatch(entrypoint) or is_scheduled or (is_teammate and not _is_prompt(record)):
        yield About(held_by="program")
    elif entrypoint and _is_prompt(record):
        yield About(held_by="person")


def _exits(record: Record) -> Events:
    outcome = record.get("toolUseResult")
    is_cut_short = value_at(outcome, "interrupted") or value_at(outcome, "backgroundTaskId")
    for block in () if is_cut_short else records_at(record, "message", "content"):
        id_, text = text_at(block, "tool_use_id"), "\n".join(texts_in(block.get("content")))
        # A refusal and a timeout are errors too, but have no exit status.
        if id_ and (_EXIT_CODE.match(text) if block.get("is_error") else not text.startswith(_LEFT_RUNNING)):
            yield Exit(id_, bool(block.get("is_error")), text)


def _events_in_results(record: Record, at: float) -> Events:
    """Yields the user's answers to questions and words of refusal, which come back as a tool's result."""
    outcome = record.get("toolUseResult")
    if (
        isinstance(answers := value_at(outcome, "answers"), dict)
        and value_at(outcome, "questions") is not None
    ):
        notes = {each: text_at(outcome, "annotations", each, "notes") for each in answers}
        yield from answer_events(((each, [*strings_at(answers, each), notes[each]]) for each in answers), at)
        return
    for block in records_at(record, "message", "content"):
        text = "\n".join(texts_in(block.get("content")))
        if block.get("is_error") and (refusal := _REFUSAL.match(text)):
            yield Prompt(refusal[1].partition(_NOTE_ON_REFUSAL)[0], at)
        elif text.startswith(_ANSWERED) and not isinstance(outcome, dict):
            pairs = _ANSWER.findall(text[:10_000])
            yield from answer_events(((question, [answer]) for question, answer in pairs), at)
