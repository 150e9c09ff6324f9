import pytest

from tests.simulation.full_disk import DISK_MEGABYTES
from tests.simulation.rounds import run_seed
from tests.support.disks import CannotMountError, small_disk


@pytest.mark.timeout(900)
def test_a_disk_that_fills_among_overlapping_calls_loses_nothing(tmp_path, model):
    try:
        with small_disk(tmp_path / "data", DISK_MEGABYTES):
            journal = run_seed(1, tmp_path, model, rounds=0, full_disks=1)
    except CannotMountError as error:
        pytest.skip(str(error))
    assert "Free some disk space" in journal.text()
