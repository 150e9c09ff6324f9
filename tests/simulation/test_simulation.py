"""The short form. `make simulate` is the long one."""

import pytest

from tests.simulation.rounds import run_seed


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [1, 8])
def test_overlapping_operations_and_faults_lose_nothing_and_leak_nothing(seed, tmp_path, model):
    run_seed(seed, tmp_path, model, rounds=2)
