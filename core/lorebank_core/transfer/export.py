"""Writing the store out: losslessly, or as pages to read."""

import re
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from lorebank_core.context.pages import PAGES, render_page
from lorebank_core.store.store import Store
from lorebank_core.text import escaped_json
from lorebank_core.transfer.output import replacing
from lorebank_core.transfer.selection import Contents, Selection, contents_of
from lorebank_core.values.conversations import Part
from lorebank_core.values.export_lines import (
    EXPORT_VERSION,
    ConversationLine,
    DismissalLine,
    EndLine,
    ExportLine,
    ForgottenLine,
    HeaderLine,
    ProjectLine,
    RecordLine,
    RevisionLine,
    SnapshotLine,
)
from lorebank_core.values.note_names import EXPORT_SIGNATURE
from lorebank_core.values.transfer import ExportSummary
from lorebank_core.workspace.registry import ProjectRegistry

_EXPORT_SIGNATURE = b'{"type":"lorebank-export"'
_EXCHANGES_PER_LINE = 20
_WITH_AUTHOR = (RecordLine, SnapshotLine, RevisionLine, DismissalLine)


def export_to(store: Store, path: Path, selection: Selection) -> ExportSummary:
    with replacing(path, _EXPORT_SIGNATURE) as draft, draft.open("wb") as file:
        return write_export(store, file, selection)


def write_export(store: Store, file: BinaryIO, selection: Selection) -> ExportSummary:
    counts: Counter[type] = Counter()
    with store.read():
        contents = contents_of(store, selection)
        with closing(_lines(store, contents)) as lines:
            for line in lines:
                if isinstance(line, _WITH_AUTHOR) and line.author in selection.new_names:
                    line.author = selection.new_names[line.author]
                file.write(escaped_json(msgspec.json.encode(line).decode()).encode() + b"\n")
                counts[type(line)] += 1
    file.write(msgspec.json.encode(EndLine(counts.total())) + b"\n")
    return ExportSummary(
        projects=counts[ProjectLine],
        records=counts[RecordLine],
        revisions=counts[RevisionLine],
        snapshots=counts[SnapshotLine],
        conversations=len(contents.conversations),
        dismissals=counts[DismissalLine],
        private_records=contents.private_records,
        left_out_records=contents.left_out_records,
        left_out_conversations=contents.left_out_conversations,
    )


def export_pages(store: Store, names_by_scope: dict[str, str], folder: Path, *, flat: bool) -> list[Path]:
    """Writes three pages for each scope, in a subfolder each unless `flat`."""
    written: list[Path] = []
    for scope, name in names_by_scope.items():
        target = folder if flat else folder / re.sub(r"[^\w.-]+|^\.", "_", name)
        if any(path.parent == target for path in written):
            target = target.with_name(f"{target.name}-{len(written)}")
        for page in PAGES:
            with replacing(target / page, EXPORT_SIGNATURE.encode()) as draft:
                draft.write_bytes(render_page(store, scope, name, page).encode())
            written.append(target / page)
    return written


def _lines(store: Store, contents: Contents) -> Generator[ExportLine, None, None]:
    yield HeaderLine(EXPORT_VERSION, contents.owner)
    registry, parents = ProjectRegistry(store), store.projects.parents()
    for project in contents.projects:
        remotes = registry.remotes_of(project.id)
        yield ProjectLine(project.id, project.name, list(project.aliases), remotes, parents.get(project.id))
    yield from store.rows.lines(contents.scopes)
    for project_id, each in contents.dismissals:
        yield DismissalLine(project_id, each.key, each.description, each.author, each.at)
    yield from map(ForgottenLine, contents.forgotten)
    for stored in contents.conversations:
        rows = store.conversations.exchanges(stored)
        while batch := list(islice(rows, _EXCHANGES_PER_LINE)):
            exchanges, is_last = [row.exchange for row in batch], batch[-1].position == stored.count
            yield ConversationLine(
                stored.owner,
                stored.project_id,
                Part(stored.conversation, batch[0].position - 1, exchanges, is_last),
            )
