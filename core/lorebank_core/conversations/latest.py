"""Where the caller's last conversation on this branch stopped."""

from datetime import UTC, datetime

from lorebank_core.code_history.flagging import Flagger
from lorebank_core.conversations.corpus import is_under_way
from lorebank_core.store.store import Store
from lorebank_core.text import one_line, quoted
from lorebank_core.values.call import Call
from lorebank_core.values.context import BriefingSection, Origin
from lorebank_core.values.conversations import Exchange, StoredConversation
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.times import age_of, timestamp

_CONSIDERED = 5
_PROMPT_LENGTH = 300
_REPLY_LENGTH = 700
_MOST_FILES = 6


def last_conversation(store: Store, call: Call, flagger: Flagger) -> BriefingSection:
    entries, table = [], store.conversations
    if call.project and not call.caller.uses_original:
        for stored in table.latest_on(call.caller.author_id, call.project.id, call.branch, _CONSIDERED):
            last = table.exchange(stored, stored.count)
            if last and not is_under_way(stored, last.exchange, call.caller):
                entries.append(_entry(stored, last.exchange, flagger))
                break
    return BriefingSection("Where your last conversation stopped", entries, len(entries), 4.2, Origin.FILE)


def _entry(stored: StoredConversation, last: Exchange, flagger: Flagger) -> str:
    conversation = stored.conversation
    age = age_of(timestamp(datetime.fromtimestamp(conversation.ended_at, UTC)))
    branch = f", on branch {conversation.branch}" if conversation.branch else ""
    lines = [f"With {conversation.client_label}, {age}{branch} ({conversation.address(stored.count)}):"]
    said = []
    if stored.count > 1 and conversation.title:
        said.append(f"It was about: {one_line(conversation.title, _PROMPT_LENGTH // 2)}")
    if last.prompt:
        said.append(f"User: {one_line(last.prompt, _PROMPT_LENGTH)}")
    if last.replies:
        said.append(f"Assistant: {one_line(last.replies[-1], _REPLY_LENGTH)}")
    if last.files:
        said.append(f"Files: {', '.join(f'`{each}`' for each in last.files[-_MOST_FILES:])}")
    if last.is_unfinished:
        lines.append("It stopped in the middle of work.")
    lines += flag_lines(flagger.of_text(stored.project_id, conversation.address(), "\n".join(said), last.at))
    return "\n".join([*lines, quoted("\n".join(said))])
