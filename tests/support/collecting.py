"""Reading transcripts into a real store, without the workspace: a function stands in for that."""

from pathlib import Path

import msgspec

from lorebank_core.conversations.transcripts.collector import Collector
from lorebank_core.values.conversations import Part
from lorebank_core.values.projects import Project

OWNER = "ann"


class Collected:
    """A Destination. `project_of` gives a folder's project, and by default the same for all."""

    def __init__(self, store, project_of=lambda folder: "shop"):
        self.store, self.parts = store, []
        self._project_of = project_of

    def states(self):
        return self.store.transcripts.of(OWNER)

    def note(self, key, state):
        self.store.transcripts.note(OWNER, key, state)

    def project_of(self, where):
        project = self._project_of(where.folder)
        if project and not self.store.projects.exists(project):
            self.store.projects.insert(Project(project, project))
        return project or None

    def put(self, part, *, is_named):
        part = msgspec.json.decode(msgspec.json.encode(part), type=Part)  # As a gateway would check it.
        self.parts.append(part)
        project = self.project_of(part.conversation.whereabouts)
        return self.store.conversations.put(OWNER, project, part, is_named=is_named)

    def close(self, closing):
        return self.store.conversations.close(
            OWNER, self.project_of(closing.conversation.whereabouts), closing
        )

    def collect(self):
        Collector.of_this_machine([], self).collect()
        return self

    @property
    def known(self):
        """The transcripts' states, by the names of their files."""
        return {Path(state.path).name: state for state in self.states().values()}

    @property
    def conversations(self):
        return {each.conversation.id: each.conversation for each in self.store.conversations.every()}

    @property
    def exchanges(self):
        table = self.store.conversations
        return {
            each.conversation.id: [row.exchange for row in table.exchanges(each)] for each in table.every()
        }

    @property
    def only(self):
        [exchanges] = self.exchanges.values()
        return exchanges
