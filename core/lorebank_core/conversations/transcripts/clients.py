"""Where clients keep their conversations, and whose a file is."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lorebank_core.conversations.transcripts.events import Events
from lorebank_core.conversations.transcripts.json_files import is_one_document, lines_in, opened
from lorebank_core.conversations.transcripts.readers import (
    claude_code,
    cline,
    codex,
    copilot_cli,
    cursor,
    gemini,
    vscode,
)
from lorebank_core.system.client_homes import applications_folder, path_from_variable

_READERS: dict[str, Callable[[Path, int], Events]] = {
    "claude-code": claude_code.read,
    "codex": codex.read,
    "gemini": gemini.read,
    "copilot-cli": copilot_cli.read,
    "vscode": vscode.read,
    "cline": cline.read,
    "cursor": cursor.read,
}
_BY_RECORD = {
    "codex": codex.recognises,
    "copilot-cli": copilot_cli.recognises,
    "gemini": gemini.recognises,
    "vscode": vscode.recognises,
    "claude-code": claude_code.recognises,
    "cursor": cursor.recognises,
}
_BY_CONTENT = {
    "gemini": re.compile(rb'"projectHash"\s*:|"type"\s*:\s*"gemini"'),
    "vscode": re.compile(
        rb'"(?:responderUsername|requesterUsername)"\s*:|"requests"\s*:\s*\[\s*\{\s*"requestId"'
    ),
}
_LINES_TO_TELL_BY = 200
_BYTES_TO_TELL_BY = 1 << 16
# It may be compressed, or a copy that rotation or a backup has left.
_TRANSCRIPT_NAME = re.compile(
    r"\.(?:jsonl?|ndjson)(?:[.-](?:zst|gz|bak|old|backup|(?:unreadable-)?\d[\d-]*))*$", re.IGNORECASE
)
_NO_TRANSCRIPTS = ("tool-results", "node_modules", ".git")


@dataclass(frozen=True)
class Place:
    folder: Path
    patterns: tuple[str, ...] = ()
    """Globs for the files to read. If empty, `folder` is a file, or may have transcripts anywhere in it."""
    client: str = ""


@dataclass(frozen=True)
class Transcript:
    path: Path
    client: str = ""
    """The client that wrote the file; empty if only the content can tell."""


def usual_places() -> list[Place]:
    home, apps = Path.home(), applications_folder()
    codex_home = path_from_variable("CODEX_HOME", home / ".codex")
    lines = "*.[jJ][sS][oO][nN][lL]*"
    places = [
        Place(
            path_from_variable("CLAUDE_CONFIG_DIR", home / ".claude") / "projects",
            (f"*/{lines}", f"*/*/subagents/**/agent-{lines}"),
            "claude-code",
        ),
        Place(codex_home / "sessions", (f"**/{lines}",), "codex"),
        Place(codex_home / "archived_sessions", (f"**/{lines}",), "codex"),
        Place(
            path_from_variable("GEMINI_CLI_HOME", home) / ".gemini/tmp",
            ("*/chats/**/*",),
            "gemini",
        ),
        Place(
            path_from_variable("COPILOT_HOME", home / ".copilot") / "session-state",
            (f"*/events{lines}", lines),
            "copilot-cli",
        ),
        Place(home / ".cline/data/sessions", ("*/*.messages.*",), "cline"),
        Place(home / ".cursor/projects", ("*/agent-transcripts/**/*",), "cursor"),
        Place(apps / "Cursor/User/globalStorage", (cursor.DATABASE,), "cursor"),
    ]
    for editor in (apps / "Code/User", apps / "Code - Insiders/User"):
        places.append(Place(editor / "workspaceStorage", ("*/chatSessions/*",), "vscode"))
        places.append(Place(editor / "globalStorage/emptyWindowChatSessions", ("*",), "vscode"))
        places.append(
            Place(
                editor / "globalStorage/saoudrizwan.claude-dev",
                (f"tasks/*/{Path(cline.TASK_FILE).stem}.*",),
                "cline",
            )
        )
    return places


def transcripts_in(places: Iterable[Place]) -> list[Transcript]:
    found: dict[Path, Transcript] = {}
    for place in places:
        paths = (
            (path for each in place.patterns for path in place.folder.glob(each) if _may_be_one(path))
            if place.patterns
            else _anywhere_in(place.folder)
        )
        for path in paths:
            found.setdefault(path, Transcript(path, place.client))
    # A client that changes to JSON Lines leaves the older file beside the newer.
    return [each for path, each in found.items() if path.with_name(f"{path.name}l") not in found]


def _anywhere_in(folder: Path) -> Iterator[Path]:
    if os.path.isfile(folder):
        yield folder
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _NO_TRANSCRIPTS)
        yield from filter(_may_be_one, (Path(parent, name) for name in sorted(names)))


def _may_be_one(path: Path) -> bool:
    return bool(_TRANSCRIPT_NAME.search(path.name)) or path.name == cursor.DATABASE or cursor.is_text(path)


def client_of(transcript: Transcript) -> str:
    """Returns the client that wrote a transcript, or "". Raises OSError or UnreadableFileError."""
    path = transcript.path
    if transcript.client:
        return transcript.client
    if path.name == cursor.DATABASE or cursor.is_text(path):
        return "cursor"
    if cline.recognises(path):
        return "cline"
    with opened(path) as file:
        start = file.read(_BYTES_TO_TELL_BY)
    if is_one_document(path):
        return next((name for name, sign in _BY_CONTENT.items() if sign.search(start)), "")
    for _, record in islice(lines_in(path), _LINES_TO_TELL_BY):
        if client := next(
            (name for name, recognises in _BY_RECORD.items() if record and recognises(record)), ""
        ):
            return client
    return "cursor" if cursor.TEXT_START.match(start) else ""


def conversations_in(path: Path, client: str, start: int = 0) -> Iterator[Events]:
    """Yields the events of each conversation in a file. Reading raises OSError or UnreadableFileError."""
    return (
        cursor.read_database(path) if path.name == cursor.DATABASE else iter([_READERS[client](path, start)])
    )
