"""The files that one search covers."""

import os
import posixpath
from collections.abc import Sequence
from functools import cache, cached_property, partial

import msgspec
from msgspec.structs import replace

from lorebank_core.code_history.current import Timelines
from lorebank_core.files.access import sees_format_of
from lorebank_core.files.answers import Outline, answer_in, as_one_hit, whole_note
from lorebank_core.files.backlog import Backlog
from lorebank_core.files.boosts import Boilerplate, Boosts, domain_of
from lorebank_core.files.cues import Cues
from lorebank_core.files.freshness import FreshnessCheck
from lorebank_core.files.indexed_files import (
    TYPED,
    IndexedFiles,
    Passage,
    entry_scope,
    file_id,
    passage_scopes,
)
from lorebank_core.files.notes import (
    Note,
    is_about,
    is_one_entry,
    successor_among,
    successor_of,
    superseded_flag,
    superseding_notes,
    times_of,
)
from lorebank_core.files.record_links import RecordLinks
from lorebank_core.git.checkout import is_checkout_root
from lorebank_core.index.protocol import Candidate, Index
from lorebank_core.markup.cleaning import clean_line
from lorebank_core.markup.formats.choice import format_of
from lorebank_core.markup.headings import last_filled
from lorebank_core.replies.passages import Shown, shown_range
from lorebank_core.search.kind import Corpus
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import STILL_READING, Call, Pending
from lorebank_core.values.search import Hit, Query, Subject
from lorebank_core.values.times import Period
from lorebank_core.values.typed_notes import TypedNote, is_open, is_undecided
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_RETRY_PAUSE_SECONDS = 0.1
_LINES_AROUND = 60


class FileCorpus(Corpus):
    """The files of a call's sources. Each hit is checked against the disk."""

    time_resolution = 120.0
    """Files that are copied together get times a little apart."""

    def __init__(
        self,
        call: Call,
        workspace: Workspace,
        index: Index,
        backlog: Backlog,
        timelines: Timelines,
        links: RecordLinks,
    ) -> None:
        self._call = call
        self._workspace = workspace
        self._index = index
        self._backlog = backlog
        self._indexer = backlog.indexer
        self._timelines = timelines
        self._links = links
        self._projects = workspace.layout_of(call).owners
        self._judge_of = cache(partial(timelines.judge, caller=call.caller))
        self._notes: dict[str, Note] = {}
        """The notes that the hits are from, by address."""
        self._superseding_in = cache(superseding_notes)
        self._sources = workspace.sources_of(call)
        self._by_id = {source.id: source for source in self._sources}
        self._freshness = self._new_check()
        self._cues, self._boilerplate = Cues(""), Boilerplate("")
        self._without_history: list[Source] = []
        self._boosts: dict[str, Boosts] = {}
        if call.path:
            self._boosts = {each.id: Boosts(each, call.path, call.path_in_project) for each in self._sources}
        self.scopes = passage_scopes(self._sources, call.caller)
        self.document_scopes = [entry_scope(each.id) for each in self._sources]

    def prepare(self, query: Query) -> None:
        self._cues, self._boilerplate = Cues(query.text), Boilerplate(query.text)
        self.await_index(for_vectors=query.dense is not None)
        self.await_history()

    def await_index(self, *, for_vectors: bool = False) -> None:
        self._backlog.wait(self._call.patience, self._sources, for_vectors=for_vectors)

    def await_history(self) -> None:
        """Call this before `assess`, unless `prepare` has run."""
        self._without_history = self._timelines.wait(self._call, self._sources)

    def boost(self, candidate: Candidate) -> float:
        payload = candidate.payload
        factor = self._cues.boost(payload["headings"], payload["text"])
        factor *= self._boilerplate.factor(payload["path"], payload["is_contents"])
        boosts = self._boosts.get(payload["source"])
        return factor * boosts.of(_passage(candidate)) if boosts else factor

    def is_rule_for_current_file(self, candidate: Candidate) -> bool:
        boosts = self._boosts.get(candidate.payload["source"])
        return boosts is not None and boosts.singles_out(_passage(candidate).apply_to)

    def is_complete(self) -> bool:
        return self._backlog.is_clear(self._call.caller, self._sources) and not self._freshness.changed_files

    def verify(self, candidate: Candidate) -> Hit | None:
        passage = _passage(candidate)
        source = self._by_id[passage.source]
        if not (note := self._freshness.note_of(source, passage.path, passage.digest)):
            return None
        note.may_have_secrets = passage.has_secrets
        project = self._projects.get(source.id)
        address = os.path.join(source.path, *passage.path.split("/"))
        self._notes[address] = note
        is_original = self._call.caller.uses_original
        hit = Hit(
            address=address,
            source=self._workspace.client_path(self._call.caller, source, passage.path),
            project=project.name if project else None,
            label="file",
            title=" › ".join(passage.headings) or passage.path.rpartition("/")[2],
            position=f"{passage.path}:{passage.start_line}",
            headings=passage.headings,
            text=passage.text,
            start_line=passage.start_line,
            end_line=passage.end_line,
            lines=note.lines,
            sections=_trimmed(passage.sections, note.lines),
            essential=passage.essential,
            tags=passage.tags,
            domain=domain_of(passage.path),
            status="" if is_original else one_line(passage.status or "", 40),
            history="" if is_original else passage.history,
            short_source=self._from_root(source, passage.path),
            is_typed=passage.status is not None,
        )
        return as_one_hit(note, hit) if hit.is_typed and not is_original else hit

    def _from_root(self, source: Source, path: str) -> str:
        """A note's path from its project's root, if the caller works there or has nothing else to search."""
        if not self._is_at_root:
            return ""
        whole = path if source.project_folder == source.folder else f"{source.folder.name}/{path}"
        # Such a path would be read as another: an absolute one, or one that goes on in the next line.
        is_plain = whole.isprintable() and not HostPath.parse(whole).anchor and whole == whole.strip()
        return whole if is_plain and "\\" not in whole else ""

    @cached_property
    def _is_at_root(self) -> bool:
        call, folder = self._call, self._call.caller.folder
        if len(self._sources) != 1:
            return False
        if folder and call.folder_scope:
            root = self._sources[0].project_folder
            # On another machine, the client has its own clone of the repository.
            is_clone = not call.checkout and folder.path == folder.root and is_checkout_root(root)
            return call.folder_scope == call.scope and (is_clone or folder.path == str(root))
        return len(self._workspace.sources(call.caller, None, call.layout)) == 1 and not (
            folder and folder.root
        )

    def assess(self, hit: Hit) -> Hit:
        note = self._notes[hit.address]
        changed, created, flags, status = note.assess(self._judge_of(note.source), *shown_range(hit))
        project = self._projects.get(note.source.id)
        successor = successor_of(note, status) if status else ""
        if hit.is_typed and not successor:
            successor = successor_among(note, self._superseding_in(note.source, posixpath.dirname(note.path)))
            flags = [superseded_flag(successor)] if successor and not status else flags
        if not (status or successor):
            flags = [*self._links.flags_of(note, *shown_range(hit), changed), *flags]
        kept = self._links.flagger.undismissed(project.id if project else None, note.path, flags)
        is_retired = any(flag.is_status for flag in kept)
        return replace(
            hit,
            changed=changed,
            created=created,
            flags=kept,
            status="" if is_retired else hit.status,  # The flag says it.
            successor=successor if is_retired else "",
        )

    def answer_in(self, hit: Hit, query: Query, length: int) -> Shown:
        return answer_in(self._notes[hit.address], hit, query, length)

    def whole(self, hit: Hit) -> Hit:
        return whole_note(self._notes[hit.address], hit)

    def entry_of(self, hit: Hit) -> tuple[int, Sequence[str]]:
        """The lines of the section or entry that holds a hit, and the number of the first."""
        start, end = hit.sections[0] if hit.sections else (hit.start_line, hit.end_line)
        body = self._notes[hit.address].parsed_by(Outline.of).body
        start = max(start, body, hit.start_line - _LINES_AROUND)
        return start, hit.lines[start - 1 : min(end, hit.end_line + _LINES_AROUND)]

    def typed_of(self, hit: Hit) -> TypedNote | None:
        return self._notes[hit.address].profile.typed if hit.is_typed else None

    def is_draft(self, hit: Hit) -> bool:
        return is_undecided(self._notes[hit.address].parsed_by(Outline.of).status)

    def is_open(self, hit: Hit) -> bool:
        """Whether a hit's note says that it is a draft, or that its work is yet to be done."""
        return is_open(self._notes[hit.address].parsed_by(Outline.of).status)

    def author_of(self, hit: Hit) -> str:
        """Who last committed a change to a hit's lines, if that is known."""
        note = self._notes[hit.address]
        return note.author_of(self._judge_of(note.source), hit.start_line, hit.end_line)

    def changed_in(self, period: Period, subject: Subject, most: int) -> list[str]:
        latest = {}
        for source in self._sources:
            for path, entry in IndexedFiles(self._index, source.id).entries().items():
                if (
                    sees_format_of(self._call.caller, path)
                    and (is_about(subject, path) or (subject is Subject.DECISIONS and TYPED in entry.labels))
                    and (subject is Subject.ANYTHING or self._boilerplate.factor(path, False) == 1)
                    and (times := list(filter(period.holds, times_of(self._judge_of(source), source, entry))))
                ):
                    # Mending a typo does not make a decision the latest.
                    is_begun = subject is not Subject.ANYTHING and is_one_entry(path)
                    latest[file_id(source.id, path)] = (min(times) if is_begun else max(times), path)
        return sorted(latest, key=latest.__getitem__, reverse=True)[:most]

    def text_to_rerank(self, hit: Hit) -> str:
        lines = map(format_of(hit.address, list(hit.lines)).translate_line, hit.text.split("\n"))
        return "\n".join([" > ".join(hit.headings), *map(clean_line, lines)])

    def catch_up(self) -> bool:
        """Pauses and returns True if a hit's file has changed, since it is about to be indexed again."""
        if not self._freshness.changed_files or self._indexer.progress().problems:
            return False
        if not self._call.patience.pause(_RETRY_PAUSE_SECONDS):
            return False
        self._freshness = self._new_check()
        return True

    def finish(self, hits: list[Hit], corpus_size: int) -> list[str]:
        if not self._sources:
            return [] if hits else ["No files were searched: no source folder is set for this project."]
        notices: list[str] = []
        if changed := self._freshness.changed_files:
            notices.append(Pending(f"{count_of(changed, 'matching file')} changed since indexing; left out."))
        notices += self._backlog.loss(self._call.caller, self._sources, corpus_size)
        shown = dict.fromkeys(self._notes[hit.address].source for hit in hits if hit.address in self._notes)
        self._timelines.look_again(list(shown))
        if not shown.keys().isdisjoint(self._without_history):
            notices.append(STILL_READING)
        return notices + self._backlog.notices(self._call.caller, self._sources)

    def _new_check(self) -> FreshnessCheck:
        return FreshnessCheck(self._indexer.request_check, for_owner=self._call.caller.is_owner)


def _passage(candidate: Candidate) -> Passage:
    return msgspec.convert(candidate.payload, Passage)


def _trimmed(sections: Sequence[tuple[int, int]], lines: Sequence[str]) -> tuple[tuple[int, int], ...]:
    return tuple(
        dict.fromkeys((start, last_filled(lines, start, min(end, len(lines)))) for start, end in sections)
    )
