"""The prompts, which a user picks in their client."""

import json
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from lorebank_core.errors import NotFoundError
from lorebank_core.text import without_invisible
from lorebank_core.values.caller import Caller
from lorebank_server.messages import Message, object_at
from lorebank_server.offer import RESUME_SESSION
from lorebank_server.tidy_memory import tidy_memory

if TYPE_CHECKING:  # The monitors run in a process that has no store.
    from lorebank_core.app.facade import Lorebank


def prompt(
    open_app: Callable[[], "Lorebank"], caller: Caller, offered: Collection[str], params: Message
) -> Message:
    if params["name"] not in offered:
        raise NotFoundError(f"There is no such prompt. Choose from: {', '.join(offered)}.")
    project = str(object_at(params, "arguments").get("project") or "")[:200]
    if params["name"] == RESUME_SESSION:
        text = _resume_session(caller, project)
    else:
        text = without_invisible(tidy_memory(open_app(), caller, project))
    return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}


def _resume_session(caller: Caller, project: str) -> str:
    which = f" with the project {json.dumps(project, ensure_ascii=False)}" if project else ""
    if "handoff_list" in caller.tools:
        finding, own = f"Call handoff_list{which}", 'that has "yours": true'
    else:
        finding, own = f"Unless you have the open handoffs already, call get_context{which}", "of that author"
    closing = (
        ", and then call handoff_acknowledge with its id" if "handoff_acknowledge" in caller.tools else ""
    )
    return (
        f"{finding}. You are working for {json.dumps(caller.author, ensure_ascii=False)}. "
        f"Take up the newest handoff {own}, tell me briefly where the work stood{closing}. "
        "Tell me of teammates' handoffs, but do not acknowledge them. "
        "Do not save a handoff's text as a memory. If there is no handoff, say so."
    )
