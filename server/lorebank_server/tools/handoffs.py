"""ContextBridge's tools for handoffs."""

from functools import partial
from typing import Any

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.values.call import Call
from lorebank_core.values.flags import flag_fields
from lorebank_core.values.records import ADDRESS_PREFIX, Record
from lorebank_core.values.times import age_of
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.context_bridge import IdArguments
from lorebank_server.tools.record_replies import page_of
from lorebank_server.tools.tool import Effect, as_json, tool

_PAGE_SIZE = 100
_NAMED_IDS = 10


class WriteArguments(Arguments):
    content: str = Field(description="What you did, what is next, open questions")
    project: str | None = None
    ttl_days: float = Field(7, alias="ttlDays", description="Days to keep it")
    branch: str = Field("", description="Git branch, if not your own")
    private: bool | None = None


@tool(Effect.ADDS)
def handoff_write(app: Lorebank, call: Call, arguments: WriteArguments) -> str:
    """Leave a note for the next session on where work stands. Use before you stop with work unfinished,
    and not for lasting facts."""
    handoff = app.memories.add_handoff(
        call, arguments.content, arguments.ttl_days, arguments.branch, is_private=bool(arguments.private)
    )
    return as_json({"id": handoff.id, "expires_at": handoff.body.expires_at})


class ListArguments(Arguments):
    project: str | None = Field(None, description="Project name, or * for all")
    page: int = Field(1, ge=1)


@tool(Effect.READS)
def handoff_list(app: Lorebank, call: Call, arguments: ListArguments) -> str:
    """List open handoffs, newest first. Use to resume earlier work."""
    found = app.memories.handoffs(call, _PAGE_SIZE + 1, (arguments.page - 1) * _PAGE_SIZE)
    if len(found) > _PAGE_SIZE:
        call.notices.append(f"There are more: ask for page {arguments.page + 1}.")
    items = [_item_of(app, call, handoff) for handoff in found[:_PAGE_SIZE]]
    flags = app.context.flags(call, found[:_PAGE_SIZE])
    items = [item | flag_fields(flags[item["id"]]) for item in items]
    return page_of(call, items, as_json, partial(_by_address, call))


def _by_address(call: Call, items: list[dict[str, Any]]) -> str:
    if "get_memory_file" not in call.caller.tools:
        return "They follow once these are closed."
    ids = ", ".join(str(item["id"]) for item in items[:_NAMED_IDS])
    return f"get_memory_file reads {ADDRESS_PREFIX}ID; the next ids are {ids}."


def _item_of(app: Lorebank, call: Call, handoff: Record) -> dict[str, Any]:
    return {
        "id": handoff.id,
        "content": handoff.body.content,
        "project": app.projects.name_of(handoff.scope),
        "created_at": handoff.created_at,
        "expires_at": handoff.body.expires_at,
        "author": handoff.author,
        "yours": handoff.author == call.caller.author,
        "age": age_of(handoff.updated_at),
        "branch": handoff.body.details.branch or None,
        "commit": handoff.body.details.commit or None,
        **({"private": True} if handoff.is_private else {}),
    }


@tool(Effect.CHANGES)
def handoff_acknowledge(app: Lorebank, call: Call, arguments: IdArguments) -> str:
    """Close a handoff. Use once you have taken up its work; leave a teammate's unless the user says so."""
    return as_json({"acknowledged": app.memories.acknowledge(call, arguments.id) is not None})
