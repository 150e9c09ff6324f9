"""The kinds of document that a search covers."""

from lorebank_core.documents.files.kind import FileKind
from lorebank_core.documents.protocol import DocumentKind
from lorebank_core.documents.records.kind import RecordKind
from lorebank_core.index.protocol import Index
from lorebank_core.progress import IndexerHandle
from lorebank_core.workspace.workspace import Workspace


def document_kinds(
    workspace: Workspace, index: Index, indexer: IndexerHandle, records: RecordKind
) -> list[DocumentKind]:
    """Every kind, in the order in which they are asked to open an address. Files take any, so are last."""
    return [
        records,
        FileKind(workspace, indexer, index),
    ]
