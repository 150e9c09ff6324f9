"""A record says what was meant: its fields can be corrected, and a correction can be undone."""

import time
from datetime import datetime

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.errors import ConflictError, InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.transfer import ExportChoice
from lorebank_core.values.writes import Draft, RecordUpdate, SessionReport
from tests.support.records import contents


@pytest.fixture
def agent(shared_agent):
    return shared_agent


def stored(agent, id_):
    [item] = agent.call("memory_list", ids=[id_]).json["items"]
    return item


def test_a_new_text_names_the_fields_that_stay_and_each_can_be_changed(agent, project):
    decision = {"decision": "Use MySQL", "context": "We know it", "alternatives": ["Postgres"]}
    id_ = agent.call("add_decision", project=project, **decision).json["id"]
    assert "alternatives (Postgres)" in agent.call("memory_update", id=id_, content="Use Postgres").notices
    agent.call("memory_update", id=id_, alternatives=["MySQL"], context="", type="convention")
    item = stored(agent, id_)
    assert (item["content"], item["alternatives"], item["type"]) == ("Use Postgres", ["MySQL"], "convention")
    assert "context" not in item


def test_a_bug_is_open_until_it_has_a_solution_or_is_said_to_be_fixed(agent, project):
    id_ = agent.call("log_bug", description="Refunds skip vouchers", project=project).json["id"]
    assert stored(agent, id_)["status"] == "open"
    assert ", open] Refunds skip" in agent.call("get_context", project=project).text
    assert "\nStatus: open\n" in agent.search("Refunds skip vouchers", project=project).text
    assert "> Status: open" in agent.call("recall_memories", project=project).text
    for change, status in [
        ({"solution": "Add the voucher back"}, "fixed"),
        ({"status": "open"}, "open"),
        ({"cause": "It came back"}, "open"),
        ({"solution": "Add it back once"}, "fixed"),
        ({"solution": ""}, "open"),
        ({"status": "Fixed"}, "fixed"),
    ]:
        agent.call("memory_update", id=id_, **change)
        assert stored(agent, id_)["status"] == status, change
    assert "open or fixed" in agent.refusal("memory_update", id=id_, status="later")


def test_a_bug_with_a_workaround_can_be_logged_as_open(agent, project):
    bug = {"description": "Slow export", "solution": "Run it at night", "status": "open"}
    [id_] = agent.call("update_context", bugs=[bug], project=project).json["bugs"]
    assert stored(agent, id_)["status"] == "open"


def test_only_a_bug_has_a_status(agent, project):
    id_ = agent.call("memory_write", content="Tabs", project=project).json["id"]
    assert "Only a bug" in agent.refusal("memory_update", id=id_, status="fixed")


@pytest.mark.parametrize(
    "spell", [list, str, lambda ids: ",".join(map(str, ids))], ids=["list", "json", "commas"]
)
def test_one_record_supersedes_several(agent, project, spell):
    ids = agent.call(
        "memory_batch_write", memories=[{"content": "A"}, {"content": "B"}], project=project
    ).json["ids"]
    new = agent.call("memory_write", content="A and B", supersedes=spell(ids)).json["id"]
    assert [item["id"] for item in agent.call("memory_list", project=project).json["items"]] == [new]
    assert [stored(agent, id_)["superseded_by"] for id_ in ids] == [new, new]


def test_a_repeat_says_what_it_retired_and_that_is_still_read_by_id(agent, project):
    kept = agent.call("add_decision", decision="Use Postgres", project=project).json["id"]
    old = agent.call("add_decision", decision="Use MySQL", project=project).json["id"]
    repeat = agent.call("add_decision", decision="Use Postgres", project=project, supersedes=old)
    assert repeat.json["id"] == kept
    assert f"Retired in its favour: {old}" in repeat.notices
    assert stored(agent, old)["state"] == "superseded"
    agent.call("memory_delete", id=kept)
    assert f"Not listed: {kept}" in agent.call("memory_list", ids=[kept]).notices


def test_one_wrong_id_among_several_retires_none(app, call):
    app.memories.add_all(call, [Draft("A"), Draft("B")])
    app.memories.delete(call, 2)
    with pytest.raises(ConflictError, match="2 is already deleted"):
        app.memories.add(call, Draft("C", supersedes=[1, 2]))
    assert contents(app) == ["A"]


def undo(app, call, record_id):
    app.history.roll_back(call, app.history.plan_record_rollback(call, record_id))


def test_undoing_a_correction_brings_back_what_it_retired_and_redoing_it_retires_that(app, call):
    app.memories.add_all(call, [Draft("A"), Draft("B")])
    app.memories.add(call, Draft("C", supersedes=[1, 2]))
    undo(app, call, 3)
    assert contents(app) == ["A", "B"]
    undo(app, call, 3)
    assert contents(app) == ["C"]


def test_a_chain_of_corrections_is_undone_one_by_one(app, call):
    for id_, text in enumerate("ABC"):
        app.memories.add(call, Draft(text, supersedes=[id_] if id_ else []))
    undo(app, call, 3)
    assert contents(app) == ["B"]
    undo(app, call, 2)
    assert contents(app) == ["A"]


def test_undoing_a_record_brings_back_one_that_was_retired_in_its_favour_later(app, call):
    app.memories.add_all(call, [Draft("A"), Draft("B")])
    app.memories.supersede(call, 1, 2)
    undo(app, call, 2)
    assert contents(app) == ["A"]


def test_undoing_an_edit_of_a_correction_brings_nothing_back(app, call):
    app.memories.add(call, Draft("A"))
    app.memories.add(call, Draft("B", supersedes=[1]))
    app.memories.update(call, 2, RecordUpdate("B, reworded"))
    undo(app, call, 2)
    assert contents(app) == ["B"]


def test_a_rollback_that_spares_a_correction_leaves_the_old_record_retired(app, call):
    app.memories.save_session(call, SessionReport([Draft("A")]))
    correction = app.memories.save_session(call, SessionReport([Draft("B", supersedes=[1])]))
    app.memories.update(call, 2, RecordUpdate("B, reworded"))
    plan = app.history.plan_rollback(call, correction.snapshot.id)
    assert (plan.steps, {each.id for each in plan.spared}) == ([], {1, 2})


def test_several_superseded_ids_are_renumbered_by_an_import(app, call, tmp_path):
    app.memories.add_all(call, [Draft("A"), Draft("B")])
    app.memories.add(call, Draft("C", supersedes=[1, 2]))
    app.transfer.export(call, tmp_path / "export", ExportChoice(with_private=True))
    with command_call(Settings(data_dir=tmp_path / "other")) as (other, call):
        other.memories.add(call, Draft("Here first"))
        other.transfer.import_(call, tmp_path / "export")
        assert other.memories.get(call, 3).body.superseded_ids == (4, 2)


@pytest.mark.parametrize("zone", ["EAST-14", "WEST+12"])
def test_a_date_in_a_filter_is_the_users_own_day(app, call, monkeypatch, zone):
    """At any hour, one of the two zones has another date than UTC."""
    try:
        monkeypatch.setenv("TZ", zone)
        time.tzset()
        app.memories.add(call, Draft("Just now"))
        day = datetime.fromisoformat(app.memories.get(call, 1).created_at).astimezone().date().isoformat()
        assert app.memories.browse(call, RecordFilter(since=day, until=day), 10).total == 1
        assert app.memories.browse(call, RecordFilter(since="0001-01-01", until="9999-12-30"), 10).total == 1
    finally:
        monkeypatch.undo()
        time.tzset()


def test_a_comparison_counts_all_and_loads_only_the_latest(app, call):
    app.memories.save_session(call, SessionReport([Draft("Changes"), Draft("Goes"), Draft("Stays")]))
    app.memories.update(call, 1, RecordUpdate("Changed"))
    app.memories.delete(call, 2)
    app.memories.add_all(call, [Draft(f"New {number}") for number in range(400)])
    comparison = app.history.changes_since(call, 1)
    assert comparison.counts == {"added": 400, "changed": 1, "removed": 1}
    assert len(comparison.differences) == 302
    assert comparison.differences[0].after.content == "New 399"


def test_a_batch_names_a_limited_number_of_projects(app, call):
    with pytest.raises(InvalidInputError, match="100 projects"):
        app.memories.add_all(call, [Draft("x", project=f"p{number}") for number in range(101)])
