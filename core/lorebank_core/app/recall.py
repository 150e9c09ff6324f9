"""Use cases: what a hook may tell an agent unasked. Most of the time that is nothing."""

from dataclasses import replace

from lorebank_core.app.engine_manager import EngineManager
from lorebank_core.context.recall import about_file, about_prompt
from lorebank_core.values.call import Call
from lorebank_core.values.conversations import RecalledItem
from lorebank_core.workspace.registry import choices_among
from lorebank_core.workspace.workspace import Workspace


class Recall:
    """It keeps to the project that the client works in, and is silent outside one."""

    def __init__(self, workspace: Workspace, engines: EngineManager) -> None:
        self._workspace = workspace
        self._engines = engines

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
        if not (call.scope and call.projects):
            return []
        call = replace(call, conversation=conversation, with_unassigned=False)
        return about_prompt(self._engines.current.searcher, call, prompt)

    def for_file(self, call: Call) -> list[RecalledItem]:
        """The rules and records that concern the call's file."""
        if not (call.scope and call.projects and (path := call.path_in_project)):
            return []
        call = replace(call, with_unassigned=False)
        engine = self._engines.current
        return about_file(
            engine.index,
            engine.files.corpus(call),
            engine.records.corpus(call),
            path,
            engine.spec.language,
        )
