"""The short form. `make simulate` is the long one."""

import pytest

from tests.simulation.rounds import run_seed

# With what each was chosen for. A new kind of operation changes the draws; then choose again.
SEEDS = {
    112: {"revive_during_purge", "restore_during_embedding", "roll_back_snapshot", "kill_gateway"},
    226: {"import_export", "reindex", "delete_index", "damage_index", "kill_stdio"},
}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", SEEDS)
def test_overlapping_operations_and_faults_lose_nothing_and_leak_nothing(seed, tmp_path, model):
    journal = run_seed(seed, tmp_path, model, rounds=2)
    assert SEEDS[seed] <= journal.counts.keys()
