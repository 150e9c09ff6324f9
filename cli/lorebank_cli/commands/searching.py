"""`search`."""

import textwrap
from typing import Any

import click

from lorebank_cli.options import MODEL_FLAGS, SOURCE_FLAGS, directory_argument, json_flag, with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.wiring import open_services, operator
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.search.searcher import FileHit, Hit
from lorebank_core.services import Services
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller

_EXCERPT_LENGTH = 500


@click.command()
@click.argument("query")
@directory_argument
@click.option("--limit", type=click.IntRange(1, 50), default=5, show_default=True, help="How many hits.")
@click.option("--current-file", metavar="PATH", help="Favour the notes that concern this file.")
@json_flag
@with_settings(*SOURCE_FLAGS, "project", "fusion", *MODEL_FLAGS)
def search(settings: Settings, query: str, limit: int, current_file: str | None, as_json: bool) -> None:
    """Search the records, and DIR or else every folder that has been indexed."""
    caller = operator(settings)
    with open_services(settings.model_copy(update={"watch": False}), known_sources=True) as services:
        results = services.engine.searcher.search(caller, query, limit, current_file=current_file)
        hits = [_described(services, caller, hit) for hit in results.hits]
    if as_json:
        print_json({"hits": hits, "notices": results.notices})
        return
    for hit in hits:
        say(f"{hit['source']}:{hit['start_line']}-{hit['end_line']}", bold=True)
        say(
            f"{hit['section'] or 'Top of the file'} ({'weak, ' * hit['weak']}score {hit['score']:.2f})",
            dim=True,
        )
        say(textwrap.indent(excerpt(hit["text"], results.query, _EXCERPT_LENGTH), "    ") + "\n")
    for notice in results.notices if hits else ["Nothing was found.", *results.notices]:
        say(notice, err=True)


def _described(services: Services, caller: Caller, hit: Hit) -> dict[str, Any]:
    verdict = {"score": round(hit.ranked.score, 4), "weak": hit.ranked.weak}
    if not isinstance(hit, FileHit):
        record, (start, end) = hit.record, hit.ranked.candidate.payload["lines"]
        return {
            "source": record.address,
            "project": services.records.scopes.name_of(record.scope),
            "section": f"{record.body.kind} {record.id}",
            "start_line": start,
            "end_line": end,
            "tags": record.body.tags,
            **verdict,
            "text": hit.passage,
        }
    project = services.workspace.project_of(hit.source)
    return {
        "source": services.workspace.client_path(caller, hit.source, hit.passage.path),
        "project": project and project.name,
        "section": " > ".join(hit.passage.headings),
        "start_line": hit.passage.start_line,
        "end_line": hit.passage.end_line,
        "tags": hit.passage.tags,
        **verdict,
        "text": hit.passage.text,
    }
