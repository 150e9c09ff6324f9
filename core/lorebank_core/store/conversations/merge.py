"""Merging a transcript's exchanges into those that are stored of the same session.

Clients rewrite, cut, rotate and split their files, so an exchange is known by what was said and when, and
never by its position. A merge only adds, unless the user has rewound an exchange.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from msgspec.structs import replace

from lorebank_core.store.conversations.likeness import (
    have_same_course,
    is_beginning_of,
    is_distinctive,
    is_padded,
    is_same_text,
    joined_replies,
    texts_of,
)
from lorebank_core.values.conversations import Exchange, Failure, Part

NO_PLACE = -1


@dataclass(eq=False)
class Row:
    """A stored exchange."""

    exchange: Exchange
    place: int
    """How many exchanges came before this one in the file that was last read.

    A reading gives out places in order, so a row with a lower place than the current one stands for an
    earlier exchange of that reading. That is how the same words, said twice, stay two exchanges.
    """
    is_checked: bool
    """False if the row is from an earlier release or an export, and so may hold text that a client added."""
    told_at: float = 0.0
    """The time that the exchange has in the client's file now, if the client has given it a new one."""

    @property
    def times(self) -> tuple[float, ...]:
        return (self.exchange.at, self.told_at) if self.told_at else (self.exchange.at,)


class Merge:
    """Merges a part's exchanges into the lists of rows that it is given, changing them in place."""

    def __init__(self, own: list[Row], others: Sequence[list[Row]], *, is_checked: bool) -> None:
        """`others` are the session's rows in other projects. `is_checked` applies to the new exchanges."""
        self._own = own
        self._others = others
        self._is_checked = is_checked
        self._prompts_at: dict[float, set[str]] = defaultdict(set)
        self._rows_at: dict[float, list[Row]] = defaultdict(list)
        self._candidates: list[Row] = []
        """The rows that no exchange before this part stands for."""
        self._place = 0
        self._ended_at = 0.0
        self._goes_on = False
        self._previous: Row | None = None
        self._is_retimed = False
        """Whether the previous prompt has come with another time than it was stored with."""
        self._new: list[Row] = []
        """The rows that have been added since the last match."""

    def take(self, part: Part, exchanges: Sequence[Exchange | None]) -> None:
        """Merges `exchanges` in place of the part's own. None keeps the place of one not to be stored."""
        first_place, self._ended_at = part.skipped, part.conversation.ended_at
        holders, self._place = {row.place: row for row in self._rows()}, first_place
        self._candidates = list(filter(self._is_free, self._rows()))
        for stored in self._rows():
            for at in stored.times:
                self._rows_at[at].append(stored)
                self._prompts_at[at].add(stored.exchange.prompt)
        for each in filter(None, exchanges):
            self._prompts_at[each.at].add(each.prompt)
        self._goes_on = not part.is_last
        before = holders.get(first_place - 1) if first_place else None
        self._previous = before if before in self._own else None
        if before:
            self._is_retimed = bool(_head_of(self._list_of(before), before).told_at)
        elif first_place:  # The exchange before is not stored, so only this one's place tells.
            self._is_retimed = first_place in holders and holders[first_place] is self._following()
        for self._place, (exchange, next_) in enumerate(pairwise([*exchanges, None]), first_place):
            row = self._match(exchange, next_) if exchange else None
            if (holder := holders.get(self._place)) and holder.place == self._place:
                holder.place = NO_PLACE
            if exchange is None:
                continue
            if exchange.prompt:
                self._is_retimed = bool(row and row.exchange.at != exchange.at)
            if row and exchange.at not in (0, *row.times) and exchange.prompt == row.exchange.prompt:
                row.told_at = exchange.at
            if exchange.is_rewound:
                if row:
                    self._remove(row)
            elif row:
                self._update(row, exchange)
            else:
                self._new.append(self._insert(Row(exchange, self._place, self._is_checked)))

    # Which row an exchange is

    def _match(self, exchange: Exchange, next_: Exchange | None) -> Row | None:
        following = self._following()
        if following and self._is_free(following) and self._is_in_step(following, exchange, next_):
            return following
        free = self._free_rows_like(exchange)
        tests = (self._is_simultaneous, self._is_retold, self._overlaps)
        found = (row for test in tests for row in free if test(row, exchange))
        return next(found, None) or self._replayed(exchange)

    def _free_rows_like(self, exchange: Exchange) -> list[Row]:
        """Quickly narrows the free rows to likely matches. After a file's rotation, every row is free."""
        prompts, at, opening = ("", exchange.prompt), exchange.at, exchange.replies[:1]
        return [
            row
            for row in self._candidates
            if (
                (old := row.exchange).prompt in prompts
                or at in (old.at, row.told_at)
                or old.replies[:1] == opening
                or not exchange.prompt
            )
            and self._is_free(row)
        ]

    def _replayed(self, exchange: Exchange) -> Row | None:
        """Finds the row that an exchange repeats. A client may write its history into one file twice."""
        if not (exchange.at and self._is_telling(exchange.at)):
            return None
        return next((row for row in self._rows_at[exchange.at] if self._is_alike(row, exchange)), None)

    def _is_in_step(self, row: Row, exchange: Exchange, next_: Exchange | None) -> bool:
        """Whether the row after the last match is this exchange. A client that rewrites its history gives all
        of it new times."""
        if not self._is_alike(row, exchange):
            return False
        if exchange.at in (0, *row.times):
            return True
        if any(self._is_simultaneous(each, exchange) for each in self._free_rows_like(exchange)):
            return False
        if self._place:
            return self._is_retimed
        if len(self._own) == 1 or next_ is None:
            return len(self._own) == 1 or self._goes_on
        return self._is_alike(self._own[1], next_)

    def _is_alike(self, row: Row, exchange: Exchange) -> bool:
        return self._has_prompt_of(row, exchange) and have_same_course(row.exchange, exchange)

    def _is_simultaneous(self, row: Row, exchange: Exchange) -> bool:
        if not (exchange.at and exchange.at in row.times and self._has_prompt_of(row, exchange)):
            return False
        is_alike = have_same_course(row.exchange, exchange)
        if self._is_telling(exchange.at):
            return is_alike or bool(exchange.prompt)
        return is_alike and self._may_be_next(row, exchange)

    def _is_retold(self, row: Row, exchange: Exchange) -> bool:
        """Whether an exchange has a row's words, but at another time or at none."""
        if not self._is_alike(row, exchange):
            return False
        if not exchange.at:
            return self._may_be_next(row, exchange)
        shared = exchange.replies[: len(row.exchange.replies)]
        is_answered_alike = bool(row.exchange.replies) == bool(exchange.replies)
        return is_answered_alike and is_distinctive(exchange.prompt, *shared) and not exchange.is_rewound

    def _overlaps(self, row: Row, exchange: Exchange) -> bool:
        """Whether a row and an exchange are overlapping pieces of one exchange. A file may begin in the
        middle of an exchange, and a long exchange is stored in several rows."""
        old = row.exchange
        if (old.prompt and exchange.prompt) or old.is_summary != exchange.is_summary:
            return False
        if not (shared := set(texts_of(old)).intersection(texts_of(exchange))):
            return False
        if not exchange.at or is_distinctive(*shared.intersection(old.replies)):
            return True
        pairs = [(exchange.at, at) if exchange.prompt else (at, exchange.at) for at in row.times]
        if not (old.prompt or exchange.prompt):
            pairs += [(tail, head) for head, tail in pairs]
        return any(self._are_of_one_prompt(head, tail) for head, tail in pairs)

    def _are_of_one_prompt(self, head: float, tail: float) -> bool:
        """Whether no prompt is known between these two times."""
        between = (prompts for at, prompts in self._prompts_at.items() if head < at <= tail)
        return head <= tail <= self._ended_at and all(prompts == {""} for prompts in between)

    def _has_prompt_of(self, row: Row, exchange: Exchange) -> bool:
        old = row.exchange
        if old.prompt == exchange.prompt:
            return old.is_summary == exchange.is_summary
        is_borne_out = exchange.at in row.times or (old.replies and old.replies[:1] == exchange.replies[:1])
        return bool(is_borne_out) and (
            is_same_text(old.prompt, exchange.prompt)
            or (not row.is_checked and is_padded(old.prompt, exchange.prompt))
            or (not self._is_checked and is_padded(exchange.prompt, old.prompt))
        )

    def _may_be_next(self, row: Row, exchange: Exchange) -> bool:
        """Whether a row may match with no time to go by. Short words after new ones are new too, unless they
        were the first."""
        if is_distinctive(exchange.prompt, *exchange.replies[:1]):
            return True
        if row not in self._own:
            return row.place == self._place
        return not self._new or row is next(filter(self._is_free, self._own))

    def _is_telling(self, at: float) -> bool:
        """Whether a time identifies one prompt. Some clients give every message the conversation's start."""
        prompts = self._prompts_at[at]
        return len(prompts) - ("" in prompts) <= 1

    def _is_free(self, row: Row) -> bool:
        return not 0 <= row.place < self._place

    # Changing the rows

    def _update(self, row: Row, exchange: Exchange) -> None:
        was_free, rest = self._is_free(row), None
        if self._is_checked and not row.is_checked and (exchange.prompt or not row.exchange.prompt):
            rest = _rest_of(row.exchange, exchange)
            row.exchange, row.is_checked = replace(exchange, at=exchange.at or row.exchange.at), True
        else:
            row.exchange = _joined(row.exchange, exchange, self._replies_around(row), self._is_checked)
        if row in self._own:
            if was_free:
                self._put_new_before(row)
                row.place, self._previous = self._place, row
        elif self._is_checked:
            self._list_of(row).remove(row)
            row.place = self._place
            self._insert(row)
        if rest:
            self._candidates.append(Row(rest, NO_PLACE, False))
            self._own.insert(self._own.index(row) + 1, self._candidates[-1])

    def _insert(self, row: Row) -> Row:
        earliest, index = self._own.index(self._previous) + 1 if self._previous else 0, len(self._own)
        while index > earliest and 0 < row.exchange.at < self._own[index - 1].exchange.at:
            index -= 1
        row.exchange = replace(row.exchange, at=row.exchange.at or self._ended_at)
        self._own.insert(index, row)
        self._rows_at[row.exchange.at].append(row)
        self._previous = row
        return row

    def _remove(self, row: Row) -> None:
        self._list_of(row).remove(row)
        self._candidates = [each for each in self._candidates if each is not row]
        for rows in self._rows_at.values():
            rows[:] = [each for each in rows if each is not row]
        self._previous = None if row is self._previous else self._previous

    def _put_new_before(self, row: Row) -> None:
        for each in self._new:
            if each in self._own and self._own.index(each) > (index := self._own.index(row)):
                self._own.remove(each)
                self._own.insert(index, each)
        self._new = []

    def _replies_around(self, row: Row) -> set[str]:
        """Returns the replies in the other rows that belong to the same prompt."""
        rows = self._list_of(row)
        start, end = rows.index(_head_of(rows, row)), rows.index(row)
        while end + 1 < len(rows) and not rows[end + 1].exchange.prompt:
            end += 1
        return {reply for each in rows[start : end + 1] if each is not row for reply in each.exchange.replies}

    def _following(self) -> Row | None:
        if not self._previous:
            return next(filter(self._is_free, self._own), None)
        index = self._own.index(self._previous) + 1
        return self._own[index] if index < len(self._own) else None

    def _rows(self) -> Iterator[Row]:
        return (row for rows in (self._own, *self._others) for row in rows)

    def _list_of(self, row: Row) -> list[Row]:
        return next(rows for rows in (self._own, *self._others) if row in rows)


def _head_of(rows: list[Row], row: Row) -> Row:
    """Returns the row with the prompt that `row` answers, or else the first row."""
    return next((each for each in reversed(rows[: rows.index(row) + 1]) if each.exchange.prompt), rows[0])


def _joined(old: Exchange, new: Exchange, elsewhere: set[str], trusts_new: bool) -> Exchange:
    replies = joined_replies(old.replies, new.replies, elsewhere)
    has_head = bool(new.prompt) or not old.prompt
    is_whole = has_head and replies == new.replies
    is_longer = is_whole and len(texts_of(new)) >= len(texts_of(old))
    # A file's path depends on where its repository was at the reading, so a whole new list replaces the old.
    files = new.files if is_longer else tuple(dict.fromkeys([*old.files, *new.files]))
    first, second = (new.commands, old.commands) if is_longer else (old.commands, new.commands)
    commands = (*first, *(each for each in second if not any(is_same_text(each, one) for one in first)))
    joined = replace(
        new if has_head and trusts_new else old,
        prompt=(new.prompt or old.prompt) if trusts_new else (old.prompt or new.prompt),
        at=old.at if old.prompt or not new.prompt else new.at or old.at,
        replies=replies,
        files=files,
        commands=commands,
        failures=_joined_failures(old.failures, new.failures),
    )
    has_grown = is_longer or texts_of(joined) != texts_of(old)
    return replace(joined, is_unfinished=new.is_unfinished if has_grown else old.is_unfinished)


def _joined_failures(old: Sequence[Failure], new: Sequence[Failure]) -> tuple[Failure, ...]:
    """A later reading knows better, unless its file has lost the fix."""
    known = {each.command for each in new}
    overcome = {each.command for each in new if each.passed}
    kept = [each for each in old if each.command not in (overcome if each.passed else known)]
    return (*kept, *(each for each in new if not any(one.command == each.command for one in kept)))


def _rest_of(old: Exchange, new: Exchange) -> Exchange | None:
    """Returns what only an exchange's unchecked version has. That stays unless a later exchange has it."""
    replies = tuple(
        each for each in old.replies if not any(is_beginning_of(each, one) for one in new.replies)
    )
    commands = tuple(
        each for each in old.commands if not any(is_same_text(each, one) for one in new.commands)
    )
    if replies or (commands and new.is_unfinished):
        return Exchange("", replies, (), commands, old.at, old.branch, is_unfinished=old.is_unfinished)
    return None
