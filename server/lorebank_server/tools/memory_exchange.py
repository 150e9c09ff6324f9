"""MemoryExchange's tools."""

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.search import SearchFilter
from lorebank_core.values.status import Status
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.search_reply import search_reply
from lorebank_server.tools.short_reply import short_reply
from lorebank_server.tools.tool import Effect, tool

MAX_HITS = 10

_MAX_NAMED_FILES = 20
_WHY_EMPTY = """
The index is empty. Likely causes:
- No folder was given: start Lorebank with DIR or --source-path.
- The folder has no markdown files, or is not mounted.
- Its files are personal, excluded or ignored.
- Indexing has only just begun, or is held up by a problem listed above."""


class SearchArguments(Arguments):
    """A question, and the file whose project and domain it is about."""

    query: str = Field(description="A question, keywords or an error")
    current_file_path: str | None = Field(None, alias="currentFilePath", description="The file being edited")
    top_k: int = Field(5, alias="topK", description="1 to 10")
    project: str | None = Field(None, description="Project name, or * for all")
    kinds: list[str] = Field([], description="file, record, commit, conversation")
    since: str | None = Field(None, description="YYYY-MM-DD of the last change")
    until: str | None = None
    max_tokens: int | None = Field(None, ge=1, description="Gives whole sections, up to this size")

    def named_path(self) -> str | None:
        return self.current_file_path


@tool(Effect.READS)
def search_memory_bank(app: Lorebank, call: Call, arguments: SearchArguments) -> str:
    """Search the team's notes, commit messages and memories, not code. Use to learn why, what was
    decided or tried, or what failed before."""
    limit = min(max(arguments.top_k, 1), MAX_HITS)
    results = app.search.everything(
        call, arguments.query, limit, SearchFilter(arguments.kinds, arguments.since, arguments.until)
    )
    keeps_all = "top_k" in arguments.model_fields_set
    if call.caller.uses_original:
        return search_reply(call, results if keeps_all else results.unpadded(), arguments.max_tokens)
    return short_reply(call, results, keeps_all=keeps_all, max_tokens=arguments.max_tokens)


@tool(Effect.READS)
def get_index_status(app: Lorebank, call: Call, arguments: Arguments) -> str:
    """Show what is indexed, pending and failed. Use when a search finds less than it should."""
    status = app.health.status(call)
    lines = ["## Memory Exchange Index Status\n"]
    lines += [
        f"- **{label}:** {one_line(str(value), 1000)}"
        for label, value in _status_fields(status, app.health.model().provider)
    ]
    if not all(source.scanned for source in status.sources):
        lines.append("\nThe folders are still being compared with the index; these counts are incomplete.")
    elif not status.chunks:
        lines.append(_WHY_EMPTY)
    return "\n".join(lines)


def _status_fields(status: Status, provider: str) -> list[tuple[str, object]]:
    latest = status.last_indexed.isoformat(" ") if status.last_indexed else ""
    return [
        ("Source path", ", ".join(source.path for source in status.sources) or "(not set)"),
        ("Provider", provider.capitalize()),
        ("Index name", status.index),
        ("Indexed chunks", status.chunks),
        ("Indexed files", status.indexed_files),
        ("Last indexed", f"{latest[:19]} {latest[19:]}" if latest else "never"),
        ("Pending files", status.pending + status.awaiting_vectors),
        ("Failed files", len(status.failures)),
        *(("Failed", f"{each.path}: {each.reason}") for each in status.failures[:_MAX_NAMED_FILES]),
        *(
            ("Not indexed", f"{each.path}: {each.reason}. {each.remedy}")
            for each in status.skipped[:_MAX_NAMED_FILES]
        ),
        *(
            ("Commits", f"{each.commits:,} of {each.path}")
            for each in status.sources[:_MAX_NAMED_FILES]
            if each.commits
        ),
        *(
            ("Git", f"{each.path}: {limit}")
            for each in status.sources[:_MAX_NAMED_FILES]
            for limit in each.git_limits
        ),
        *([("Conversations", status.conversations.count)] if status.conversations.count else []),
        *(("Warning", warning) for warning in status.conversations.warnings),
        *(("Not served", f"{each.path}: {each.problem}") for each in status.sources if each.problem),
        *([("Warning", status.polling)] if status.polling else []),
        *(("Problem", problem) for problem in status.problems.values()),
    ]
