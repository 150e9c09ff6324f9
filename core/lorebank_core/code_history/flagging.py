"""The flags that one call is shown: of records, and without those that people have dismissed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.dating import Written
from lorebank_core.code_history.judge import Judge
from lorebank_core.store.store import Store
from lorebank_core.system.reading import digest_of
from lorebank_core.text import one_line, split_lines
from lorebank_core.values.branches import TRUNK_NAMES
from lorebank_core.values.call import Call
from lorebank_core.values.flags import Flag, Label
from lorebank_core.values.patterns import places_of
from lorebank_core.values.records import COMPLETED, Record
from lorebank_core.values.scopes import project_id_of
from lorebank_core.values.times import seconds_of
from lorebank_core.workspace.workspace import Workspace

_MOST_CHARACTERS = 20_000


class Flagger:
    """Finds the flags of records and other texts. It caches its look-ups, so keep it only for one call."""

    def __init__(self, call: Call, store: Store, workspace: Workspace, timelines: Timelines) -> None:
        self._call = call
        self._workspace = workspace
        self._timelines = timelines
        self._dismissed = cache(lambda project_id: {each.key for each in store.dismissals.of(project_id)})
        self._judge_of = cache(self._judge)
        self._records = store.records
        self._successors_in = cache(self._successors)

    def of_record(self, record: Record) -> tuple[Flag, ...]:
        """Returns a record's flags. A record without a project is about no known code, and has none."""
        project_id, body = project_id_of(record.scope), record.body
        if not (project_id and body.is_active):
            return ()
        flags = []
        # Finished work is history, and names old things on purpose.
        if body.kind != COMPLETED and (judge := self._judge_of(project_id)):
            # What was rejected, an error and a command to avoid may all name old things on purpose.
            claims = replace(body.details, branch="", commit="", alternatives=(), error="", commands=())
            text = (
                f"{replace(body, details=replace(claims, applies_to=())).text}\n"
                f"{places_of(claims.applies_to)}"
            )
            position = judge.timeline.position_of(body.written_at_commit or body.details.commit)
            written = Written(seconds_of(record.updated_at), position)
            flags = judge.of_record(text[:_MOST_CHARACTERS], written, body.bug_status)
        return (*self._of_branch(record), *self.undismissed(project_id, record.address, flags))

    def ids_elsewhere(self, scopes: Sequence[str]) -> list[int]:
        """The ids of the records that do not hold on the caller's branch."""
        ids = [each.id for each in self._records.on_branches(scopes) if self.is_elsewhere(each)]
        return ids + [id_ for scope in scopes for id_ in self._successors_in(scope)]

    def successor_of(self, record: Record) -> int | None:
        """The id of the record that supersedes this one, everywhere or on the caller's branch."""
        return record.body.superseded_by or self._successors_in(record.scope).get(record.id)

    def _of_branch(self, record: Record) -> Iterator[Flag]:
        branch, is_elsewhere = record.body.written_on, self.is_elsewhere(record)
        if branch and (branch.deleted_at or branch.name != self._call.branch):
            name = one_line(branch.name, 100)
            reason = f"{name} (not merged)" + ", for its latest edit" * branch.is_edit
            yield Flag(name, reason, 1, label=Label.BRANCH, is_elsewhere=is_elsewhere)
            if branch.deleted_at:
                yield Flag(name, f"it was only tried: {name} was deleted, and no merge of it was found", 1)
        if successor := self._successors_in(record.scope).get(record.id):
            yield Flag("", f"superseded on this branch by record {successor}", 1, is_elsewhere=True)

    def is_elsewhere(self, record: Record) -> bool:
        branch = record.body.written_on
        return bool(branch and not branch.is_edit and (branch.deleted_at or branch.name != self._call.branch))

    def _successors(self, scope: str) -> dict[int, int]:
        """For each record that is superseded only on the caller's branch, the id of its correction."""
        name = self._call.branch
        own = self._records.on_branches([scope], name) if name and name not in TRUNK_NAMES else []
        return {
            old: each.id for each in own if not self.is_elsewhere(each) for old in each.body.superseded_ids
        }

    def of_text(self, project_id: str, address: str, text: str, at: float) -> tuple[Flag, ...]:
        """Returns the flags of a text that was written at one time, such as a conversation's."""
        if (judge := self._judge_of(project_id)) is None:
            return ()
        written = Written(at)
        return self.undismissed(
            project_id, address, judge.gone(split_lines(text[:_MOST_CHARACTERS]), 1, lambda _: written)
        )

    def undismissed(self, project_id: str | None, document: str, flags: Iterable[Flag]) -> tuple[Flag, ...]:
        """The flags with their keys. `document` is a record's address, or a note's path in its source."""
        keyed = (replace(each, key=_key_of(document, each)) for each in flags)
        return tuple(each for each in keyed if not (project_id and each.key in self._dismissed(project_id)))

    def _judge(self, project_id: str) -> Judge | None:
        source = self._workspace.main_source(self._call, project_id)
        if source is None:
            return None
        self._timelines.wait_or_tell(self._call, [source])
        self._timelines.look_again([source])
        return self._timelines.judge(source, self._call.caller)


def _key_of(document: str, flag: Flag) -> str:
    """A thing can go only once, but it can change again after a person has dismissed one change."""
    change = f"\0{flag.commit}" if flag.label is Label.CHANGED else ""
    return digest_of(f"{document}\0{flag.subject}{change}".encode())[:16]
