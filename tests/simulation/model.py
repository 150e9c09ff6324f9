"""What each record may be, given what was asked and what was acknowledged.

A change takes effect at some moment between its start and its end, or, if it is not sure, perhaps never. A
state is ruled out only by a sure change that began after the state's own change had ended. So operations
that overlap permit either order, and no lock keeps the simulation's threads apart.
"""

import itertools
import math
import threading
from dataclasses import dataclass

from tests.simulation.texts import marker_for, name_of, sentence

# An active record's state is the marker of its text. These are the others.
RETIRED = "deleted or superseded"
PURGED = "purged"
ABSENT = "absent"
INACTIVE = frozenset({RETIRED, PURGED, ABSENT})


@dataclass
class Record:
    """Known by its name, since an import gives a record that a restore took away another id."""

    name: str
    project: str
    id: int | None = None
    """The latest that was seen."""
    may_be_renumbered: bool = False
    is_reserved: bool = False
    """Clients leave it alone until the next check, since a new revision would mend what a race did to it."""


@dataclass(eq=False)
class Change:
    states: dict[str, set[str]]
    """By a record's name: it is left in one of these."""
    start: int
    end: float = math.inf
    is_sure: bool = False
    removes_others: bool = False
    lasts: bool = True
    """If not, its states can be seen only while it is under way."""

    def states_of(self, name):
        return self.states.get(name, {ABSENT} if self.removes_others else None)


@dataclass
class Copy:
    """A backup or an export, and what it may hold."""

    start: int
    states: dict[str, set[str]]


class Model:
    def __init__(self):
        self.texts = {}
        """By marker."""
        self._records = {}
        self._changes = [Change({}, 0, 0, is_sure=True, removes_others=True)]
        self._restores = []
        self._purges = []
        """No restore or import undoes one, so they outlast the changes that follow."""
        self._clock = itertools.count(1)
        self._names = itertools.count(1)
        self._versions = itertools.count(1)
        self._lock = threading.RLock()

    def now(self):
        with self._lock:
            return next(self._clock)

    # Records and their texts

    def new_name(self, project):
        with self._lock:
            return f"{project}{next(self._names)}"

    def new_record(self, project):
        with self._lock:
            record = Record(self.new_name(project), project)
            self._records[record.name] = record
            return record

    def new_text(self, random, name, opening=""):
        """Returns its marker."""
        with self._lock:
            marker = marker_for(name, next(self._versions))
            self.texts[marker] = opening + sentence(random, marker)
            return marker

    def markers_of(self, name):
        with self._lock:
            return [marker for marker in self.texts if name_of(marker) == name]

    def records(self, projects=None):
        with self._lock:
            return [each for each in self._records.values() if projects is None or each.project in projects]

    def record_of(self, marker):
        """None for a file's marker."""
        return self._records.get(name_of(marker))

    def that_may_be(self, state, projects=None):
        """The records with a known id that may be in this state now; for None, active."""
        known = [(each, self.possible(each.name)) for each in self.records(projects) if each.id]
        return [each for each, states in known if (state in states if state else states - INACTIVE)]

    # Changes

    def begin(self, states, removes_others=False):
        """Call it before the product is asked."""
        with self._lock:
            self._changes.append(change := Change(states, self.now(), removes_others=removes_others))
            if removes_others:
                self._restores.append(change)
            return change

    def begin_purge(self, names):
        with self._lock:
            self._purges.append(change := self.begin({name: {PURGED} for name in names}))
            return change

    def end(self, change, is_sure, states=None, lasts=True):
        """`states` narrows those that it began with, to what the reply says was done."""
        with self._lock:
            change.end, change.is_sure, change.lasts = self.now(), is_sure, lasts
            if states is not None:
                change.states = states

    def withdraw(self, change):
        """It was refused."""
        with self._lock:
            self._changes.remove(change)
            self._restores = [each for each in self._restores if each is not change]

    def possible(self, name, since=None, but=()):
        """The states that a record may have had between `since` and now, leaving some changes out."""
        with self._lock:
            since = since or self.now()
            purges = [each for each in self._purges if each not in but and name in each.states]
            if any(each.is_sure and each.end < since for each in purges):
                return {PURGED, ABSENT}
            changes = [each for each in self._changes if each not in but and each.states_of(name)]
            horizon = max(each.start for each in changes if each.is_sure and each.end < since)
            standing = [each for each in changes if each.end >= (horizon if each.lasts else since)]
            return set().union(*(each.states_of(name) for each in standing + purges))

    def copy_since(self, start):
        with self._lock:
            return Copy(start, {name: self.possible(name, start) for name in self._records})

    def was_restored_since(self, moment):
        with self._lock:
            return any(each.end > moment for each in self._restores)

    def settle(self, states):
        """Starts afresh from what was seen while nothing was under way."""
        with self._lock:
            self._changes = [Change(states, self.now(), self.now(), is_sure=True, removes_others=True)]
            for purge in self._purges:
                purge.states = {name: each for name, each in purge.states.items() if PURGED in states[name]}
            for record in self._records.values():
                record.is_reserved = False

    def has_changed(self, name):
        """Whether anything may have touched a record since the model last settled."""
        with self._lock:
            return any(each.states_of(name) for each in self._changes[1:])
