"""From a file's text to its points."""

import re
from collections import Counter
from pathlib import PurePosixPath

import msgspec

from lorebank_core.analysis.definitions import file_terms
from lorebank_core.analysis.triggers import error_terms, rule_terms
from lorebank_core.files.boosts import is_table_of_contents
from lorebank_core.files.historical import history_at, past_parts
from lorebank_core.files.indexed_files import Passage, file_id, source_scope
from lorebank_core.files.sections import Sections
from lorebank_core.index.protocol import point_id
from lorebank_core.markup.chunker import Chunked
from lorebank_core.search.points import PointDraft, text_hash
from lorebank_core.values.typed_notes import TypedNote
from lorebank_core.workspace.names import is_markdown

MAX_TAGS = 10

_EXTENSION = re.compile(
    r"\.(?:cs|csproj|css|go|html|java|js|json|jsx|kt|md|php|ps1|py|rb|rs|sh|sql|toml|ts|tsx|vue|xml|ya?ml)\b"
)
_MENTION = re.compile(
    rf"`(?P<identifier>[A-Z][\w.]{{2,60}})`|(?<![\w.-])(?P<file>[\w-][\w.-]{{0,60}}{_EXTENSION.pattern})"
)


def file_drafts(
    source_id: str, path: str, digest: str, chunked: Chunked, typed: TypedNote | None, *, has_secrets: bool
) -> list[PointDraft]:
    """A draft for each chunk. Its id derives from its text, so an edit leaves the other chunks' ids alone."""
    front_matter, document = chunked.front_matter, file_id(source_id, path)
    about_file = " ".join((PurePosixPath(path).stem, *front_matter.tags, *front_matter.apply_to))
    repeats: Counter[str] = Counter()
    sections = Sections(chunked.headings)
    past = past_parts(chunked.parsed, path, is_typed=typed is not None)
    named = {first: file_terms(path, is_first_passage=first) for first in (True, False)}
    named[True] |= rule_terms(front_matter.apply_to, typed.commands if typed else ())
    named[True] |= error_terms(typed.errors if typed else ())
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
            is_contents=is_table_of_contents(chunk.text),
            history=history_at(past, max(chunk.start_line, sections.start_of(chunk)), chunk.end_line),
            status=typed.status if typed else None,
            has_secrets=has_secrets,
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


def tags_of(text: str, declared: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the front matter's tags, then capitalised identifiers in backticks and file names."""
    # Most words need not be tried, which is slow.
    words = (word for word in text.split() if "`" in word or ("." in word and _EXTENSION.search(word)))
    mentioned = (match["identifier"] or match["file"] for match in _MENTION.finditer(" ".join(words)))
    shortened = (tag[:60] for tag in declared)
    distinct = dict.fromkeys((*shortened, *mentioned))
    return tuple(distinct)[:MAX_TAGS]
