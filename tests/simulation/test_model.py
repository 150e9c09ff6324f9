"""The model must permit all that may happen, and nothing else."""

from tests.simulation.model import ABSENT, RETIRED, Model


def acknowledged(model, states, **options):
    model.end(model.begin(states, **options), is_sure=True)


def test_an_acknowledged_change_rules_out_what_came_before_and_an_unanswered_one_does_not():
    model = Model()
    acknowledged(model, {"a": {"first"}})
    assert model.possible("a") == {"first"}
    model.end(model.begin({"a": {"second"}}), is_sure=False)
    assert model.possible("a") == {"first", "second"}
    acknowledged(model, {"a": {RETIRED}})
    assert model.possible("a") == {RETIRED}


def test_changes_that_overlap_permit_either_order():
    model = Model()
    slow = model.begin({"a": {"slow"}})
    acknowledged(model, {"a": {"quick"}})
    model.end(slow, is_sure=True)
    assert model.possible("a") == {"slow", "quick"}


def test_a_restore_takes_away_what_came_after_its_backup_and_may_keep_what_overlapped_either():
    model = Model()
    before, in_backup, between, in_restore, after = (model.new_record("acme").name for _ in range(5))
    acknowledged(model, {before: {"text"}})
    start = model.now()
    acknowledged(model, {in_backup: {"text"}})
    backup = model.copy_since(start)
    acknowledged(model, {between: {"text"}, before: {RETIRED}})
    restore = model.begin(backup.states, removes_others=True)
    acknowledged(model, {in_restore: {"text"}})
    model.end(restore, is_sure=True)
    acknowledged(model, {after: {"text"}})
    assert model.possible(before) == model.possible(after) == {"text"}
    assert model.possible(in_backup) == model.possible(in_restore) == {"text", ABSENT}
    assert model.possible(between) == {ABSENT}
