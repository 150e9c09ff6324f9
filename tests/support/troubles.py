"""Made-up sessions of Claude Code in which commands fail."""

from typing import NamedTuple

from tests.support import write
from tests.support.transcripts import jsonl, text


class Ran(NamedTuple):
    command: str
    output: str = ""
    status: int = 0


class Edit(NamedTuple):
    path: str


class Prompt(NamedTuple):
    text: str


def claude_steps(folder, session, steps, first=0):
    """The records of some steps. A string is what the assistant says."""
    for number, step in enumerate(steps, first):

        def record(kind, *content, number=number):
            about = {"sessionId": session, "cwd": str(folder), "timestamp": f"2026-03-04T10:{number:02}:00Z"}
            return {"type": kind, **about, "message": {"role": kind, "content": list(content)}}

        call = {"type": "tool_use", "id": f"call{number}"}
        if isinstance(step, Prompt):
            yield record("user", text(step.text))
        elif isinstance(step, str):
            yield record("assistant", text(step))
        elif isinstance(step, Edit):
            yield record(
                "assistant", call | {"name": "Edit", "input": {"file_path": f"{folder}/{step.path}"}}
            )
        else:
            yield record("assistant", call | {"name": "Bash", "input": {"command": step.command}})
            output = f"Exit code {step.status}\n{step.output}" if step.status else step.output
            result = {"type": "tool_result", "tool_use_id": call["id"], "is_error": bool(step.status)}
            yield record("user", result | {"content": output})


def claude_session(home, folder, steps, session="earlier"):
    path = f".claude/projects/shop/{session}.jsonl"
    return (
        write(home, {path: jsonl(claude_steps(folder, session, [Prompt("Deploy the shop."), *steps]))}) / path
    )
