"""A round in which the disk is full for a while. Writes may be refused then, and must change nothing."""

import time

from tests.simulation import calls
from tests.simulation.faults import kill_index_host
from tests.simulation.journal import require
from tests.support.disks import filled

DISK_MEGABYTES = 500


def fill_disk(world, random):
    data_dir = world.installation.data_dir
    # With a little room the database takes writes that the index cannot.
    (spare := data_dir / "spare").write_bytes(bytes(random.choice((0, 100_000, 2_000_000))))
    with filled(data_dir):
        spare.unlink()
        calls.write(world, random)
        answer = world.admin.call("memory_status")
        require("is full" in answer.notices, f"The status does not name the full disk: {answer}")
        time.sleep(random.uniform(0.5, 1.5))
        if random.random() < 0.5:
            kill_index_host(world, random)
            time.sleep(random.uniform(0.5, 1.5))
