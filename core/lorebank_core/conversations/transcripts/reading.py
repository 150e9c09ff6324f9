"""Reading one transcript into a destination."""

from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from lorebank_core.conversations.transcripts.assembly import Assembly, Hindsight, TranscriptFile
from lorebank_core.conversations.transcripts.cleaning import clean_conversation, clean_line, clean_path
from lorebank_core.conversations.transcripts.clients import Transcript, client_of, conversations_in
from lorebank_core.conversations.transcripts.events import Events
from lorebank_core.conversations.transcripts.placing import Placing
from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import describe_os_error, digest_of
from lorebank_core.values.conversations import (
    LATEST_TIME,
    Checkpoint,
    Closing,
    ImportedConversations,
    Outcome,
    Part,
    Receipt,
    TranscriptState,
    Whereabouts,
)

_COMPARED_BYTES = 1024


class Destination(Protocol):
    """One author's conversations, in this store or on a gateway. Methods raise a LorebankError."""

    def states(self) -> dict[str, TranscriptState]: ...

    def note(self, key: str, state: TranscriptState) -> None: ...

    def project_of(self, where: Whereabouts) -> str | None:
        """Returns the id of the project that takes what was said in a folder, if there is one."""

    def put(self, part: Part, *, is_named: bool) -> Receipt: ...

    def close(self, closing: Closing) -> Receipt: ...


class Reading:
    """One reading of one file. It goes on from the last checkpoint where it can."""

    def __init__(
        self,
        transcript: Transcript,
        destination: Destination,
        placing: Placing,
        former: TranscriptState | None = None,
    ) -> None:
        self._transcript = transcript
        self._path = transcript.path
        self._destination = destination
        self._placing = placing
        self._former = former or TranscriptState("")
        self._state = self._former
        self._hindsights: dict[str, Hindsight] = {}
        self.summary = ImportedConversations()

    def state(self, signature: str) -> TranscriptState:
        former, path = self._former, clean_path(str(self._path))
        self._state = blank = TranscriptState(
            signature, self._transcript.client, path, conversation=former.conversation
        )
        try:
            self._state = blank = replace(blank, client=client_of(self._transcript))
            if not blank.client:
                return replace(blank, problem="it is in no client's format")
            if checkpoint := self._valid_checkpoint():
                going_on = replace(blank, unserved=former.unserved, exchanges=min(former.exchanges, 1))
                if self._pass(going_on, checkpoint):
                    return self._state
            if not self._pass(blank, None):
                self._pass(blank, None)
        except OSError as error:
            return replace(self._state, signature="", problem=describe_os_error(error), checkpoint=None)
        except UnreadableFileError as error:
            return replace(self._state, problem=clean_line(str(error)), checkpoint=None)
        return self._state

    def _valid_checkpoint(self) -> Checkpoint | None:
        checkpoint = self._former.checkpoint
        if checkpoint is None or any(map(self._placing.project_of, self._former.unserved)):
            return None
        return checkpoint if checkpoint.digest == _digest_before(self._path, checkpoint.offset) else None

    def _pass(self, state: TranscriptState, checkpoint: Checkpoint | None) -> bool:
        """Reads the file once. Returns False if it must be read again from its start."""
        self._state, self.summary = state, ImportedConversations()
        changed_at = min(max(self._path.stat().st_mtime, 1), LATEST_TIME)
        name = self._path.name.partition(".")[0] or "unnamed"
        file = TranscriptFile(state.client, name, changed_at, state.conversation)
        hindsights, is_done = {}, True
        for events in conversations_in(self._path, state.client, checkpoint.offset if checkpoint else 0):
            assembly = Assembly(file, self._placing, checkpoint, self._hindsights)
            is_done &= self._pass_on(assembly, events, checkpoint)
            if assembly.needs_second_pass and not checkpoint:
                hindsights[assembly.conversation.id] = assembly.hindsight
        self._hindsights = hindsights
        return is_done

    def _pass_on(self, assembly: Assembly, events: Events, resumed: Checkpoint | None) -> bool:
        last: Receipt | None = None
        """The latest receipt for a part that was stored."""
        count, is_forgotten, has_lost = 0, False, False
        for part in assembly.parts(events):
            conversation = replace(part.conversation, id=last.session) if last else part.conversation
            receipt = self._destination.put(
                replace(part, conversation=conversation), is_named=assembly.is_named or bool(last)
            )
            is_forgotten |= receipt.outcome is Outcome.FORGOTTEN
            if receipt.outcome is Outcome.STORED:
                has_lost |= bool(resumed and not last and receipt.had < resumed.stored)
                count, last = count + sum(not each.is_rewound for each in part.exchanges), receipt
        is_settled = not assembly.needs_second_pass or assembly.conversation.id in self._hindsights
        if is_settled and not resumed and (last.has_unchecked if last else assembly.is_discarded):
            for closing in assembly.closings():
                conversation = (
                    replace(closing.conversation, id=last.session) if last else closing.conversation
                )
                last = self._destination.close(replace(closing, conversation=conversation))
        self._count(assembly, count, is_forgotten)
        if not is_forgotten:
            self._remember(assembly, last, resumed)
        return not (assembly.needs_second_pass or has_lost)

    def _count(self, assembly: Assembly, exchanges: int, is_forgotten: bool) -> None:
        self.summary.conversations += exchanges > 0
        self.summary.exchanges += exchanges
        self.summary.forgotten += is_forgotten and not exchanges
        self.summary.without_project += bool(assembly.unserved) and not (exchanges or is_forgotten)
        state = self._state
        self._state = replace(
            state,
            records=state.records + assembly.records,
            unreadable=state.unreadable + assembly.unreadable,
            exchanges=state.exchanges + exchanges,
            unserved=tuple(dict.fromkeys([*state.unserved, *assembly.unserved])),
        )

    def _remember(self, assembly: Assembly, last: Receipt | None, resumed: Checkpoint | None) -> None:
        conversation, checkpoint = clean_conversation(assembly.conversation), assembly.checkpoint
        if last and last.session:
            conversation = replace(conversation, id=last.session)
        elif not assembly.is_named:
            return
        if checkpoint:
            checkpoint = replace(
                checkpoint,
                conversation=clean_conversation(replace(checkpoint.conversation, id=conversation.id)),
                digest=_digest_before(self._path, checkpoint.offset),
                stored=last.has if last else resumed.stored if resumed else 0,
            )
        self._state = replace(self._state, conversation=conversation, checkpoint=checkpoint)


def _digest_before(path: Path, offset: int) -> str:
    with path.open("rb") as file:
        start = file.read(min(offset, _COMPARED_BYTES))
        file.seek(max(offset - _COMPARED_BYTES, 0))
        # With the start of the record itself, so that a file which was cut just there differs.
        return digest_of(start + file.read(min(offset, _COMPARED_BYTES) + 1))
