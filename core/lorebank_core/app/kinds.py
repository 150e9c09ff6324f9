"""The kinds of document that a search covers."""

from lorebank_core.code_history.kind import CommitKind
from lorebank_core.conversations.kind import ConversationKind
from lorebank_core.files.kind import FileKind
from lorebank_core.records.kind import RecordKind
from lorebank_core.search.kind import DocumentKind


def document_kinds(
    records: RecordKind, commits: CommitKind, conversations: ConversationKind, files: FileKind
) -> list[DocumentKind]:
    """Every kind, in the order in which they are asked to open an address. Files take any, so are last."""
    return [records, commits, conversations, files]
