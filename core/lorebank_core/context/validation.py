"""Looking over a project's records and bank for what has gone wrong with time."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from markdown_it import MarkdownIt

from lorebank_core.context.banks import banks_in, sources_of
from lorebank_core.context.conflicts import conflicts_among
from lorebank_core.documents.records.points import record_key
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.index.protocol import Filter
from lorebank_core.markdown.cleaning import linked_path
from lorebank_core.records.queries import RecordQuery
from lorebank_core.services import Services
from lorebank_core.text import one_line
from lorebank_core.values.caller import Caller
from lorebank_core.values.context import Finding
from lorebank_core.values.records import BLOCKER, DECISION, PROGRESS_KINDS, Record
from lorebank_core.values.times import age_of, timestamp
from lorebank_core.workspace import names
from lorebank_core.workspace.access import check_servable
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from lorebank_core.workspace.workspace import ResolvedPath

OLD_BLOCKER_DAYS = 14

# The checks of pairs grow with the square of these.
_MOST_RECORDS = 2000
_MOST_DECISIONS = 1000
_SAME_MEANING = 0.93
_PATH_IN_TEXT = re.compile(
    r"(?<![\w./:@~-])(?:[\w.-]{1,80}/){1,12}[\w-][\w.-]{0,80}\.[a-z][a-z0-9]{0,5}\b(?!/)"
)
_LINE_SUFFIX = re.compile(r"[:#]L?\d[\d:L-]*$")
_PARSER = MarkdownIt("commonmark")


def validate(services: Services, caller: Caller, scope: str, notices: list[str]) -> list[Finding]:
    queries, sources = services.records.queries, sources_of(services, caller, scope)
    records = queries.newest(RecordQuery([scope]), _MOST_RECORDS)[::-1]
    visible = services.records.scopes.visible(caller, scope)
    decisions = queries.newest(RecordQuery(visible, [DECISION]), _MOST_DECISIONS)[::-1]
    if len(records) == _MOST_RECORDS or len(decisions) == _MOST_DECISIONS:
        notices.append(
            f"Only the newest {_MOST_RECORDS:,} records and {_MOST_DECISIONS:,} decisions were checked."
        )
    findings: list[Finding] = []
    try:
        findings += _conflicts(services, decisions)
        conflicting = {tuple(finding.ids) for finding in findings}
        findings += [each for each in _duplicates(services, records) if tuple(each.ids) not in conflicting]
    except UnavailableError as error:
        notices.append(f"The search for conflicts and duplicates is incomplete. {error}")
    findings += _old_blockers(queries.newest(RecordQuery([scope], [BLOCKER])))
    findings += _missing_files(services, caller, records, sources)
    for bank in banks_in(sources):
        findings += _bank_faults(services, caller, bank)
    return findings


def _pair(earlier: Record, later: Record) -> str:
    return f"{one_line(earlier.body.content, 120)!r} and {one_line(later.body.content, 120)!r}"


def _conflicts(services: Services, decisions: list[Record]) -> Iterator[Finding]:
    for first, second, reason in conflicts_among([each.body for each in decisions], services.engine.embedder):
        earlier, later = decisions[first], decisions[second]
        yield Finding(
            "conflict",
            [earlier.id, later.id],
            f"These decisions may conflict ({reason}): {_pair(earlier, later)}.",
            f"Delete the one that no longer holds, or record what does with supersedes={earlier.id}.",
        )


def _duplicates(services: Services, records: list[Record]) -> Iterator[Finding]:
    import numpy

    services.engine.replay.catch_up()
    records = [record for record in records if record.body.kind not in PROGRESS_KINDS]
    points = services.engine.index.scan(
        Filter({"file": [record_key(r.id) for r in records]}), ["record"], dense=True
    )
    parts: dict[int, list[list[float]]] = {}
    for point in points:
        if point.dense:
            parts.setdefault(point.payload["record"], []).append(point.dense)
    records = [record for record in records if record.id in parts]
    if len(records) < 2:
        return
    vectors = numpy.array([numpy.mean(parts[record.id], axis=0) for record in records], dtype=numpy.float32)
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
    alike = numpy.tril(vectors @ vectors.T, -1) >= _SAME_MEANING
    for later, row in zip(records, alike, strict=True):
        twins = (records[at] for at in numpy.flatnonzero(row))
        if earlier := next((twin for twin in twins if _figures(twin) == _figures(later)), None):
            yield Finding(
                "duplicate",
                [earlier.id, later.id],
                f"These say nearly the same: {_pair(earlier, later)}.",
                f"Delete {earlier.id}, once {later.id} has all that it says.",
            )


def _figures(record: Record) -> set[str]:
    """The model takes texts that differ only in a number for the same."""
    return set(re.findall(r"\d+", record.body.content))


def _old_blockers(blockers: list[Record]) -> Iterator[Finding]:
    cutoff = timestamp(datetime.now(UTC) - timedelta(days=OLD_BLOCKER_DAYS))
    for blocker in blockers:
        if blocker.updated_at < cutoff:
            text = one_line(blocker.body.content, 120)
            message = f"A blocker from {age_of(blocker.updated_at)} is still open: {text!r}."
            yield Finding("old_blocker", [blocker.id], message, f"If it is solved, delete {blocker.id}.")


def _has_code(source: Source) -> bool:
    """Where only the bank is mounted, no other file of the project can be judged gone."""
    present = names.names_in(source.project_folder)
    if source.folder == source.project_folder and names.is_bank(source.folder):
        return ".git" in present
    return any(not names.is_bank_name(name) for name in present)


def _missing_files(
    services: Services, caller: Caller, records: list[Record], sources: list[Source]
) -> Iterator[Finding]:
    folders = [source.project_folder for source in sources if _has_code(source)]

    def is_gone(text: str, is_declared: bool) -> bool:
        path = HostPath.parse(_LINE_SUFFIX.sub("", text.replace("\0", "")))
        if not path.parts or ".." in path.parts:
            return False
        if path.anchor:
            place = services.workspace.locate(caller, str(path))
            return place is not None and not os.path.lexists(place.path)
        # In prose, `node.js/next.js` is no path: its first step must be a folder of the project.
        is_path = is_declared or any(os.path.isdir(folder / path.parts[0]) for folder in folders)
        is_bare_name = len(path.parts) == 1
        return is_path and not any(
            os.path.lexists(folder.joinpath(*path.parts)) or (is_bare_name and _holds(folder, path.parts[0]))
            for folder in folders
        )

    for record in records if folders else ():
        declared = record.body.details.file
        mentioned = dict.fromkeys(filter(None, [declared, *_PATH_IN_TEXT.findall(record.body.text)]))
        if gone := [one_line(text, 200) for text in mentioned if is_gone(text, text == declared)]:
            message = f"Record {record.id} names a file that is gone: {', '.join(gone[:3])}."
            yield Finding("missing_file", [record.id], message, f"Update or delete {record.id}.", gone[0])


def _holds(folder: Path, name: str) -> bool:
    for _, folders, files in os.walk(folder):
        if name in files:
            return True
        folders[:] = [
            each for each in folders if each.lower() not in names.TOOL_FOLDERS | names.BUILD_FOLDERS
        ]
    return False


def _bank_faults(services: Services, caller: Caller, bank: ResolvedPath) -> Iterator[Finding]:
    source = bank.source
    inner = source.relative(bank.path) or ""
    present = names.names_in(bank.path)
    if missing := [name for name in names.CORE_FILES if name.lower() not in present]:
        shown = services.workspace.client_path(caller, source, inner)
        yield Finding("missing_core_file", [], f"The bank lacks {', '.join(missing)}.", "Write them.", shown)
    reach = source.project_folder if _has_code(source) else bank.path
    for relative in walk(source, below=f"{inner}/" if inner else "").files:
        try:
            text = check_servable(ResolvedPath(source, source.folder / relative)).read()
        except LorebankError:
            continue  # `status` reports it.
        for link, line in _links(text).items():
            base = source.project_folder if link.startswith("/") else (source.folder / relative).parent
            target = Path(os.path.normpath(base / link.lstrip("/")))
            if target.is_relative_to(reach) and not (
                os.path.lexists(target) or os.path.lexists(f"{target}.md")
            ):
                shown = services.workspace.client_path(caller, source, relative)
                message = f"The link to {one_line(link, 200)} leads nowhere."
                yield Finding("broken_link", [], message, "Correct or remove the link.", shown, line)


def _links(text: str) -> dict[str, int]:
    """Those to files, outside code, each with the line where its paragraph starts."""
    links: dict[str, int] = {}
    for block in _PARSER.parse(text):
        for token in block.children or ():
            address = str(token.attrGet("href") or token.attrGet("src") or "")
            if path := linked_path(address):
                links.setdefault(path, block.map[0] + 1 if block.map else 1)
    return links
