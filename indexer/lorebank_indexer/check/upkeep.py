"""Which notes somebody keeps true. A false line is worth a failed build only in those.

Notes for one piece of work come under every name, so a list of their names cannot be enough. What they
share is that nothing leads a reader to them.
"""

import posixpath
import re
from collections.abc import Iterable
from functools import cache

from lorebank_core.values.publishing import PUBLISHED_NAME
from lorebank_core.workspace.names import is_note
from lorebank_indexer.check.notes import Notes

_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:AGENTS|CLAUDE|GEMINI|SKILL|CONTRIBUTING)\.\w+$|\.\w*(?:rules|/rules|/commands|/agents)\b)"
    r"|^\.github/.*instructions\.md$"
)
_OF_ITS_TIME = re.compile(
    r"(?:^|[/_ .-])(?:plan(?:s|ning)?|specs?|proposals?|prds?|rfcs?|drafts?|todos?|backlog|roadmap|research"
    r"|analysis|reviews?|implementation(?=\.)|refactor(?:ing)?|migration|phase\d*|updates|versioned)[/_ .-]"
    r"|(?:^|/)(?:tasks|issues|v\d[\d.x]*)/",
    re.IGNORECASE,
)
_FOUND_UNAIDED = re.compile(
    r"(?:^|/)(?:(?:readme|index|summary|architecture|development|security|testing)\.\w+$"
    r"|(?:\.claude|\.cursor|\.agents|memory[-_]bank|memories|steering|adrs?|decisions|content)/)"
    r"|\.(?:mdx|rst|adoc)$",
    re.IGNORECASE,
)
"""The notes that readers and agents open by custom, and the pages of a site that lists them by itself."""
_MENU = re.compile(r"(?:^|/)(?:mkdocs\.ya?ml|sidebars?\.\w+|docs\.json|\.vitepress/config\.\w+)$")


class Upkeep:
    def __init__(self, notes: Notes, files: Iterable[str]) -> None:
        self._notes = notes
        self._files = files
        self.is_kept = cache(self._is_kept)

    def _is_kept(self, note: str) -> bool:
        """Whether readers start at a note, or are led to it from one at which they do."""
        if PUBLISHED_NAME.search(note):  # Briefings and hooks give it to every agent.
            return True
        if _is_of_its_time(note):
            return False
        unseen = {each for each in self._files if is_note(each) or _MENU.search(each)} - {note}
        reached = [note]
        for path in reached:
            if _INSTRUCTIONS.search(path) or _FOUND_UNAIDED.search(path) or _MENU.search(path):
                return True
            leading = self._naming(path, unseen)
            unseen -= leading
            reached += (each for each in leading if not _is_of_its_time(each))
        return False

    def _naming(self, note: str, paths: set[str]) -> set[str]:
        stem, suffix = posixpath.splitext(posixpath.basename(note))
        name = re.escape(stem)
        # The links and the menu of a site leave the suffix out.
        link = re.compile(rf"(?<![\w-]){name}{re.escape(suffix)}|(?:/|\[\[){name}(?:\.html|/)?[\"')#\]]")
        texts = ((path, self._notes.read(path)[1]) for path in paths)
        return {path for path, text in texts if stem in text and link.search(text)}


def _is_of_its_time(path: str) -> bool:
    return bool(_OF_ITS_TIME.search(path)) and not _INSTRUCTIONS.search(path)
