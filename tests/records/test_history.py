"""Writes, snapshots and rollbacks against a simple model, and the commands for them."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lorebank_cli.wiring import open_app
from lorebank_core.errors import ConflictError
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.writes import Draft, RecordUpdate, SessionReport
from tests.support.postgres import DATABASES
from tests.support.processes import run, run_json
from tests.support.records import active_records, contents

ANN, BOB = Caller("shop", author="ann"), Caller("shop", author="bob")
authors = st.sampled_from([ANN, BOB])


def save_session(app, caller, *texts):
    report = SessionReport([Draft(text) for text in texts])
    return app.memories.save_session(app.resolve(caller), report).snapshot


class History(RuleBasedStateMachine):
    """The model: each record is a list of (session, text, is active), and a snapshot is a full copy."""

    def __init__(self, database_url):
        super().__init__()
        self.stack = ExitStack()
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.app = self.stack.enter_context(open_app(Settings(data_dir=folder, database_url=database_url)))
        self.versions = {}
        self.sessions = {"ann": object(), "bob": object()}
        self.snapshots = {}
        self.counter = 0

    def teardown(self):
        self.stack.close()

    def state(self):
        return {id_: versions[-1][1:] for id_, versions in self.versions.items()}

    def text(self):
        self.counter += 1
        return f"text {self.counter}"

    def end_session(self, caller, snapshot):
        self.snapshots[snapshot.id] = (self.sessions[caller.author], self.state())
        self.sessions[caller.author] = object()

    @rule(caller=authors)
    def write(self, caller):
        text = self.text()
        record = self.app.memories.add(self.app.resolve(caller), Draft(text))
        self.versions[record.id] = [(self.sessions[caller.author], text, True)]

    @precondition(lambda self: self.versions)
    @rule(caller=authors, data=st.data(), deletes=st.booleans())
    def change(self, caller, data, deletes):
        id_ = data.draw(st.sampled_from(sorted(self.versions)))
        old_text, is_active = self.state()[id_]
        text = old_text if deletes else self.text()
        memories, call = self.app.memories, self.app.resolve(caller)
        done = memories.delete(call, id_) if deletes else memories.update(call, id_, RecordUpdate(text))
        assert bool(done) == is_active
        if done:
            self.versions[id_].append((self.sessions[caller.author], text, not deletes))

    @rule(caller=authors)
    def snapshot(self, caller):
        self.end_session(caller, save_session(self.app, caller))

    @precondition(lambda self: self.snapshots)
    @rule(caller=authors, data=st.data(), whole=st.booleans())
    def roll_back(self, caller, data, whole):
        snapshot_id = data.draw(st.sampled_from(sorted(self.snapshots)))
        session, copy = self.snapshots[snapshot_id]
        self.sessions[caller.author] = object()
        for id_, versions in self.versions.items():
            now = versions[-1][1:]
            target = copy.get(id_, (now[0], False)) if whole else self.without(versions, session)
            if target != now:
                versions.append((self.sessions[caller.author], *target))
        history, call = self.app.history, self.app.resolve(caller)
        plan = history.plan_rollback(call, snapshot_id, whole_project=whole)
        self.end_session(caller, history.roll_back(call, plan))

    @staticmethod
    def without(versions, session):
        now, earlier = versions[-1][1:], list(versions)
        while earlier and earlier[-1][0] is not session:
            earlier.pop()
        if not earlier or earlier[-1][1:] != now:
            return now
        while earlier and earlier[-1][0] is session:
            earlier.pop()
        return earlier[-1][1:] if earlier else (now[0], False)

    @invariant()
    def the_store_agrees(self):
        active = {id_: text for id_, (text, is_active) in self.state().items() if is_active}
        call = self.app.resolve(ANN)
        assert {record.id: record.body.content for record in active_records(self.app)} == active
        assert self.app.memories.totals(call).active == len(active)
        for id_, versions in self.versions.items():
            stored = [
                (each.body.content, each.body.is_active) for each in self.app.history.revisions_of(call, id_)
            ]
            assert stored == [version[1:] for version in versions]


@pytest.mark.slow
@pytest.mark.parametrize("database", DATABASES)
def test_history_agrees_with_the_model(database, request):
    server = request.getfixturevalue("postgres") if database == "postgresql" else None
    settings = hypothesis.settings(max_examples=12 if server else 40, stateful_step_count=30)
    run_state_machine_as_test(lambda: History(server and server.new_schema()), settings=settings)


def test_undoing_a_session_spares_what_a_teammate_wrote_too(app, call):
    snapshot = save_session(app, ANN, "both said this", "only Ann's")
    app.memories.add(app.resolve(BOB), Draft("both said this"))
    app.history.roll_back(call, app.history.plan_rollback(call, snapshot.id))
    assert contents(app) == ["both said this"]


def test_a_rollback_does_what_was_previewed_or_nothing(app, call):
    plan = app.history.plan_rollback(call, save_session(app, ANN, "one", "two").id)
    app.memories.update(app.resolve(BOB), 2, RecordUpdate("Bob's"))
    with pytest.raises(ConflictError):
        app.history.roll_back(call, plan)
    assert contents(app) == ["one", "Bob's"]


@pytest.fixture
def first(app):
    """The id of Ann's snapshot, which Bob's follows."""
    snapshot = save_session(app, ANN, "Ann's")
    save_session(app, BOB, "Bob's")
    return snapshot.id


def test_the_command_previews_and_changes_nothing_without_a_yes(app, first):
    assert "Ann's" in run("rollback", first, input="n\n", status=1).stdout
    assert "--yes" in run("rollback", first, status=1).stderr
    assert contents(app) == ["Ann's", "Bob's"]


def test_the_command_undoes_one_snapshot(app, first):
    run("rollback", first, input="y\n")
    assert contents(app) == ["Bob's"]


def test_the_command_returns_to_a_snapshot_and_that_can_be_undone(app, first):
    undo = run_json("rollback", first, "--to", "--yes")["snapshot"]
    assert contents(app) == ["Ann's"]
    run("rollback", undo, "--yes")
    assert contents(app) == ["Ann's", "Bob's"]
    assert f"Returned to snapshot {first}" in run("history").stdout
