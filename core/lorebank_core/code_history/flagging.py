"""The flags that one call is shown: of records, and without those that people have dismissed."""

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.dating import Written
from lorebank_core.code_history.judge import Judge
from lorebank_core.store.store import Store
from lorebank_core.system.reading import digest_of
from lorebank_core.text import split_lines
from lorebank_core.values.call import Call
from lorebank_core.values.flags import Flag
from lorebank_core.values.records import Record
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

    def of_record(self, record: Record) -> tuple[Flag, ...]:
        """Returns a record's flags. A record without a project is about no known code, and has none."""
        project_id, body = project_id_of(record.scope), record.body
        if not (project_id and body.is_active):
            return ()
        text = replace(body, details=replace(body.details, branch="")).text
        commit = body.written_at_commit or body.details.commit
        return self.of_text(project_id, record.address, text, seconds_of(record.updated_at), commit)

    def of_text(
        self, project_id: str, address: str, text: str, at: float, commit: str = ""
    ) -> tuple[Flag, ...]:
        """Returns the flags of a text that was written at one time, and perhaps at a known commit."""
        if (judge := self._judge_of(project_id)) is None:
            return ()
        written = Written(at, judge.timeline.position_of(commit))
        return self.undismissed(
            project_id, address, judge.flags(split_lines(text[:_MOST_CHARACTERS]), 1, lambda _: written)
        )

    def undismissed(self, project_id: str | None, document: str, flags: Iterable[Flag]) -> tuple[Flag, ...]:
        """The flags with their keys. `document` is a record's address, or a note's path in its source."""
        keyed = (replace(each, key=digest_of(f"{document}\0{each.subject}".encode())[:16]) for each in flags)
        return tuple(each for each in keyed if not (project_id and each.key in self._dismissed(project_id)))

    def _judge(self, project_id: str) -> Judge | None:
        source = self._workspace.main_source(self._call, project_id)
        if source is None:
            return None
        self._timelines.wait_or_tell(self._call, [source])
        self._timelines.look_again([source])
        return self._timelines.judge(source)
