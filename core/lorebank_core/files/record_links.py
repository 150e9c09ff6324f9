"""How records bear on notes: a note may stand for a record, and a record may supersede a note."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice

from lorebank_core.code_history.flagging import Flagger
from lorebank_core.errors import InvalidInputError, NotFoundError, RefusedError, UnreadableFileError
from lorebank_core.files.access import find_file
from lorebank_core.files.answers import Outline
from lorebank_core.files.notes import MOST_SIBLINGS, Note, read_note
from lorebank_core.git.checkout import checkout_around
from lorebank_core.markup.headings import headings_named
from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.call import Call, in_project
from lorebank_core.values.flags import Flag
from lorebank_core.values.records import Record, State
from lorebank_core.values.scopes import project_id_of, project_scope, with_private
from lorebank_core.values.search import Heading
from lorebank_core.values.times import seconds_of
from lorebank_core.workspace import names
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_QUOTED_LENGTH = 160


def prefix_of(source: Source) -> str:
    """A source's folder as a path from its repository's root, with a slash at the end unless it is empty."""
    checkout = checkout_around(source.folder)
    root = checkout.root if checkout else source.project_folder
    return "".join(f"{step}/" for step in source.folder.relative_to(root).parts)


class RecordLinks:
    """The links that hold for one call. It caches its look-ups, so keep it no longer."""

    def __init__(self, call: Call, store: Store, workspace: Workspace, flagger: Flagger) -> None:
        self._call = call
        self._records = store.whole.records
        self._showing = store.showing
        self._workspace = workspace
        self.flagger = flagger
        self._prefix_of = cache(prefix_of)
        self._filter_of = cache(lambda source: FileFilter(source, for_owner=call.caller.is_owner))
        self._sources_of = cache(self._sources)
        self._published_in = cache(self._published)
        self._superseding_in = cache(lambda source: self._records.superseding_notes(self._scopes_of(source)))
        self._notes_in = cache(self._notes)

    def note_of(self, record: Record) -> Note | None:
        """The note in the caller's checkout that stands for a record. An earlier version does not."""
        published, project_id = record.body.published, project_id_of(record.scope)
        if not (published and project_id) or self._call.caller.uses_original:
            return None
        for source in self._sources_of(project_id):
            if published.path.startswith(prefix := self._prefix_of(source)):
                path = published.path.removeprefix(prefix)
                # Someone may have renamed it on this branch.
                note = self._read(source, path) or self._notes_in(source, posixpath.dirname(path)).get(
                    published.key
                )
                if note and not note.is_earlier_than(published):
                    return note
        return None

    def ids_with_notes(self, scopes: Sequence[str]) -> dict[int, Note]:
        """The active records for which a note stands."""
        active = (each for each in self._records.published(scopes) if each.body.is_active)
        return {each.id: note for each in active if (note := self.note_of(each))}

    def record_of(self, note: Note) -> Record | None:
        """The record that a note was published from, in any state."""
        return self._published_in(note.source).get(note.published.origin.key) if note.published else None

    def flags_of(self, note: Note, start: int, end: int, changed: float) -> list[Flag]:
        """Why some lines of a note no longer hold, by what the records know."""
        own = self.record_of(note)
        return [*(self._of_own(note, own) if own else ()), *self._of_others(note, start, end, changed)]

    def record_named(self, text: str) -> Record | None:
        """The active record that the note at a path was published from."""
        own = self.record_of(self._named(text))
        return own if own and own.body.is_active else None

    def name_of(self, text: str, scope: str) -> str:
        """What a record of this scope stores for the `PATH` or `PATH#HEADING` that it supersedes."""
        note, (path, _, title) = self._named(text), text.partition("#")
        if note.source not in self._sources_of(project_id_of(scope) or ""):
            raise InvalidInputError(f"{path} is in another project than the record that would supersede it.")
        found = headings_named(_headings(note), title) if title.strip() else []
        if title.strip() and len(found) != 1:
            problem = "Give it as `Parent > Title`." if found else "Its outline lists them."
            how_many = "several headings" if found else "no heading"
            raise InvalidInputError(f"{path} has {how_many} {one_line(title, 80)!r}. {problem}")
        return "#".join([self._prefix_of(note.source) + note.path, *(" > ".join(x.path[-2:]) for x in found)])

    def _named(self, text: str) -> Note:
        try:
            file = find_file(self._workspace, self._call, text.partition("#")[0].strip())
            return read_note(file.source, file.relative)
        except (FileNotFoundError, NotFoundError, RefusedError, InvalidInputError) as error:
            raise InvalidInputError(
                f"`supersedes` takes a record's id or a note's path, and {one_line(text, 100)!r} is "
                f"neither: {error}"
            ) from error

    def _of_own(self, note: Note, record: Record) -> Iterator[Flag]:
        body, line = record.body, note.published.span[0] if note.published else 1
        successor = self._records.get(self.flagger.successor_of(record) or 0)
        if successor and successor.body.state is not State.DELETED:
            yield self._superseded_by(successor, line)
        elif (published := body.published) and note.is_earlier_than(published):
            commit = f", in {published.commit[:7]}" * published.is_merged
            if published.is_retired:
                reason = f"{'retired' if published.blobs[-1] else 'deleted'} on the trunk{commit}"
            else:
                reason = f"an earlier version; record {record.id} has the text as it was changed{commit}"
            yield Flag(published.blobs[-1], reason, line, is_status=True)

    def _of_others(self, note: Note, start: int, end: int, changed: float) -> Iterator[Flag]:
        own = self._prefix_of(note.source) + note.path
        for record in self._superseding_in(note.source):
            titles = [
                each[len(own) + 1 :]
                for each in record.body.supersedes_notes
                if f"{each}#".startswith(f"{own}#")
            ]
            if not titles or self.flagger.is_elsewhere(record):
                continue
            parts = [each for title in titles for each in headings_named(_headings(note), title)[:1]]
            lines = [max(start, x.start_line) for x in parts if x.start_line <= end and start <= x.end_line]
            if "" in titles or lines:
                flag = self._superseded_by(record, start if "" in titles else lines[0])
                # A living page gets corrected in place. An ADR stays retired when someone mends a typo in it.
                if changed > seconds_of(record.updated_at) and not note.profile.typed:
                    flag = Flag(flag.subject, f"edited since it was {flag.reason}", flag.line)
                yield flag

    def _superseded_by(self, record: Record, line: int) -> Flag:
        text = one_line(self._showing.record_text(record.body.content), _QUOTED_LENGTH)
        return Flag(record.address, f"superseded by record {record.id}: {text}", line, is_status=True)

    def _sources(self, project_id: str) -> list[Source]:
        project = self._workspace.layout_of(self._call).projects.get(project_id)
        return self._workspace.sources_of(in_project(self._call, project)) if project else []

    def _scopes_of(self, source: Source) -> list[str]:
        layout = self._workspace.layout_of(self._call)
        owner = layout.owners.get(source.id)
        ids = filter(None, [owner.id, layout.parents.get(owner.id)] if owner else [])
        caller = self._call.caller
        return with_private(caller, *(project_scope(each) for each in ids if caller.may_know(each)))

    def _published(self, source: Source) -> dict[str, Record]:
        records = self._records.published(self._scopes_of(source))
        return {each.body.published.key: each for each in records if each.body.published}

    def _notes(self, source: Source, folder: str) -> dict[str, Note]:
        """A folder's published notes, by their keys."""
        listed = islice(filter(names.is_note, names.names_in(source.folder / folder).values()), MOST_SIBLINGS)
        notes = (self._read(source, posixpath.join(folder, name)) for name in listed)
        return {each.published.origin.key: each for each in notes if each and each.published}

    def _read(self, source: Source, path: str) -> Note | None:
        with suppress(FileNotFoundError, UnreadableFileError):  # The record answers then.
            return read_note(source, path) if self._filter_of(source).includes(path) else None
        return None


def _headings(note: Note) -> list[Heading]:
    return note.parsed_by(Outline.of).headings
