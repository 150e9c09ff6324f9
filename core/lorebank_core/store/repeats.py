"""Erasing the summaries of snapshots, and the descriptions of dismissals, that repeat an erased text."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from lorebank_core.analysis.analyser import passage_terms, query_terms
from lorebank_core.store.database import IN_LIST, Connection, Listed
from lorebank_core.store.marks import IS_MARKED, add_marks
from lorebank_core.values.flags import ERASED_DESCRIPTION
from lorebank_core.values.note_names import BARE_NAME, SUFFIXES

_WORD = re.compile(r"\w+")
_QUOTED_NAME = re.compile("`([^`]+)`")
_NAMES_A_NOTE = re.compile(rf"[^`]*(?:(?i:{'|'.join(map(re.escape, SUFFIXES))})|\b(?:{BARE_NAME.pattern}))\b")
_OPENING_WORDS = 8
_DISTINCTIVE_CHARACTERS = 12
_HAS_SUMMARY = "(summary != '' OR files != '[]')"


def mark_summaries(connection: Connection, texts_by_snapshot: dict[int | None, list[str]]) -> None:
    """Marks summaries that quote one of the texts, or share a keyword with a text of their own session."""
    quotes = _quoting(text for texts in texts_by_snapshot.values() for text in texts)
    uids = []
    for id_, uid, summary, files in connection.execute(
        f"SELECT id, uid, summary, files FROM snapshots WHERE {_HAS_SUMMARY}"
    ).fetchall():
        said, own = "\n".join([summary, *json.loads(files)]), "\n".join(texts_by_snapshot.get(id_, ()))
        if quotes(said) or (own and not passage_terms(own).keys().isdisjoint(query_terms(said))):
            uids.append(uid)
    add_marks(connection, uids)


def mark_summaries_of_scope(connection: Connection, scope: str, until: str) -> None:
    rows = connection.execute(
        f"SELECT uid FROM snapshots WHERE scope = ? AND at <= ? AND {_HAS_SUMMARY}", (scope, until)
    ).fetchall()
    add_marks(connection, (uid for (uid,) in rows))


def mark_dismissals(connection: Connection, texts: Iterable[str]) -> None:
    """Marks the dismissals whose description quotes the start of one of the texts, or a name in one."""
    left = dict(
        connection.execute(f"SELECT key, description FROM dismissals WHERE key NOT {IS_MARKED}").fetchall()
    )
    if left:
        whole = "\n".join(texts)
        quotes = _quoting([whole])
        add_marks(
            connection,
            (
                key
                for key, description in left.items()
                if quotes(description) or any(name in whole for name in _QUOTED_NAME.findall(description))
            ),
        )


def mark_dismissals_of_notes(connection: Connection, project_ids: Collection[str]) -> None:
    rows = connection.execute(
        f"SELECT key, description FROM dismissals WHERE project_id {IN_LIST}", (Listed(project_ids),)
    ).fetchall()
    add_marks(connection, (key for key, description in rows if _NAMES_A_NOTE.match(description)))


def erase_marked(connection: Connection) -> bool:
    """Erases marked summaries and descriptions, and returns whether there were any. Flags stay dismissed."""
    summaries = connection.execute(
        f"UPDATE snapshots SET summary = '', files = '[]' WHERE uid {IS_MARKED} AND {_HAS_SUMMARY}"
    ).rowcount
    descriptions = connection.execute(
        f"UPDATE dismissals SET description = ?1 WHERE key {IS_MARKED} AND description != ?1",
        (ERASED_DESCRIPTION,),
    ).rowcount
    return bool(summaries or descriptions)


def _quoting(texts: Iterable[str]) -> Callable[[str], bool]:
    """Returns a test of whether something has the opening words of any line of these texts."""
    by_length: dict[int, set[tuple[str, ...]]] = defaultdict(set)
    for line in (line for text in texts for line in text.casefold().splitlines()):
        opening = tuple(_WORD.findall(line)[:_OPENING_WORDS])
        if sum(map(len, opening)) >= _DISTINCTIVE_CHARACTERS:
            by_length[len(opening)].add(opening)

    def quotes(said: str) -> bool:
        words = tuple(_WORD.findall(said.casefold()))
        return any(
            words[at : at + length] in openings
            for length, openings in by_length.items()
            for at in range(len(words) - length + 1)
        )

    return quotes
