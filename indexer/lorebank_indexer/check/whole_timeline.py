"""The timeline that a search has, read anew."""

from lorebank_core.code_history.timeline import Timeline
from lorebank_core.git.checkout import Checkout
from lorebank_indexer.check.commits import DEEPEN, FETCH_CONTENTS
from lorebank_indexer.check.report import CannotJudgeError
from lorebank_indexer.code_history.cache import HistoryCache
from lorebank_indexer.code_history.head import Head
from lorebank_indexer.code_history.history_reader import HistoryReader
from lorebank_indexer.code_history.working_tree import WorkingTreeScanner

_OR_A_BASE = "With --base, only the commits since the base are needed."


def whole_timeline(checkout: Checkout) -> Timeline:
    """Raises CannotJudgeError and GitError."""
    if checkout.is_shallow():
        raise CannotJudgeError(f"This clone is shallow, so its history is unknown. {DEEPEN} {_OR_A_BASE}")
    head = Head()
    for read in HistoryReader(checkout, None, HistoryCache(None)).read(checkout.commit(), head):
        head = read or head
    if head.past.limits and checkout.is_partial():
        raise CannotJudgeError(f"This partial clone lacks earlier files. {FETCH_CONTENTS} {_OR_A_BASE}")
    return Timeline(head.key, str(checkout.root), head.past, WorkingTreeScanner(checkout).scan(head))
