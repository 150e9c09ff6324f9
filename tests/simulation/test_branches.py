"""The short form of the moves of HEAD."""

from tests.simulation.branches import MOVES, run_branches


def test_no_move_of_head_is_answered_for_another_branch(tmp_path):
    journal = run_branches(1, tmp_path, steps=30)
    assert journal.counts.keys() == {move.__name__ for move in MOVES}
