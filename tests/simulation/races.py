"""Operations that hold a window open, since chance alone would seldom hit it."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

from tests.simulation import calls, commands

_ARRIVAL_SECONDS = 3


def revive_during_purge(world, random):
    """A deleted record is restored and edited while `purge --deleted` waits at its question."""
    record = calls.write(world, random, is_reserved=True)
    if not record.id:
        return
    calls.delete(world, random, record)
    confirm = commands.prepare_purge(world, random, "--deleted")
    commands.roll_back(world, random, "--record", record.id)
    calls.update(world, random, record)
    confirm()


def restore_during_embedding(world, random):
    """A restore brings deleted records back while both servers wait for the vector of a write."""
    records = [calls.write(world, random, is_reserved=True) for _ in range(3)]
    commands.back_up(world, random)
    if not world.backups:
        return
    complete = commands.prepare_restore(world, random, world.backups[-1])
    for record in records:
        calls.delete(world, random, record)
    with ThreadPoolExecutor(thread_name_prefix="held") as threads:
        with world.embeddings.holding_passages() as arrivals:
            writes = [
                threads.submit(calls.write, world, Random(random.random()), client)
                for client in (world.admin, world.local)
            ]
            for _ in writes:
                # None arrives while the stand-in is down, and the restore goes ahead all the same.
                arrivals.acquire(timeout=_ARRIVAL_SECONDS)
            complete()
        for write in writes:
            write.result()
