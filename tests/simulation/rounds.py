"""Running one seed: rounds of overlapping operations, each followed by the checks."""

import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from tests.simulation import calls
from tests.simulation.checks import check_round, check_status_command
from tests.simulation.full_disk import fill_disk
from tests.simulation.journal import Journal
from tests.simulation.plan import COMMANDS, FAULTS, Plan
from tests.simulation.world import running_world

ROUNDS = 6

_CLIENTS = 3
_OPERATORS = 2
_MIN_CALLS = 10
# On a slow machine, the calls must not outgrow one page of a listing.
_MAX_CALLS = 100


class SeedFailedError(AssertionError):
    """Has the seed, the log of its operations and the failure in its message."""


def run_seed(seed, folder, embedding_model, rounds=ROUNDS, without=(), database_url=None, full_disks=0):
    """Returns the journal. A seed fixes the draws, not how the threads and processes interleave.

    `full_disks` more rounds follow, for which the data folder must be a small disk of its own.
    """
    plan, journal = Plan(seed, without), Journal(folder / "operations.log")
    journal.note(f"seed {seed} uses {sorted(plan.operations)}")
    try:
        with running_world(folder, plan, journal, embedding_model, database_url) as world:
            for number in range(5):
                _perform(world, calls.write, "first", number)
            for number in range(1, rounds + full_disks + 1):
                journal.note(f"==== round {number}")
                _run_round(world, number, is_disk_full=number > rounds)
                journal.note("==== checks")
                check_round(world, plan.random("checks", number))
            check_status_command(world)
    except Exception as error:
        failure = "".join(traceback.format_exception_only(error))
        summary = f"Seed {seed} failed, with its store and logs in {folder}:\n{failure}"
        raise SeedFailedError(f"{journal.text()}\n{summary}") from error
    return journal


def _run_round(world, number, is_disk_full):
    """The clients call for as long as commands and faults go on."""
    plan, ending = world.plan, threading.Event()
    scripts = {f"operator-{n}": plan.draw(COMMANDS, 2, "commands", number, n) for n in range(_OPERATORS)}
    scripts["faults"] = plan.draw(FAULTS, 2, "faults", number)
    if is_disk_full:
        scripts = {"faults": [fill_disk, fill_disk]}
    with ThreadPoolExecutor(len(scripts) + _CLIENTS) as threads:
        clients = [
            threads.submit(_keep_calling, world, f"client-{n}", number, ending) for n in range(_CLIENTS)
        ]
        try:
            for each in [threads.submit(_follow, world, name, number, scripts[name]) for name in scripts]:
                each.result()
        finally:
            ending.set()
        for each in clients:
            each.result()
    for server in (world.gateway, world.stdio):
        server.drop_broken_connections()


def _follow(world, name, number, script):
    threading.current_thread().name = name
    random = world.plan.random(name, number)
    for operation in script:
        time.sleep(random.uniform(0, 1.5 if name == "faults" else 0.2))
        _perform(world, operation, name, number, operation.__name__)


def _keep_calling(world, name, number, ending):
    threading.current_thread().name = name
    random = world.plan.random(name, number)
    for step in range(_MAX_CALLS):
        if ending.wait(random.uniform(0, 0.1)) and step >= _MIN_CALLS:
            return
        _perform(world, world.plan.next_call(random, len(world.model.that_may_be(None))), name, number, step)


def _perform(world, operation, *purpose):
    with world.journal.operation(operation.__name__):
        operation(world, world.plan.random(*purpose))
