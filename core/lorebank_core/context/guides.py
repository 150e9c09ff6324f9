"""The notes that a briefing draws on: a bank's, or without one the README and the agents' rules."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.context.topics import Topic, topic_of
from lorebank_core.files.access import is_withheld, sees_format_of
from lorebank_core.files.bank import banks_in
from lorebank_core.values.caller import Caller
from lorebank_core.values.note_names import RULE_FILES
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import ResolvedPath, Workspace

_MOST_FILES = 8
_RULE_FILES = ("agents.md", "claude.md", "gemini.md", "conventions.md", *sorted(RULE_FILES))
_RULE_FOLDERS = (".clinerules", ".cursor/rules", ".claude/rules", ".windsurf/rules", ".roo/rules")
_COPILOT_RULES = ".github/copilot-instructions.md"
_WORK = frozenset({Topic.FOCUS, Topic.NEXT, Topic.PROBLEMS})


@dataclass(frozen=True)
class Guide:
    file: ResolvedPath
    topics: frozenset[Topic]
    """The topics for which this file's headings are trusted."""
    own_topic: Topic | None = None
    """The topic of the first section, if no heading has that topic. In a rules file, of all sections."""


def guides_in(
    workspace: Workspace, caller: Caller, sources: list[Source], *, with_readme: bool
) -> list[Guide]:
    """Returns the files that a briefing takes excerpts from, the most informative first."""
    if banks := banks_in(caller, sources):
        guides = _of_bank(caller, workspace.through_link(caller, banks[0]))
    else:
        guides = [guide for source in sources[:1] for guide in _of_readme(caller, source) if with_readme]
        guides += [guide for source in sources[:1] for guide in _of_rules(source)]
    return [each for each in guides if not is_withheld(caller, each.file.source, str(each.file.path))]


def _of_bank(caller: Caller, bank: ResolvedPath) -> list[Guide]:
    present = names.names_in(bank.path)
    brief = names.core_file_in(present, "projectbrief.md") or names.core_file_in(present, "productContext.md")
    chosen = {
        names.core_file_in(present, "activeContext.md"): (_WORK | {Topic.RULES}, Topic.FOCUS),
        names.core_file_in(present, "progress.md"): (_WORK, None),
        brief: (frozenset({Topic.BRIEF, Topic.RULES}), Topic.BRIEF),
    }
    chosen.pop(None, None)
    is_free_form = not any(own_topic for _, own_topic in chosen.values())
    others = [name for name in present.values() if _is_guide(caller, name) and name not in chosen]
    core = {names.core_file_in(present, each) for each in names.CORE_FILES}
    others.sort(key=lambda name: (name not in core, not _topic_of_name(name)))
    for at, name in enumerate(others):
        if topic := _topic_of_name(name):
            chosen[name] = (frozenset({topic}), topic)
        elif is_free_form:
            chosen[name] = (frozenset(Topic), Topic.BRIEF if at < 2 else None)
        else:
            # Among the plans and logs of a bank, "Rules" may be those of a game.
            chosen[name] = (frozenset({Topic.RULES, Topic.PROBLEMS} if name in core else ()), None)
    guides = [
        Guide(ResolvedPath(bank.source, bank.path / name), *about) for name, about in chosen.items() if name
    ]
    return guides[:_MOST_FILES]


def _is_guide(caller: Caller, name: str) -> bool:
    return names.is_note(name) and sees_format_of(caller, name)


def _topic_of_name(name: str) -> Topic | None:
    """Returns the topic that a file name suggests, such as `known-issues.md` or `codingConventions.md`."""
    words = re.sub(r"[-_]|(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[0])
    topic, _ = topic_of([words])
    return None if topic is Topic.BRIEF else topic


def _of_readme(caller: Caller, source: Source) -> Iterator[Guide]:
    folder = source.folder
    present = names.names_in(folder)
    readmes = [name for lowered, name in present.items() if Path(lowered).stem == "readme"]
    readmes.sort(key=lambda name: not names.is_markdown(name))
    if readme := next((name for name in readmes if _is_guide(caller, name)), None):
        yield Guide(ResolvedPath(source, folder / readme), _WORK | {Topic.BRIEF}, Topic.BRIEF)


def _of_rules(source: Source) -> Iterator[Guide]:
    folder = source.folder
    present = names.names_in(folder)
    files = [folder / present[name] for name in _RULE_FILES if name in present] + [folder / _COPILOT_RULES]
    for inner in _RULE_FOLDERS:
        files += [
            folder / inner / name
            for name in names.names_in(folder / inner).values()
            if names.is_markdown(name)
        ]
    # CLAUDE.md is often a link to AGENTS.md.
    distinct = {os.path.realpath(file): file for file in reversed(files) if os.path.isfile(file)}
    for file in [each for each in files if each in distinct.values()][:_MOST_FILES]:
        yield Guide(ResolvedPath(source, file), frozenset(Topic), Topic.RULES)
