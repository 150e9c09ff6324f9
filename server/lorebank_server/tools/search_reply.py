"""Search results in MemoryExchange's shape, within the budget of a reply."""

from lorebank_core.documents.files.boosts import ROOT_DOMAIN, domain_of
from lorebank_core.markdown.tags import MOST_TAGS
from lorebank_core.replies.excerpt import excerpt, fair_lengths
from lorebank_core.search.query import Results
from lorebank_core.search.searcher import FileHit, Hit
from lorebank_core.text import count_of, one_line
from lorebank_server.tools.plain_text import escape_separators
from lorebank_server.tools.tool import REPLY_BUDGET, Call, Reply

# For the opening line, and for the notices about cutting.
_RESERVE = 350
_SHORTEST_EXCERPT = 120
_LONGEST_WHOLE_RECORD = 1500


def search_reply(call: Call, results: Results[Hit]) -> Reply:
    notices = list(results.notices)
    if not results.hits:
        return Reply("No relevant memory exchange entries found for this query.", notices)
    headers = [_header(call, number, hit) for number, hit in enumerate(results.hits, start=1)]
    room = REPLY_BUDGET - _RESERVE - sum(len(notice) + 1 for notice in notices)
    while len(headers) > 1 and sum(len(header) + _SHORTEST_EXCERPT for header in headers) > room:
        headers.pop()
    texts = [escape_separators(_text(hit)) for hit in results.hits[: len(headers)]]
    lengths = fair_lengths([len(text) for text in texts], room - sum(len(header) + 4 for header in headers))
    shown = [excerpt(text, results.query, length) for text, length in zip(texts, lengths, strict=True)]
    if shortened := sum(short != text for short, text in zip(shown, texts, strict=True)):
        notices.append(
            f"{count_of(shortened, 'excerpt')} shortened (…) to fit. "
            "For all of one, call get_memory_file with its Source and Lines."
        )
    if dropped := len(results.hits) - len(headers):
        notices.append(f"{count_of(dropped, 'further hit')} left out to fit. Narrow the query to see them.")
    entries = "".join(f"{header}\n\n{text}\n\n" for header, text in zip(headers, shown, strict=True))
    return Reply(f"Found {len(headers)} relevant memory exchange entries:\n\n{entries}", notices)


def _text(hit: Hit) -> str:
    if isinstance(hit, FileHit):
        return hit.passage.text
    return hit.record.body.text if len(hit.record.body.text) <= _LONGEST_WHOLE_RECORD else hit.passage


def _header(call: Call, number: int, hit: Hit) -> str:
    if isinstance(hit, FileHit):
        passage = hit.passage
        source = call.services.workspace.client_path(call.caller, hit.source, passage.path)
        section, domain, tags = " > ".join(passage.headings), domain_of(passage.path), passage.tags
        lines = (passage.start_line, passage.end_line)
    else:
        record = hit.record
        project = call.records.scopes.name_of(record.scope) or "no project"
        section = (
            f"{record.body.kind} {record.id} ({project}), by {record.author} on {record.updated_at[:10]}"
        )
        source, domain, tags = record.address, ROOT_DOMAIN, record.body.tags[:MOST_TAGS]
        lines = hit.ranked.candidate.payload["lines"]
    fields = {
        "Source": source,
        "Section": one_line(section),
        "Domain": one_line(domain),
        "Tags": one_line(", ".join(tags)),
        "Lines": f"{lines[0]}-{lines[1]}",
        "Match": "weak" if hit.ranked.weak else "",
    }
    return "\n".join([f"--- Result {number} ---", *(f"{k}: {value}" for k, value in fields.items() if value)])
