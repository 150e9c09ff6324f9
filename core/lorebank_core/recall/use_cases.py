"""Use cases: what hooks ask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lorebank_core.analysis.error_lines import LONGEST_LINE, MOST_LINES
from lorebank_core.analysis.shell import commands_in
from lorebank_core.code_history.kind import CommitKind
from lorebank_core.conversations.kind import ConversationKind
from lorebank_core.files.kind import FileKind
from lorebank_core.index.protocol import Index
from lorebank_core.recall.failures import KnownFixes
from lorebank_core.recall.prompts import about_prompt
from lorebank_core.recall.rules import Rules
from lorebank_core.records.kind import RecordKind
from lorebank_core.search.searcher import Searcher
from lorebank_core.values.call import Call
from lorebank_core.values.hooks import RecalledItem
from lorebank_core.workspace.registry import choices_among
from lorebank_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Recall:
    """Picks what to tell an agent unasked. It keeps to the client's project, and is silent outside one."""

    _workspace: Workspace
    _searcher: Searcher
    _index: Index
    _files: FileKind
    _records: RecordKind
    _commits: CommitKind
    _conversations: ConversationKind
    _language: str

    def in_place_of_briefing(self, call: Call) -> str | None:
        """A line for a folder above several projects, and nothing for one outside all. None in a project."""
        if call.scope or len(call.also_covers) == 1:
            return None
        # A home or root folder counts as above them all.
        below = self._workspace.projects(call.caller) if call.project_is_assumed else list(call.also_covers)
        if not below:
            return ""
        choices = choices_among(below)
        return f"This folder is above several projects; a tool's `project` chooses one. {choices}"

    def for_prompt(self, call: Call, prompt: str, conversation: str | None) -> list[RecalledItem]:
        unasked = _unasked(call, conversation)
        return about_prompt(self._searcher, unasked, prompt) if unasked else []

    def for_file(self, call: Call) -> list[RecalledItem]:
        """The rules and records that concern the call's file."""
        unasked, path = _unasked(call), call.path_in_project
        return self._rules(unasked).for_file(path, self._language) if unasked and path else []

    def for_command(self, call: Call, line: str) -> list[RecalledItem]:
        """The rules that name a command in this line."""
        unasked = _unasked(call)
        return self._rules(unasked).for_commands(commands_in(line)) if unasked else []

    def for_failure(
        self, call: Call, lines: Sequence[str], others: Sequence[str], conversation: str | None
    ) -> list[RecalledItem]:
        """The known fix for the error that these lines tell, if there is one."""
        if not (unasked := _unasked(call, conversation)):
            return []
        return KnownFixes(
            self._index,
            self._files.corpus(unasked),
            self._records.corpus(unasked),
            self._commits.corpus(unasked),
            self._conversations.corpus(unasked),
            [each[:LONGEST_LINE] for each in lines[:MOST_LINES]],
            [each[:LONGEST_LINE] for each in others[:MOST_LINES]],
        ).best(self._language)

    def _rules(self, call: Call) -> Rules:
        return Rules(self._index, self._files.corpus(call), self._records.corpus(call))


def _unasked(call: Call, conversation: str | None = None) -> Call | None:
    return (
        replace(call, conversation=conversation, with_unassigned=False)
        if call.scope and call.projects
        else None
    )
