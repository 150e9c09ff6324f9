"""Search results in MemoryExchange's shape, within the budget of a reply."""

from lorebank_core.search.backlog import count_of
from lorebank_core.search.boosts import domain_of
from lorebank_core.search.excerpt import excerpt, fair_lengths
from lorebank_core.search.searcher import FileHit, Results
from lorebank_server.tools.plain_text import defused, one_line
from lorebank_server.tools.tool import REPLY_BUDGET, Call, Reply

# For the opening line, and for the notices about cutting.
_RESERVE = 350
_SHORTEST_EXCERPT = 120


def search_reply(call: Call, results: Results) -> Reply:
    notices = list(results.notices)
    if not results.hits:
        return Reply("No relevant memory exchange entries found for this query.", notices)
    headers = [_header(call, number, hit) for number, hit in enumerate(results.hits, start=1)]
    room = REPLY_BUDGET - _RESERVE - sum(len(notice) + 1 for notice in notices)
    while len(headers) > 1 and sum(len(header) + _SHORTEST_EXCERPT for header in headers) > room:
        headers.pop()
    texts = [defused(hit.passage.text) for hit in results.hits[: len(headers)]]
    lengths = fair_lengths([len(text) for text in texts], room - sum(len(header) + 4 for header in headers))
    shown = [excerpt(text, results.query.terms, length) for text, length in zip(texts, lengths, strict=True)]
    if shortened := sum(short != text for short, text in zip(shown, texts, strict=True)):
        notices.append(
            f"{count_of(shortened, 'excerpt')} shortened (…) to fit. "
            "For all of one, call get_memory_file with its Source and Lines."
        )
    if dropped := len(results.hits) - len(headers):
        notices.append(f"{count_of(dropped, 'further hit')} left out to fit. Narrow the query to see them.")
    entries = "".join(f"{header}\n\n{text}\n\n" for header, text in zip(headers, shown, strict=True))
    return Reply(f"Found {len(headers)} relevant memory exchange entries:\n\n{entries}", notices)


def _header(call: Call, number: int, hit: FileHit) -> str:
    passage = hit.passage
    fields = {
        "Source": call.services.workspace.shown(call.caller, hit.source, passage.path),
        "Section": one_line(" > ".join(passage.headings)),
        "Domain": one_line(domain_of(passage.path)),
        "Tags": one_line(", ".join(passage.tags)),
        "Lines": f"{passage.start_line}-{passage.end_line}",
        "Match": "weak" if hit.ranked.weak else "",
    }
    return "\n".join([f"--- Result {number} ---", *(f"{k}: {value}" for k, value in fields.items() if value)])
