"""Where today's code departs from a release on purpose. A test that meets a break names it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Break:
    entry: str
    """Words of the entry in CHANGELOG.md that tells users of it."""
    difference: str
    """A regular expression for the whole of each difference that it causes."""

    def explains(self, difference):
        return bool(re.fullmatch(self.difference, difference))


def unexplained(differences, *breaks):
    """The differences that none of these breaks explains, and the breaks that explain none."""
    return [each for each in differences if not any(one.explains(each) for one in breaks)] + [
        f"no longer breaks: {one.entry}" for one in breaks if not any(map(one.explains, differences))
    ]


UNASSIGNED_HIDDEN = Break(
    "Unassigned records are their author's alone", r"\.(admin|writer)\.sees unassigned: was \d+, is 0"
)
UNASSIGNED_BY_ID = Break(
    "Unassigned records are their author's alone",
    r"\.(record|snapshot)\[\d+\]\.scope: was 'unassigned:ann', is 'unassigned:local-49915e0d7d4b402e'",
)
UNASSIGNED_IN_LISTS = Break(
    "Unassigned records are their author's alone",
    r"(memory_list\(project, page, pageSize\))?\.totalCount: was 21, is 23",
)
SUPERSEDES_AS_LIST = Break("`supersedes` is a list", r"[\w.\[\]]+\.supersedes: was integer, is array")
RETIRED_NAMED = Break(
    "A reply names what it retired",
    r"save_memory\(.*\): lacks '(Saved memory #\d+ \(\w+\)\.)' in \['\1 Retired #\d+\.'\]",
)
PRIVATE_NOT_EXPORTED = Break(
    "An export holds nothing private without `--private`", r"export all\.jsonl --json\.\w+: was \d+, is \d+"
)
DEFAULT_LISTS_TEN = Break(
    "`default` lists ten tools",
    r"(\.default\.|\.tools\.)?(add_decision|compare_sessions|get_project_status|validate_context|loadMemoryBank"
    r"|memory_(batch_write|search|list|status)|handoff_list): is gone",
)
ONLY_OFFERED_TOOLS_NAMED = Break(
    "name only tools that the client is offered", r"\.handoff_list: was True, is False"
)
SHORT_REPLY = Break(
    "A reply has no opening line",
    r"search_memory_bank\(.*\)\.(opening: lacks 'Found N .*"
    r"|hits: lacks .* \(([^;]*\.hits\[\]\.(Section|Domain|Tags|Lines): [^;]*;? ?)+\))",
)
