"""What an operator does on the command line. Any of these commands may be killed part of the way."""

import json
import re
import time

from tests.simulation import calls
from tests.simulation.journal import require
from tests.simulation.model import ABSENT, INACTIVE, PURGED, RETIRED
from tests.simulation.texts import PROJECTS, markers_in

_KILL_CHANCE = 0.3
_ROLLBACK_STEP = re.compile(r"^(restore|remove|revert) +\S+ (\d+): (.*)$", re.MULTILINE)
_PURGE_STEP = re.compile(r"^\S+ (\d+) \(\w+\): (.*)$", re.MULTILINE)
_MAX_PREVIEWED = 50


def back_up(world, random):
    _copy(world, random, "backup", world.backups)


def export(world, random):
    _copy(world, random, "export", world.exports)


def restore(world, random):
    if not world.backups:
        back_up(world, random)
    if world.backups:
        prepare_restore(world, random, random.choice(world.backups))()


def prepare_restore(world, random, backup):
    """Takes a restore as far as its question, and returns what answers it."""
    file, copy = backup
    # Into a store without records it goes ahead unasked, but each seed starts with some.
    command = world.start_command("restore", file)
    command.await_question()

    def confirm():
        change = world.model.begin(copy.states, removes_others=True)
        world.model.end(change, is_sure=_finish(world, random, command))

    return confirm


def import_export(world, random):
    """Imports an earlier export of the same store, which can add only what a restore has taken away."""
    if not world.exports:
        export(world, random)
    if not world.exports:
        return
    model, (file, copy) = world.model, random.choice(world.exports)
    offered = {name: states - {ABSENT} for name, states in copy.states.items()}
    was_absent = {name for name in offered if model.possible(name) == {ABSENT}}
    change = model.begin(offered)
    # A second change, for the records that it is bound to bring back.
    bound = model.begin(
        {name: offered[name] for name in was_absent if not copy.states[name] & {ABSENT, PURGED}}
    )
    is_done = _finish(world, random, world.start_command("import", file))
    model.end(bound, is_sure=is_done and not model.was_restored_since(change.start))
    if not model.was_restored_since(copy.start):
        offered = {}
    for record in model.records():
        states = model.possible(record.name, change.start, but=change)
        record.may_be_renumbered |= record.name in offered and ABSENT in states
        if states == {PURGED}:
            offered = {name: each for name, each in offered.items() if name != record.name}
    model.end(change, is_sure=False, states=offered)


def import_foreign(world, random):
    """Imports new records, as the reference memory server keeps them."""
    model, project, file = world.model, random.choice(PROJECTS), world.new_file("graph")
    markers = {
        record.name: model.new_text(random, record.name) for record in map(model.new_record, [project] * 3)
    }
    observations = [model.texts[marker] for marker in markers.values()]
    file.write_text(json.dumps({"type": "entity", "name": "note", "observations": observations}) + "\n")
    change = model.begin({name: {marker} for name, marker in markers.items()})
    command = world.start_command("import", file, "--project", project)
    model.end(change, is_sure=_finish(world, random, command))


def roll_back_record(world, random):
    if records := world.model.that_may_be(random.choice((RETIRED, None))):
        roll_back(world, random, "--record", random.choice(records).id)


def roll_back_snapshot(world, random):
    """Ends a writer's session. Then undoes that one or an earlier one, or returns the project to its end."""
    client = random.choice([each for each in world.clients if each.project and each.writes])
    calls.write(world, random, client)
    answer = client.call("update_context", project=client.project, summary="A session")
    if answer and not answer.is_error:
        world.snapshots.append(answer.json["snapshot"])
        roll_back(world, random, random.choice(world.snapshots), *random.choice(((), ("--to",))))


def roll_back(world, random, *arguments):
    """A rollback must do what its preview says, and no more."""
    model, start, states = world.model, world.model.now(), {}
    command = world.start_command("rollback", *arguments, "--json")
    command.await_question()
    for verb, _, text in _ROLLBACK_STEP.findall(command.remarks):
        [marker] = markers_in(text)
        name = model.record_of(marker).name
        states[name] = {RETIRED} if verb == "remove" else {marker}
        if verb == "revert":  # Which leaves a retired record retired.
            states[name] |= model.possible(name, start) & {RETIRED}
    world.journal.note(f"confirms {states}")
    change = model.begin(states)
    is_done = _finish(world, random, command, may_be_refused=True)
    model.end(change, is_sure=is_done, states=states if is_done or command.was_killed else {})


def purge_record(world, random):
    if records := world.model.that_may_be(random.choice((RETIRED, None))):
        prepare_purge(world, random, random.choice(records).id)()


def purge_deleted(world, random):
    prepare_purge(world, random, "--deleted")()


def prepare_purge(world, random, *arguments):
    """Takes a purge as far as its question, and returns what answers it."""
    model, only_retired = world.model, "--deleted" in arguments
    command = world.start_command("purge", *arguments, "--json")
    command.await_question()
    shown = {
        model.record_of(markers_in(text)[0]).name: int(record_id)
        for record_id, text in _PURGE_STEP.findall(command.remarks)
    }
    unshown = [
        each.name for each in model.records() if each.name not in shown and len(shown) == _MAX_PREVIEWED
    ]

    def confirm():
        world.journal.note(f"confirms the purge of {shown}")
        named, rest = (model.begin({name: {PURGED} for name in names}) for names in (shown, unshown))
        is_done = _finish(world, random, command, may_be_refused=True)
        erased = [
            name for name in shown if not is_done or shown[name] in json.loads(command.output)["purged"]
        ]
        for change, names in ((named, erased), (rest, unshown)):
            before = {name: model.possible(name, change.start, but=change) for name in names}
            # What has been active since before the answer stays so in the model, whatever the reply says.
            states = {name: {PURGED} for name in names if not only_retired or before[name] & INACTIVE}
            model.end(change, is_sure=is_done and change is named, states=states)

    return confirm


def reindex(world, random):
    # The vectors of one model are of no use to the other, so a mixture shows.
    flags = world.model_flags(random.choice(("plain", "mirror")))
    _finish(world, random, world.start_command("reindex", *flags), may_be_refused=True)


def _copy(world, random, verb, copies):
    file, start = world.new_file(verb), world.model.now()
    if _finish(world, random, world.start_command(verb, file)):
        copies.append((file, world.model.copy_since(start)))


def _finish(world, random, command, may_be_refused=False):
    """Lets a command run to its end, or kills it late in its work. Returns whether it succeeded."""
    verb, started = command.name.split()[0], time.monotonic()
    usual = world.command_seconds.get(verb, 0.05 if command.remarks else 1)
    kill_after = usual * random.uniform(0 if command.remarks else 0.7, 1)
    is_doomed = random.random() < _KILL_CHANCE and "kill_command" in world.plan.operations
    is_done = command.finish(kill_after if is_doomed else None)
    if is_done:
        world.command_seconds[verb] = time.monotonic() - started
        world.journal.note(f"`{command.name}` is done: {command.output}")
    elif command.was_killed:
        with world.journal.operation("kill_command"):
            world.journal.note(f"`{command.name}` was killed")
    else:
        world.journal.note(f"`{command.name}` was refused: {command.remarks[-300:]}")
        require(may_be_refused, f"`{command.name}` failed: {command.remarks}")
    return is_done
