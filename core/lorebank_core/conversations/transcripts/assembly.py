"""From a reader's events to the exchanges of a session, in parts that each belong to one served project."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from lorebank_core.analysis.shell import without_here_documents
from lorebank_core.conversations.transcripts import cleaning
from lorebank_core.conversations.transcripts.attempts import Attempt
from lorebank_core.conversations.transcripts.events import (
    About,
    Events,
    Exit,
    Mark,
    NextRecord,
    Prompt,
    Reply,
    Restore,
    Rewind,
    Said,
    ToolUse,
    Unreadable,
)
from lorebank_core.conversations.transcripts.placing import Placing, cleaned, is_on_disk, is_within, resolved
from lorebank_core.conversations.transcripts.recoveries import Recoveries
from lorebank_core.conversations.transcripts.tags import own_words
from lorebank_core.conversations.transcripts.tool_uses import is_editing, touched
from lorebank_core.values.conversations import Checkpoint, Closing, Conversation, Exchange, Part, Whereabouts

_PART_CHARACTERS = 100_000
_EXCHANGE_OVERHEAD = 200
_UNSERVED = ""

_MOST_NOTED = 5 * cleaning.MOST_TOUCHED
"""The most files or commands noted per exchange. More than are kept: those outside the project go later."""


@dataclass
class Draft:
    at: float
    where: Whereabouts
    prompt: str = ""
    replies: list[str] = field(default_factory=list)
    is_summary: bool = False
    is_unfinished: bool = True
    size: int = 0
    """The total length of the replies."""
    started_at: float = 0.0
    ended_at: float = 0.0
    """The draft's start and end are taken from any event, since some clients give only replies a time."""
    later: dict[Whereabouts, None] = field(default_factory=dict)
    """Where the session has been since the prompt."""
    attempts: dict[Attempt, None] = field(default_factory=dict)
    """The commands that have failed in it, or were overcome in it."""
    _files: dict[tuple[str, Whereabouts], None] = field(default_factory=dict)
    _commands: dict[tuple[str, Whereabouts], None] = field(default_factory=dict)

    def add_reply(self, text: str) -> None:
        self.replies.append(text)
        self.size, self.is_unfinished = self.size + min(len(text), cleaning.LONGEST_MESSAGE), False

    def has_room_for(self, reply: str) -> bool:
        return not self.replies or self.size + len(reply) <= cleaning.LONGEST_MESSAGE

    def add_call(self, files: list[str], commands: list[str], where: Whereabouts) -> None:
        for noted, texts in ((self._files, files), (self._commands, commands)):
            for text in texts[: _MOST_NOTED - len(noted)]:
                noted[cleaning.bounded(text), where] = None
        self.is_unfinished = True

    def exchange(self, where: Whereabouts, placing: Placing, *, is_delegated: bool) -> Exchange:
        files = (
            placing.file_in_project(file, call, where)
            for file, call in self._files
            if placing.is_in_project(call, where)
        )
        commands = (command for command, call in self._commands if placing.is_in_project(call, where))
        failures = (
            each.failure(
                partial(placing.is_in_project, exchange=where),
                partial(placing.file_in_project, exchange=where),
            )
            for each in self.attempts
            if each.lines and placing.is_in_project(each.where, where)
        )
        return cleaning.clean_exchange(
            Exchange(
                self.prompt,
                tuple(self.replies),
                tuple(files),
                tuple(commands),
                self.at,
                where.branch,
                self.is_summary,
                self.is_unfinished,
                is_delegated and bool(self.prompt),
                # If there are too many to keep, those that were overcome stay.
                failures=tuple(sorted(failures, key=lambda each: not each.passed)),
            )
        )


@dataclass(frozen=True)
class TranscriptFile:
    """Facts about a transcript's file, used in place of whatever the client does not say."""

    client: str
    name: str
    changed_at: float
    former: Conversation | None = None
    """What the file said when it was last read."""


@dataclass
class Hindsight:
    """What a transcript tells only after the exchanges that it concerns."""

    rewound: dict[int, int] = field(default_factory=dict)
    """The hash of each rewound exchange, keyed by its place. The file may change before it is read again."""
    folder: str = ""


class Assembly:
    """Turns the events of one session into parts, holding only one part in memory at a time."""

    def __init__(
        self,
        file: TranscriptFile,
        placing: Placing,
        resumed: Checkpoint | None,
        hindsights: Mapping[str, Hindsight],
    ) -> None:
        """`hindsights` holds what an earlier pass over the file learnt, keyed by session id."""
        self._file = file
        self._placing = placing
        self._hindsights = hindsights
        self._is_resumed = resumed is not None
        start = resumed or Checkpoint(0, 0, Conversation("", file.client))
        self._known = start.conversation
        self._held_by = start.held_by
        self._projects = dict.fromkeys(start.projects)
        self._next_place = start.skipped
        self._offset: int | None = None
        self._draft: Draft | None = None
        self._running: dict[str, tuple[str, Whereabouts]] = {}
        """The commands that await their Exit, by the id of their call."""
        self._recoveries = Recoveries()
        self._is_restoring = False
        self._marks: dict[str, int] = {}
        self._hashes: dict[int, int] = {}
        self._run: list[Exchange] = []
        self._run_end = start.skipped
        self._run_size = 0
        self._run_conversation = self._known
        self._run_project = _UNSERVED
        self._passed_on = start.skipped
        self._served: dict[str, Whereabouts] = {}
        self._withheld: list[float] = []
        self.records, self.unreadable = start.records, start.unreadable
        self.checkpoint = resumed
        self.unserved: dict[Whereabouts, None] = {}
        self.is_discarded = False
        self.hindsight = Hindsight()
        self.needs_second_pass = False
        """Whether something has gone by that would have been taken otherwise with hindsight."""

    def parts(self, events: Events) -> Iterator[Part]:
        for event in events:
            if isinstance(event, NextRecord):
                self.records, self._offset = self.records + 1, event.offset
            elif isinstance(event, Unreadable):
                self.unreadable += 1
            elif isinstance(event, About):
                self._learn(event)
                if self.is_discarded:
                    self.records = self.records or 1  # A reader may tell so before it counts the record.
                    return
            elif isinstance(event, Mark):
                self._marks[event.name] = self._next_place + bool(self._draft)
            elif isinstance(event, Restore):
                yield from self._close()
                self._is_restoring = event.is_on
            elif isinstance(event, Rewind):
                self._recoveries = Recoveries()
                yield from self._rewind(event.name)
            elif isinstance(event, Exit):
                self._note_exit(event)
            else:
                yield from self._take(event)
                self._offset = None  # Reading can go on only from an exchange that begins a record.
        yield from self._close()
        yield from self._flush(is_last=True)

    @property
    def is_named(self) -> bool:
        return bool(self._known.id or self._file.former)

    @property
    def conversation(self) -> Conversation:
        """The session as far as it has been read, without its title."""
        known, former = self._known, self._file.former
        if former and known.id in ("", former.id):
            missing = [name for name in ("id", "parent", "folder") if not getattr(known, name)]
            missing += ["remote", "branch"] * ("folder" in missing)
            known = replace(known, **{name: getattr(former, name) for name in missing})
        id_ = known.id or self._file.name
        return replace(
            known,
            id=id_,
            title="",
            folder=known.folder or self._hindsights.get(id_, Hindsight()).folder,
            is_unattended=self._held_by == "program",
        )

    def closings(self) -> list[Closing]:
        """Returns a Closing for each served project, or for the last folder's if there was no exchange."""
        last = self.conversation.whereabouts
        places = list(self._served.values()) or ([last] if self._placing.project_of(last) else [])
        return [
            Closing(self._described(self.conversation, each), tuple(self._withheld), self.is_discarded)
            for each in places
        ]

    def _learn(self, about: About) -> None:
        known = self._known
        folder = about.folder or known.folder
        # A remote and a branch hold only for the repository in which they were given.
        has_moved = bool(known.folder) and not (
            folder == known.folder or is_within(folder, known.folder) or is_within(known.folder, folder)
        )
        self._known = replace(
            known,
            id=known.id or about.id,
            parent=known.parent or about.parent,
            folder=folder,
            remote=about.remote or ("" if has_moved else known.remote),
            branch=about.branch or ("" if has_moved else known.branch),
            title=about.title or known.title,
        )
        self._held_by = "person" if self._held_by == "person" else about.held_by or self._held_by
        self.is_discarded |= about.is_discarded
        if about.folder and not known.folder and self.unserved:
            self.hindsight.folder, self.needs_second_pass = about.folder, True

    def _rewind(self, name: str) -> Iterator[Part]:
        if (first := self._marks.get(name)) is None:
            self.needs_second_pass |= self._is_resumed
        elif first < self._next_place + bool(self._draft):
            yield from self._close()
            self.hindsight.rewound |= {place: self._hashes[place] for place in range(first, self._next_place)}
            self.needs_second_pass |= first < self._passed_on

    def _take(self, event: Said | ToolUse) -> Iterator[Part]:
        text = "" if isinstance(event, ToolUse) else cleaning.bounded(own_words(event.text))
        if not (text or isinstance(event, ToolUse)):
            return
        where, draft = self.conversation.whereabouts, self._draft
        goes_on = isinstance(event, Reply | ToolUse) and draft and not draft.is_summary
        if not (draft and goes_on and (not text or draft.has_room_for(text))):
            yield from self._close()
            if goes_on and draft:
                self._draft = draft = Draft(event.at, self._placing.of_exchange(draft.where, draft.later))
            else:
                self._running.clear()
                self._recoveries.note_prompt(text if isinstance(event, Prompt) else "")
                self._note_checkpoint()
                self._draft = draft = Draft(event.at, where)
        draft.later[where] = None
        if isinstance(event, ToolUse):
            folder = resolved(event.folder, where.folder) if event.folder else where.folder
            ran_in = where if folder == where.folder else Whereabouts(folder)
            files, commands = touched(event.name, event.arguments)
            draft.add_call(files, commands, ran_in)
            if files and is_editing(event.name, event.arguments):
                self._recoveries.note_edit(files, ran_in)
            elif commands and event.id:
                self._running[event.id] = (
                    without_here_documents(cleaning.bounded(" && ".join(commands))),
                    ran_in,
                )
        elif isinstance(event, Prompt):
            draft.prompt = text
        else:
            draft.add_reply(text)
            self._recoveries.note_reply(text)
            draft.is_summary = not isinstance(event, Reply)
        draft.started_at, draft.ended_at = draft.started_at or event.at, max(draft.ended_at, event.at)
        known = self._known
        self._known = replace(
            known, started_at=known.started_at or event.at, ended_at=max(known.ended_at, event.at)
        )

    def _note_exit(self, exit_: Exit) -> None:
        if self._draft and exit_.id in self._running:
            line, where = self._running.pop(exit_.id)
            note = self._recoveries.note_failure if exit_.has_failed else self._recoveries.note_success
            self._draft.attempts |= dict.fromkeys(note(line, exit_.output, where))

    def _note_checkpoint(self) -> None:
        # A reading that began after a failure would not know its fix for one.
        if self._offset is not None and not self._recoveries.is_waiting:
            self.checkpoint = Checkpoint(
                self._offset,
                self._next_place,
                self.conversation,
                self.records - 1,
                self.unreadable,
                self._held_by,
                tuple(self._projects),
            )

    def _close(self) -> Iterator[Part]:
        draft, place = self._draft, self._next_place
        if draft is None:
            return
        self._draft, self._next_place = None, place + 1
        self._hashes[place] = hash((draft.at, draft.prompt))
        where = self._placing.of_exchange(draft.where, draft.later)
        project = self._placing.project_of(where) or _UNSERVED
        self._projects[project] = None
        if project == _UNSERVED:
            self.unserved[cleaned(where)] = None
        # A summary tells of all that came before it, in whichever project.
        if project == _UNSERVED or (draft.is_summary and len(self._projects) > 1):
            if draft.at and is_on_disk(where.folder):  # A folder that is gone may have been the project's.
                self._withheld.append(draft.at)
            return
        if (project, place) != (self._run_project, self._run_end) or self._run_size >= _PART_CHARACTERS:
            yield from self._flush(is_last=False)
        exchange = draft.exchange(where, self._placing, is_delegated=bool(self.conversation.parent))
        started_at = self._run_conversation.started_at if self._run else draft.started_at
        times = replace(self.conversation, started_at=started_at, ended_at=draft.ended_at)
        self._run_conversation, self._served[project] = self._described(times, where), where
        self._run.append(replace(exchange, is_restored=self._is_restoring))
        self._run_project, self._run_end = project, place + 1
        self._run_size += _EXCHANGE_OVERHEAD + sum(map(len, exchange.texts))

    def _flush(self, *, is_last: bool) -> Iterator[Part]:
        if not self._run:
            return
        first, known = self._run_end - len(self._run), self.conversation
        rewound = self._hindsights.get(known.id, Hindsight()).rewound | self.hindsight.rewound
        exchanges = [
            replace(each, is_rewound=rewound.get(place) == self._hashes[place])
            for place, each in enumerate(self._run, first)
        ]
        # A client's title may tell of any of the session's projects.
        title = cleaning.clean_line(self._known.title) if len(self._projects) == 1 else ""
        conversation = replace(self._run_conversation, title=title, is_unattended=known.is_unattended)
        self._run, self._run_size, self._passed_on = [], 0, self._run_end
        yield Part(conversation, first, exchanges, is_last)

    def _described(self, known: Conversation, where: Whereabouts) -> Conversation:
        times = {name: getattr(known, name) or self._file.changed_at for name in ("started_at", "ended_at")}
        return cleaning.clean_conversation(
            replace(known, **times, folder=where.folder, remote=where.remote, branch=where.branch)
        )
