"""From a file's text to its points."""

from collections import Counter
from pathlib import PurePosixPath

import msgspec

from lorebank_core.analysis.analyser import term_id
from lorebank_core.analysis.definitions import file_terms
from lorebank_core.documents.files.indexed_files import Passage, file_id, source_scope
from lorebank_core.documents.files.sections import Sections
from lorebank_core.documents.points import PointDraft, text_hash
from lorebank_core.index.protocol import point_id
from lorebank_core.markup.chunker import Chunked
from lorebank_core.markup.tags import tags_of
from lorebank_core.workspace.names import is_markdown

RULE_TERM = term_id("applies to files")
"""Marks the first passage of a note whose front matter has globs."""


def file_drafts(source_id: str, path: str, digest: str, chunked: Chunked) -> list[PointDraft]:
    """A draft for each chunk. Its id derives from its text, so an edit leaves the other chunks' ids alone."""
    front_matter, document = chunked.front_matter, file_id(source_id, path)
    about_file = " ".join((PurePosixPath(path).stem, *front_matter.tags, *front_matter.apply_to))
    repeats: Counter[str] = Counter()
    sections = Sections(chunked.headings)
    named = {first: file_terms(path, is_first_passage=first) for first in (True, False)}
    if front_matter.apply_to:
        named[True][RULE_TERM] = 1.0
    drafts: list[PointDraft] = []
    for chunk in chunked.chunks:
        passage = Passage(
            source=source_id,
            path=path,
            digest=digest,
            text=chunk.text,
            headings=chunk.headings,
            start_line=chunk.start_line,
            end_line=chunk.end_line,
            tags=tags_of(chunk.text, front_matter.tags),
            apply_to=front_matter.apply_to,
            sections=sections.around(chunk),
            essential=sections.essential_to(chunk),
        )
        key = text_hash(chunk)
        repeats[key] += 1
        id_ = point_id(document, key, repeats[key])
        drafts.append(
            PointDraft(
                id_,
                source_scope(source_id, of_markdown=is_markdown(path)),
                document,
                chunk,
                msgspec.to_builtins(passage),
                about_file,
                named[not drafts],
            )
        )
    return drafts
