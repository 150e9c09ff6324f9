"""What each rule of the ranking that goes by particular words earns, on both sets of questions."""

import re
from collections import Counter, defaultdict
from contextlib import ExitStack
from unittest.mock import patch

from benchmarks import banks, repositories
from benchmarks.run import Run
from lorebank_cli.wiring import command_call
from lorebank_core.code_history import kind as commits
from lorebank_core.files import boosts, cues
from lorebank_core.search import currency, searcher
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from lorebank_server.catalog import ToolCatalog
from lorebank_server.messages import Request
from lorebank_server.tools.toolsets import select_tools

_NEVER = re.compile("(?!)")
RULES = {
    "Everything": [],
    'No "why" cue': [(cues, "_CUES", cues._CUES[1:])],
    'No "when" cue': [(cues, "_CUES", cues._CUES[:1])],
    'No "latest" or "recent"': [(searcher, "time_question", lambda _: None)],
    'No "fixed" before "open"': [(currency, "_OPEN", _NEVER), (currency, "_SETTLED", _NEVER)],
    "No reversal before what it reverses": [(currency, "_REVERSAL", _NEVER)],
    "No templates or fixtures held back": [(boosts, "_PATHS", {})],
    'No commits held back for "where"': [(commits, "_WHERE", _NEVER)],
}


def measure(run: Run) -> dict:
    """For each rule and half, how many answers are first, and how many are in the reply."""
    counts = {name: {half: Counter() for half in banks.HALVES} for name in RULES}
    asked = defaultdict(list)
    for question in banks.questions():
        asked["source_path", banks.folder_of(run, question["corpus"])].append(question)
    for question in repositories.questions(*banks.HALVES):
        asked["directory", run.repositories / question["corpus"]].append(question)
    for (setting, folder), questions in asked.items():
        is_bank = setting == "source_path"
        data_dir = run.indexed(*["--source-path"] * is_bank, folder)
        settings = Settings(data_dir=data_dir, **{setting: [folder] if is_bank else folder})
        with command_call(settings, Mode.SERVE) as (app, call):
            app.indexing.catch_up(call)
            for name, patches in RULES.items():
                with ExitStack() as stack:
                    for target in patches:
                        stack.enter_context(patch.object(*target))
                    for question in (each for each in questions if each["answers"]):
                        text = _reply(app, call.caller, question["query"])
                        if is_bank:
                            rank = banks.outcome_of(question, folder, text, "").rank
                        else:
                            rank = repositories.outcome_of(question, text, "")["rank"]
                        counts[name][question["half"]].update(asked=1, first=rank == 1, in_reply=bool(rank))
    return counts


def _reply(app, caller, query: str) -> str:
    catalog = ToolCatalog(select_tools(["default"], read_only=False, debug=False), lambda: app)
    request = Request("tools/call", {"name": "search_memory_bank", "arguments": {"query": query}})
    return catalog.answer(caller, request)["content"][0]["text"]
