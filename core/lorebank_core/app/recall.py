"""Use cases: what a hook may tell an agent unasked. Most of the time that is nothing."""

from dataclasses import replace

from lorebank_core.app.engine_manager import EngineManager
from lorebank_core.context.recall import about_file, about_prompt
from lorebank_core.values.call import Call
from lorebank_core.values.conversations import RecalledItem


class Recall:
    """It keeps to the project that the client works in, and is silent outside one."""

    def __init__(self, engines: EngineManager) -> None:
        self._engines = engines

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
