"""VS Code's chat: a log of changes to one state, or in older versions that state as JSON."""

import os
import re
from contextlib import suppress
from pathlib import Path

from lorebank_core import jsonc
from lorebank_core.conversations.transcripts.events import (
    About,
    Events,
    Mark,
    NextRecord,
    Prompt,
    Reply,
    Rewind,
    ToolUse,
    Unreadable,
    answer_events,
)
from lorebank_core.conversations.transcripts.folders import folder_among, path_of
from lorebank_core.conversations.transcripts.json_files import (
    fields_in,
    is_one_document,
    item_events,
    lines_in,
    opened,
    small_json,
)
from lorebank_core.conversations.transcripts.json_values import Record, records_at, text_at, value_at
from lorebank_core.conversations.transcripts.readers.vscode_log import (
    WHOLE,
    Answers,
    Call,
    Request,
    State,
    request_of,
)
from lorebank_core.errors import UnreadableFileError

_EMPTY_FENCE = re.compile(r"^`{3,8}\w*\s*$")
_MOST_WORKSPACE_BYTES = 1 << 20


def recognises(record: Record) -> bool:
    return "responderUsername" in record or (
        record.get("kind") == WHOLE and value_at(record, "v", "requests") is not None
    )


def read(path: Path, start: int) -> Events:
    roots = _roots_of(path)
    if is_one_document(path):
        yield _about(path, fields_in(path), roots)
        yield from item_events(path, "requests", lambda record: _events_of(request_of(record), roots))
        return
    state = State()
    for _, change in lines_in(path):
        yield NextRecord()
        if change is None or not state.apply(change):
            yield Unreadable()
    yield (about := _about(path, state.facts, roots))
    # To remove one request, the log removes the later ones too and puts them back.
    standing = {_identity(each) for each in state.requests if each}
    yield Mark("removed")
    for request in {_identity(each): each for each in state.removed}.values():
        yield from _events_of(request, roots) if _identity(request) not in standing else ()
    yield Rewind("removed")
    yield about
    for each in state.requests:
        yield from _events_of(each, roots)


def _identity(request: Request) -> object:
    return request.id or (request.at, request.prompt)


def _about(path: Path, facts: object, roots: list[str]) -> About:
    is_named = path.parent.name in ("chatSessions", "emptyWindowChatSessions")
    return About(
        text_at(facts, "sessionId") or (path.name.partition(".")[0] if is_named else ""),
        folder=path_of(text_at(facts, "workingDirectory")) or "".join(roots[:1]),
        title=text_at(facts, "customTitle"),
    )


def _roots_of(path: Path) -> list[str]:
    """Returns the folders of the chat's window. A `.code-workspace` may name several."""
    window = small_json(path.parent.parent / "workspace.json")
    if not (named := path_of(text_at(window, "workspace") or text_at(window, "configuration"))):
        return [path_of(text_at(window, "folder"))]
    beside, workspace = os.path.dirname(named), None
    with suppress(OSError, ValueError, UnreadableFileError), opened(Path(named)) as file:
        workspace = jsonc.loads(file.read(_MOST_WORKSPACE_BYTES).decode(errors="replace"))
    folders = (
        text_at(each, "path") or path_of(text_at(each, "uri")) for each in records_at(workspace, "folders")
    )
    return [os.path.normpath(os.path.join(beside, each)) for each in folders if each] or [beside]


def _events_of(request: Request | None, roots: list[str]) -> Events:
    if request is None:
        yield Unreadable()
        return
    if len(roots) > 1:
        yield About(folder=_root_of(request, roots))
    at, prose = request.at, ""
    yield Prompt(request.prompt, at)
    for part in request.response:
        if isinstance(part, str):
            # An edit is shown between two of these.
            prose += "" if _EMPTY_FENCE.match(part.strip()) else part
        elif part:
            yield Reply(prose, at)
            prose = ""
            if isinstance(part, Answers):
                yield from answer_events(part.answered, at)
            else:
                arguments = {"files": part.files, "command": part.command}
                yield ToolUse(part.tool, arguments, at, part.folder, part.exit.id if part.exit else "")
                yield from [part.exit] if part.exit else []
    yield Reply(prose, at)


def _root_of(request: Request, roots: list[str]) -> str:
    """Returns the root that a request worked in first, or else that of an attached file, or else ""."""
    calls = [each for each in request.response if isinstance(each, Call)]
    paths = [*(path for call in calls for path in call.files), *request.attached, *(c.folder for c in calls)]
    by_spelling = {root.replace("\\", "/"): root for root in roots}
    return by_spelling.get(folder_among(paths, by_spelling.__contains__), "")
