"""ContextBridge's `resume-session` prompt."""

import json

from lorebank_core.errors import NotFoundError
from lorebank_core.values.caller import Caller
from lorebank_server.messages import Message, object_at
from lorebank_server.offer import PROMPT


def resume_session(caller: Caller, params: Message) -> Message:
    if params["name"] != PROMPT:
        raise NotFoundError(f"There is no such prompt. The only one is {PROMPT}.")
    project = object_at(params, "arguments").get("project")
    which = f" with the project {json.dumps(str(project)[:200], ensure_ascii=False)}" if project else ""
    if "handoff_list" in caller.tools:
        finding, own = f"Call handoff_list{which}", 'that has "yours": true'
    else:
        finding, own = f"Unless you have the open handoffs already, call get_context{which}", "of that author"
    closing = (
        ", and then call handoff_acknowledge with its id" if "handoff_acknowledge" in caller.tools else ""
    )
    text = (
        f"{finding}. You are working for {json.dumps(caller.author, ensure_ascii=False)}. "
        f"Take up the newest handoff {own}, tell me briefly where the work stood{closing}. "
        "Tell me of teammates' handoffs, but do not acknowledge them. "
        "Do not save a handoff's text as a memory. If there is no handoff, say so."
    )
    return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
