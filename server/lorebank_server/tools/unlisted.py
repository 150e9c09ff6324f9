"""What the hook, the bridge and the terminal ask of a server. As tools, they reach it by any transport."""

from typing import Any

import msgspec
from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError
from lorebank_core.replies.budget import Budget
from lorebank_core.text import MAX_PATH_CHARACTERS, without_control_characters
from lorebank_core.values.branches import BRANCHES_TOOL, BranchReport
from lorebank_core.values.call import Call
from lorebank_core.values.conversations import SENDING_TOOL, AskProject, AskStates, Close, NoteState, Sending
from lorebank_core.values.hooks import DELIVERED_TOOL, RECALL_TOOL, START_TOOL, HookKind
from lorebank_core.values.publishing import NOTES_TOOL, PUBLISHABLE_TOOL, PUBLISHED_TOOL, NoteReport
from lorebank_core.values.review import REVIEW_TOOL, SETTLE_TOOL, Verdict, WrittenNote
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.briefing_reply import briefing_reply
from lorebank_server.tools.terminal_search import terminal_search
from lorebank_server.tools.tool import Effect, as_json, tool

START_TOKENS = 650
"""The token budget of the opening briefing. Every session pays for it, whether it needs it or not."""


class StartArguments(Arguments):
    client: str


@tool(Effect.READS, START_TOOL)
def start(app: Lorebank, call: Call, arguments: StartArguments) -> str:
    if (text := app.recall.in_place_of_briefing(call)) is not None:
        return text
    budget = Budget.of(call.caller, START_TOKENS)
    briefing = app.context.briefing(call, "", budget.size, hook_client=arguments.client)
    has_content = any(section.entries for section in briefing.sections)
    texts = [briefing_reply(call, briefing, budget, is_unasked=True)] if has_content else []
    return "\n\n".join([*texts, *call.notices])


class RecallArguments(Arguments):
    prompt: str = ""
    file: str | None = None
    command: str = ""
    error: list[str] | None = None
    around_error: list[str] | None = None
    conversation: str | None = None

    def named_path(self) -> str | None:
        return self.file


@tool(Effect.READS, RECALL_TOOL)
def recall(app: Lorebank, call: Call, arguments: RecallArguments) -> str:
    if arguments.file:
        return as_json(app.recall.for_file(call))
    if arguments.command:
        return as_json(app.recall.for_command(call, arguments.command))
    if arguments.error:
        return as_json(
            app.recall.for_failure(
                call, arguments.error, arguments.around_error or (), arguments.conversation
            )
        )
    return as_json(app.recall.for_prompt(call, arguments.prompt, arguments.conversation))


class DeliveredItem(Arguments):
    source: str = Field("", max_length=MAX_PATH_CHARACTERS)
    tokens: int = Field(ge=0, le=100_000)


class DeliveredArguments(Arguments):
    hook: HookKind
    items: list[DeliveredItem] = Field(max_length=20)


# Like the time of a briefing, this is noted for those who may only read too.
@tool(Effect.READS, DELIVERED_TOOL)
def delivered(app: Lorebank, call: Call, arguments: DeliveredArguments) -> str:
    tokens = {without_control_characters(each.source): each.tokens for each in arguments.items}
    app.deliveries.note(call, arguments.hook, tokens)
    return as_json(None)


class SendingArguments(Arguments):
    message: str
    project: str | None = None


@tool(Effect.ADDS, SENDING_TOOL)
def take_conversations(app: Lorebank, call: Call, arguments: SendingArguments) -> str:
    message: Sending = _decoded(arguments.message, Sending)
    if isinstance(message, AskStates):
        return as_json(app.conversations.transcript_states(call))
    if isinstance(message, AskProject):
        return as_json(app.conversations.project_of(call, message.whereabouts))
    if isinstance(message, Close):
        return as_json(app.conversations.close(call, message.closing))
    if isinstance(message, NoteState):
        app.conversations.note_transcript(call, message.key, message.state)
        return as_json(None)
    return as_json(app.conversations.receive(call, message.part, is_named=message.is_named))


class ReportArguments(Arguments):
    report: str = "[]"


@tool(Effect.CHANGES, BRANCHES_TOOL)
def branches(app: Lorebank, call: Call, arguments: ReportArguments) -> str:
    return as_json(app.branches.exchange(call, _decoded(arguments.report, BranchReport)))


@tool(Effect.CHANGES, NOTES_TOOL)
def notes(app: Lorebank, call: Call, arguments: ReportArguments) -> str:
    return as_json(app.publishing.notes.exchange(call, _decoded(arguments.report, NoteReport)))


class PublishableArguments(Arguments):
    ids: list[int] | None = None
    project: str | None = None


@tool(Effect.READS, PUBLISHABLE_TOOL)
def publishable(app: Lorebank, call: Call, arguments: PublishableArguments) -> str:
    return as_json(app.publishing.plan(call, arguments.ids or ()))


class PublishedArguments(Arguments):
    notes: str
    project: str | None = None


@tool(Effect.CHANGES, PUBLISHED_TOOL)
def published(app: Lorebank, call: Call, arguments: PublishedArguments) -> str:
    app.publishing.note_written(call, _decoded(arguments.notes, list[WrittenNote]))
    return as_json(None)


class ReviewArguments(Arguments):
    project: str | None = None


@tool(Effect.READS, REVIEW_TOOL)
def review(app: Lorebank, call: Call, arguments: ReviewArguments) -> str:
    call.require_named_project()
    return as_json({"items": app.review.queue(call), "notices": call.notices})


class SettleArguments(ReviewArguments):
    verdict: Verdict
    ids: list[int] | None = None
    paths: list[str] | None = None


@tool(Effect.CHANGES, SETTLE_TOOL)
def settle(app: Lorebank, call: Call, arguments: SettleArguments) -> str:
    snapshots = app.review.settle(call, arguments.verdict, arguments.ids or (), arguments.paths or ())
    return as_json({"snapshots": [each.id for each in snapshots], "notices": call.notices})


def _decoded(text: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(f"That is not what a Lorebank of this release sends: {error}.") from error


LOCAL = {
    each.name: each
    for each in (start, recall, delivered, terminal_search, publishable, published, review, settle)
}
UNLISTED = LOCAL | {each.name: each for each in (take_conversations, branches, notes)}
"""A gateway also takes what it cannot read itself."""
