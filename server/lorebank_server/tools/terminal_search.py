"""The search of `lorebank search`, which gives data where a tool gives text."""

import sys

from lorebank_core.app.facade import Lorebank
from lorebank_core.replies.passages import shown
from lorebank_core.values.call import Call
from lorebank_core.values.flags import flag_fields
from lorebank_core.values.search import Hit, Query, SearchFilter
from lorebank_core.values.times import day_of
from lorebank_server.messages import TERMINAL_SEARCH, Message
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.tool import Effect, as_json, tool

_USUAL_HITS = 5
_MOST_HITS = 50
_FIRST_HIT_SIZE = 2000
_HIT_SIZE = 700


class SearchArguments(Arguments):
    query: str
    limit: int | None = None
    current_file: str | None = None
    kinds: list[str] | None = None
    since: str | None = None
    until: str | None = None
    is_whole: bool = False
    project: str | None = None

    def named_path(self) -> str | None:
        return self.current_file


@tool(Effect.READS, TERMINAL_SEARCH)
def terminal_search(app: Lorebank, call: Call, arguments: SearchArguments) -> str:
    chosen = SearchFilter(tuple(arguments.kinds or ()), arguments.since, arguments.until)
    limit = min(max(arguments.limit or _USUAL_HITS, 1), _MOST_HITS)
    results = app.search.everything(call, arguments.query, limit, chosen)
    if arguments.limit is None:
        results = results.unpadded()
    sizes = [_FIRST_HIT_SIZE, *[_HIT_SIZE] * len(results.hits)]
    hits = [
        _as_item(hit, results.query, None if arguments.is_whole else sizes[at])
        for at, hit in enumerate(results.hits)
    ]
    return as_json({"hits": hits, "notices": list(map(str, call.notices))})


def _as_item(hit: Hit, query: Query, size: int | None) -> Message:
    part = shown(hit, query, size or sys.maxsize)
    return {
        "source": hit.source,
        "project": hit.project,
        "section": " > ".join(hit.headings),
        "start_line": part.start_line,
        "end_line": part.end_line,
        "whole_section": part.section or (part.start_line, part.end_line),
        "tags": hit.tags,
        "score": round(hit.score.value, 4),
        "weak": hit.score.is_weak,
        "changed": None if hit.changed is None else day_of(hit.changed),
        "history": hit.history or None,
        "ended": hit.ending or None,
        "outdated": None,
        **flag_fields(hit.flags),
        "text": part.text,
    }
