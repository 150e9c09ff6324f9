"""The conversations that one search covers: the caller's own."""

import time
from collections.abc import Mapping
from functools import cache

from msgspec.structs import replace

from lorebank_core.analysis.analyser import passage_terms
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.conversations.points import conversation_document
from lorebank_core.conversations.rendering import ending_of, rendered
from lorebank_core.conversations.transcripts.attempts import wording_of
from lorebank_core.index.protocol import Candidate, Point
from lorebank_core.replies.passages import shown, shown_range
from lorebank_core.search.kind import HISTORY_PRIOR
from lorebank_core.search.points import PART_FIELD
from lorebank_core.store.conversations.log import conversation_scope
from lorebank_core.store.conversations.table import ExchangeRow
from lorebank_core.store.store import Store
from lorebank_core.sync.kind import StoredCorpus
from lorebank_core.sync.log import seq_of
from lorebank_core.sync.sync import Sync
from lorebank_core.system.cache import SizedCache
from lorebank_core.text import one_line, quoted
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.conversations import Exchange, Failure, StoredConversation, id_and_number
from lorebank_core.values.flags import Flag, flag_lines
from lorebank_core.values.hooks import HOOK_CLIENT
from lorebank_core.values.search import Hit, Query, Subject
from lorebank_core.values.times import Period, day_of

_UNDER_WAY_SECONDS = 300
_BYTES_PER_TERM = 50
_EXCHANGE_TERMS: SizedCache[tuple[str, str], Mapping[int, int]] = SizedCache(4 << 20)


def is_under_way(stored: StoredConversation, last: Exchange, caller: Caller) -> bool:
    """Whether the last exchange is most likely the one that the caller itself is working on."""
    # A hook runs between exchanges, or says which conversation it is in.
    may_be_own = caller.client != HOOK_CLIENT and caller.known_client in (None, stored.conversation.client)
    return (
        may_be_own and last.is_unfinished and time.time() - stored.conversation.ended_at < _UNDER_WAY_SECONDS
    )


class ConversationCorpus(StoredCorpus):
    """The caller's conversations in some projects. Each hit is read from the database."""

    one_hit_per_document = True
    is_history = True

    def __init__(
        self,
        call: Call,
        project_ids: list[str],
        store: Store,
        sync: Sync,
        flagger: Flagger,
        reading: LocalReading,
    ) -> None:
        self._owner = owner = call.caller.author_id
        self._projects = {conversation_scope(owner, each): each for each in project_ids}
        super().__init__(call, sync, list(self._projects))
        self._table = store.conversations
        self._project = cache(store.projects.find)
        self._flagger = flagger
        self._reading = reading
        self._caller = call.caller
        self._own = call.conversation
        self._stored = cache(lambda id_: self._table.get(owner, id_))
        self._rows: dict[int, ExchangeRow | None] = {}
        """The exchanges that were read so far, keyed by their sequence number."""
        self._first_with: dict[str, str] = {}
        """The id of the conversation that shows each exchange, keyed by digest. Forks hold copies."""

    def prepare(self, query: Query) -> None:
        if self.scopes:
            self._reading.await_first(self._call.patience)

    def compare_with(self, cursors: list[Point]) -> None:
        self._stored.cache_clear()
        super().compare_with(cursors)

    def boost(self, candidate: Candidate) -> float:
        return HISTORY_PRIOR

    def context_terms(self, candidate: Candidate, language: str) -> Mapping[int, int] | None:
        """Returns the terms of a passage's whole exchange. An exchange has one topic, which a passage may not
        name; a conversation may have many."""
        if (row := self._row_of(candidate)) is None:
            return None
        if (terms := _EXCHANGE_TERMS.get(key := (row.digest, language))) is None:
            terms = passage_terms("\n".join(row.exchange.texts), language)
            _EXCHANGE_TERMS.put(key, terms, _BYTES_PER_TERM * len(terms))
        return terms

    def verify(self, candidate: Candidate) -> Hit | None:
        stored, row = self._stored(candidate.payload["conversation"]), self._row_of(candidate)
        if (
            stored is None
            or row is None
            or self._projects.get(candidate.payload["scope"]) != stored.project_id
        ):
            return None
        conversation = stored.conversation
        if self._own in (conversation.session_id, conversation.parent):
            return None
        if row.position == stored.count and is_under_way(stored, row.exchange, self._caller):
            return None
        if self._first_with.setdefault(row.digest, conversation.id) != conversation.id:
            return None
        lines, (start, end) = rendered(row.position, row.exchange).lines, candidate.payload["lines"]
        project = self._project(stored.project_id)
        branch = f" on branch {row.exchange.branch}" if row.exchange.branch else ""
        position = f"exchange {row.position} of {stored.count} with {conversation.client_label}{branch}"
        return Hit(
            address=conversation.address(row.position),
            source=conversation.address(row.position),
            project=project.name if project else None,
            label="conversation",
            title=one_line(row.exchange.prompt or conversation.title, 120),
            position=position,
            headings=(f"conversation: {one_line(row.exchange.prompt or conversation.title, 120)}",),
            text="\n".join(lines[start - 1 : end]),
            start_line=start,
            end_line=end,
            byline=f"({project.name if project else 'no project'}), {position}",
            lines=lines,
            sections=((1, len(lines)),),
            changed=row.exchange.at,
        )

    def fixes_of(self, candidate: Candidate) -> list[Failure]:
        """The errors that were overcome in an exchange, but for those that came back at once and stayed."""
        row, stored = self._row_of(candidate), self._stored(candidate.payload["conversation"])
        if not (row and stored):
            return []
        following = self._table.exchange(stored, row.position + 1)
        every = [*row.exchange.failures, *(following.exchange.failures if following else ())]
        unsolved = {(each.command, tuple(map(wording_of, each.lines))) for each in every if not each.passed}
        return [
            each
            for each in row.exchange.failures
            if each.tells_a_fix and (each.command, tuple(map(wording_of, each.lines))) not in unsolved
        ]

    def flags_of(self, hit: Hit, text: str) -> tuple[Flag, ...]:
        """The flags of some text of a hit's exchange."""
        id_, _ = id_and_number(hit.address) or ("", 0)
        if (stored := self._stored(id_)) is None:
            return ()
        return self._flagger.of_text(stored.project_id, stored.conversation.address(), text, hit.changed or 0)

    def _row_of(self, candidate: Candidate) -> ExchangeRow | None:
        """A point's exchange, unless that has changed or gone since the point was made."""
        if (seq := seq_of(candidate.payload)) not in self._rows:
            stored = self._stored(candidate.payload["conversation"])
            row = self._table.exchange(stored, candidate.payload[PART_FIELD]) if stored else None
            self._rows[seq] = row if row and row.seq == seq else None
        return self._rows[seq]

    def assess(self, hit: Hit) -> Hit:
        id_, _ = id_and_number(hit.address) or ("", 0)
        stored = self._stored(id_)
        if stored is None or not (last := self._table.exchange(stored, stored.count)):
            return hit
        start, end = shown_range(hit)
        text = "\n".join(line.removeprefix("> ") for line in hit.lines[start - 1 : end])
        return replace(hit, flags=self.flags_of(hit, text), ending=ending_of(last.exchange))

    def changed_in(self, period: Period, subject: Subject, most: int) -> list[str]:
        if subject is not Subject.ANYTHING:
            return []
        found = [
            each
            for scope in self.scopes
            for each in self._table.active_in(
                self._owner, self._projects[scope], period.since, period.until, most
            )
        ]
        found.sort(key=lambda each: -each.conversation.ended_at)
        return [conversation_document(each.owner, each.conversation.id) for each in found[:most]]

    def cite(self, hit: Hit, query: Query, length: int) -> str:
        outdated = "".join(f"{line}\n" for line in flag_lines(hit.flags))
        said = shown(hit, query, length * 3 // 5).text.split("\n")
        text = quoted(
            "\n".join(line.removeprefix(">").lstrip() for line in said if not line.startswith("## "))
        )
        ending = one_line(hit.ending, length * 2 // 5)
        is_shown = ending.rstrip("…") in " ".join(text.replace("\n>", "\n").split())
        about = f"{hit.source}, {hit.position}, {day_of(hit.changed or 0)}"
        return f"{about}:\n{outdated}{text}" + ("" if is_shown else f"\nIt ended: {ending}")
