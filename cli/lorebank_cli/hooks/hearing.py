"""What an agent hears of a hook, and what it forgets. Each client differs in both."""

import os
import re
from contextlib import suppress

from lorebank_cli.hooks.events import BEFORE_TOOL, PROMPT, START, Event
from lorebank_core.conversations.transcripts.json_values import text_at

# Each client gives its agent these rules by itself. The rest of its folder, which may hold worktrees, is
# like any other.
_OWN_RULES = {
    "claude-code": r"/\.claude/rules/",
    "cursor": r"/\.cursor/rules/.*\.mdc$",
    "copilot": r"/\.github/instructions/.*\.instructions\.md$",
    "cline": r"/\.clinerules(/|$)|/\.cline/rules/",
}
_GEMINI_SUMMARY = re.compile(rb"<state_snapshot>.*?(?:</state_snapshot>|$)")


def is_own_rule(client: str, source: str) -> bool:
    return client in _OWN_RULES and bool(re.search(_OWN_RULES[client], source.replace("\\", "/")))


def client_behind(client: str, event: Event) -> str:
    """The client that runs a hook, which may have been installed for another."""
    return "cursor" if event.is_from_cursor else client


def hears_only_holds(client: str, event: Event) -> bool:
    """Whether any other answer must wait until the tool has run.

    Before a tool, Gemini drops it, Copilot CLI may, and Cursor may deny the call for it.
    """
    return event.moment == BEFORE_TOOL and client not in ("claude-code", "codex")


def starts_anew(client: str, event: Event) -> bool:
    """Whether a session starts without what it was told before."""
    source = text_at(event.given, "source")
    # Gemini leaves what hooks have said out of the history that it resumes.
    return source in ("compact", "clear") or (client == "gemini" and source == "resume")


def listener(client: str, event: Event) -> str:
    """A name for whoever hears the answer, to whom nothing is said twice. Empty if the event names nobody."""
    if not event.conversation:
        return ""
    # A sub-agent has not heard what its parent has.
    name = event.conversation + text_at(event.given, "agent_id")
    if _may_be_dropped(client, event):
        return f"{name} perhaps"  # Counted apart, so that the other hooks still say the same things.
    return name + _gemini_summary(event.transcript) if client == "gemini" else name


def _may_be_dropped(client: str, event: Event) -> bool:
    if event.moment == START:
        return event.is_from_cursor or (client == "gemini" and text_at(event.given, "source") == "clear")
    # Copilot CLI drops it. VS Code, which runs the same hook and does not, names a transcript.
    return event.moment == PROMPT and client == "copilot" and not event.transcript


def _gemini_summary(transcript: str) -> str:
    """The summary that last replaced the history.

    Gemini's event for automatic compression comes before every turn, so only this shows that one took place.
    """
    summary = b""
    if os.path.isfile(transcript):
        with suppress(OSError), open(transcript, "rb") as lines:  # Then the listener stays the same.
            for line in lines:
                if line.startswith(b'{"$set"') and (found := _GEMINI_SUMMARY.search(line)):
                    summary = found[0]
    return summary.decode(errors="replace")
