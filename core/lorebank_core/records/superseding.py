"""What a new record supersedes, and what it takes over from that."""

import re
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from lorebank_core.errors import InvalidInputError
from lorebank_core.records import checks
from lorebank_core.records.lookup import get_record
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.records import HANDOFF, Details, Record, record_id_in
from lorebank_core.values.writes import Draft
from lorebank_core.workspace.scopes import Scopes


class NoteLinks(Protocol):
    """The notes of one call, as far as a write needs them."""

    def note_of(self, record: Record) -> object | None: ...

    def name_of(self, text: str, scope: str) -> str: ...

    def record_named(self, text: str) -> Record | None: ...


def superseded_by(
    store: Store, scopes: Scopes, links: NoteLinks, call: Call, draft: Draft
) -> tuple[list[Record], list[str]]:
    """The records and the notes that a draft supersedes. A published note stands for its record."""
    if len(draft.supersedes) > checks.MAX_SUPERSEDED:
        raise InvalidInputError(f"A record may supersede {checks.MAX_SUPERSEDED} others.")
    ids, paths = [], []
    for text in filter(None, (str(each).strip() for each in draft.supersedes)):
        if re.fullmatch(r"#?-?\d{1,30}", text):
            ids.append(int(text.removeprefix("#")))
        elif id_ := record_id_in(text):
            ids.append(id_)
        elif not draft.is_private and (own := links.record_named(text)):
            ids.append(own.id)
        else:
            paths.append(text)
    superseded = [get_record(store, call.caller, id_) for id_ in dict.fromkeys(ids)]
    for old in superseded:
        scopes.require_in_reach(call, old)
        if old.body.kind == HANDOFF:
            raise InvalidInputError(f"Record {old.id} is a handoff. Acknowledge it instead.")
    return superseded, paths


def with_triggers_of(superseded: Sequence[Record], details: Details) -> Details:
    """A correction comes up where what it corrects did, unless it says otherwise."""
    olds = [old.body.details for old in superseded]
    details = replace(details, error=details.error or next((each.error for each in olds if each.error), ""))
    if details.applies_to or details.commands:
        return details
    return replace(
        details,
        applies_to=tuple(dict.fromkeys(glob for each in olds for glob in each.applies_to)),
        commands=tuple(dict.fromkeys(command for each in olds for command in each.commands)),
    )


def awaits_merge(old: Record, new: Record) -> bool:
    """Whether a correction holds only on its branch for now, so that other branches keep the old record."""
    branch, old_branch = new.body.written_on, old.body.written_on
    if not (branch and old.body.is_active and old.scope == new.scope) or branch.is_edit:
        return False
    return (
        old_branch is None
        or old_branch.is_edit
        or not (old_branch.deleted_at or old_branch.name == branch.name)
    )
