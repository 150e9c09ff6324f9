"""Favouring the passages that have the sort of answer which a question asks for: a reason, or a date."""

import re
from collections.abc import Sequence

CUE_BOOST = 1.08

# Each is what a question has, what a heading may have, and what a passage may have.
_CUES = [
    [re.compile(pattern, re.IGNORECASE) for pattern in cue]
    for cue in (
        (
            r"\b(?:why|reasons?|rationale|почему|зачем)\b|为什么|为何|なぜ|理由",
            r"\b(?:why|context|rationale|reasons?|motivation|background|considered|decisions?)\b|背景|原因|理由|決定|决策",
            r"\b(?:because|rationale|reason|chosen|потому|причин\w+)\b|因为|原因|理由|ため",
        ),
        (
            r"^when (?:did|was|were)\b|^когда\b|什么时候|何时|いつ",
            r"20\d\d-\d\d",
            r"20\d\d[-/.年]\d",
        ),
    )
]


class Cues:
    """Boosts the passages that have the sort of answer one question asks for: a reason or a date."""

    def __init__(self, question: str) -> None:
        self._wanted = [(heading, text) for asked, heading, text in _CUES if asked.search(question)][:1]

    def boost(self, headings: Sequence[str], text: str) -> float:
        has_cue = any(
            any(map(in_heading.search, headings[-2:])) or in_text.search(text)
            for in_heading, in_text in self._wanted
        )
        return CUE_BOOST if has_cue else 1.0
