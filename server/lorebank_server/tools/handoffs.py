"""ContextBridge's tools for handoffs."""

from typing import Any

from pydantic import Field

from lorebank_core.records.queries import RecordQuery
from lorebank_core.values.records import HANDOFF, Record
from lorebank_core.values.times import age_of
from lorebank_core.values.writes import Draft
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.context_bridge import IdArguments
from lorebank_server.tools.record_replies import announce
from lorebank_server.tools.tool import Call, Effect, Reply, tool

_PAGE_SIZE = 100


class WriteArguments(Arguments):
    content: str = Field(description="What you were doing, what is next, open questions")
    project: str | None = None
    ttl_days: float = Field(7, alias="ttlDays", description="Days until it expires")
    branch: str = Field("", description="Git branch")


@tool(Effect.ADDS)
def handoff_write(call: Call, arguments: WriteArguments) -> Reply:
    """Leave a note for the next session on where work stands. Use before you stop with work unfinished;
    lasting facts belong in memory_write."""
    draft = Draft.handoff(arguments.content, arguments.project, arguments.ttl_days, arguments.branch)
    written = call.records.writer.add(call.caller, draft)
    announce(call, [written])
    return Reply.json({"id": written.record.id, "expires_at": written.record.body.expires_at})


class ListArguments(Arguments):
    project: str | None = Field(None, description="Project name, or * for all")
    page: int = Field(1, ge=1)


@tool(Effect.READS)
def handoff_list(call: Call, arguments: ListArguments) -> Reply:
    """List open handoffs, newest first. Use to resume earlier work."""
    scopes = call.records.scopes
    scope = scopes.for_reading(call.caller, arguments.project, call.notices)
    selection = RecordQuery(scopes.visible(call.caller, scope), [HANDOFF])
    found = call.records.queries.last_changed(selection, _PAGE_SIZE + 1, (arguments.page - 1) * _PAGE_SIZE)
    if len(found) > _PAGE_SIZE:
        call.notices.append(f"There are more: ask for page {arguments.page + 1}.")
    return Reply.json([handoff_item(call, handoff) for handoff in found[:_PAGE_SIZE]])


def handoff_item(call: Call, handoff: Record) -> dict[str, Any]:
    return {
        "id": handoff.id,
        "content": handoff.body.content,
        "project": call.records.scopes.name_of(handoff.scope),
        "created_at": handoff.created_at,
        "expires_at": handoff.body.expires_at,
        "author": handoff.author,
        "yours": handoff.author == call.caller.author,
        "age": age_of(handoff.updated_at),
        "branch": handoff.body.details.branch or None,
    }


@tool(Effect.CHANGES)
def handoff_acknowledge(call: Call, arguments: IdArguments) -> Reply:
    """Close a handoff. Use once you have taken up its work; leave a teammate's unless the user says so."""
    return Reply.json(
        {"acknowledged": call.records.writer.acknowledge(call.caller, arguments.id) is not None}
    )
