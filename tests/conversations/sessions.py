"""Sessions whose files can be changed as clients change them, and which know what they have said."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from tests.support import write
from tests.support.transcripts import NOISE, jsonl, text


@dataclass(eq=False)
class Said:
    """One exchange."""

    prompt: str
    folder: str
    is_rewound: bool = False


@dataclass(eq=False)
class Item:
    """One record: a prompt, a reply or a rewind."""

    kind: str
    said: Said
    words: str
    at: float
    id: str
    parent: str | None = None
    turns: int = 0
    """Of a rewind: how many exchanges it takes back. Its `words` are the id of their first record."""

    @property
    def time(self):
        return datetime.fromtimestamp(self.at, UTC).isoformat()


@dataclass(eq=False)
class File:
    client: "Client"
    session: str
    path: Path
    items: list[Item] = field(default_factory=list)

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.client.content(self))


class Client:
    has_times = True
    can_rewind = False
    can_move = False
    """Whether a session can go on in another folder."""
    can_split_exchanges = True

    def __init__(self, home, folder):
        self.home, self.folder = home, folder


class ClaudeCode(Client):
    can_rewind = can_move = True

    def path(self, session, number):
        return self.home / f".claude/projects/lossy-{number}/{session}.jsonl"

    def content(self, file):
        def line(item):
            role = "user" if item.kind == "prompt" else "assistant"
            content = f"<system-reminder>{NOISE}</system-reminder>{item.words}"
            return {
                "type": role,
                "uuid": item.id,
                "parentUuid": item.parent,
                "sessionId": file.session,
                "cwd": item.said.folder,
                "timestamp": item.time,
                "message": {"role": role, "content": content if role == "user" else [text(item.words)]},
            }

        return jsonl(line(each) for each in file.items if each.kind != "rewind")


class Codex(Client):
    can_rewind = can_move = True

    def path(self, session, number):
        return self.home / f".codex/sessions/2026/03/04/rollout-{number}-{session}.jsonl"

    def content(self, file):
        lines, folder = [("session_meta", {"id": file.session, "cwd": self.folder}, None)], self.folder
        for item in file.items:
            if item.kind == "rewind":
                lines.append(("event_msg", {"type": "thread_rolled_back", "num_turns": item.turns}, item))
                continue
            if item.kind == "prompt" or item.said.folder != folder:
                lines.append(("turn_context", {"cwd": (folder := item.said.folder)}, item))
            role = "user" if item.kind == "prompt" else "assistant"
            lines.append(
                ("response_item", {"type": "message", "role": role, "content": [text(item.words)]}, item)
            )
        return jsonl(
            {"type": kind, "payload": payload, "timestamp": item and item.time}
            for kind, payload, item in lines
        )


class Gemini(Client):
    can_rewind = True

    def path(self, session, number):
        write(self.home, {".gemini/tmp/shop/.project_root": self.folder})
        return self.home / f".gemini/tmp/shop/chats/session-{number}-{session}.jsonl"

    def content(self, file):
        def line(item):
            if item.kind == "rewind":
                return {"$rewindTo": item.words}
            kind = "user" if item.kind == "prompt" else "gemini"
            return {"id": item.id, "timestamp": item.time, "type": kind, "content": item.words}

        return jsonl(
            [{"sessionId": file.session, "projectHash": "ab", "kind": "main"}, *map(line, file.items)]
        )


class Cline(Client):
    """It rewrites one JSON object each time."""

    def path(self, session, number):
        folder = self.home / f".cline/data/sessions/{session}-{number}"
        write(folder, {f"{folder.name}.json": json.dumps({"cwd": self.folder})})
        return folder / f"{folder.name}.messages.json"

    def content(self, file):
        messages = [
            {"role": "user" if each.kind == "prompt" else "assistant", "content": [text(each.words)]}
            | ({"ts": each.at * 1000} if self.has_times else {})
            for each in file.items
        ]
        return json.dumps({"version": 1, "sessionId": file.session, "messages": messages})


class ClineWithoutTimes(Cline):
    has_times = False


CLIENTS = [ClaudeCode, Codex, Gemini, Cline, ClineWithoutTimes]
