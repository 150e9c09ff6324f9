"""ContextBridge's `resume-session` prompt."""

import json

from mcp import types

from lorebank_core.values.caller import Caller

RESUME_SESSION = types.Prompt(
    name="resume-session",
    description="Pick up where an earlier session stopped.",
    arguments=[types.PromptArgument(name="project", description="The project's name", required=False)],
)


def resume_session(caller: Caller, project: str | None) -> types.GetPromptResult:
    which = f" with the project {json.dumps(project[:200], ensure_ascii=False)}" if project else ""
    text = (
        f"Call handoff_list{which}. You are working for {json.dumps(caller.author, ensure_ascii=False)}. "
        'Take up the newest handoff that has "yours": true, tell me briefly where the work stood, and then '
        "call handoff_acknowledge with its id. Tell me of teammates' handoffs, but do not acknowledge them. "
        "Do not save a handoff's text as a memory. If there is no handoff, say so."
    )
    return types.GetPromptResult(
        messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))]
    )
