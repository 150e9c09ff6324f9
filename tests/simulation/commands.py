"""What an operator does on the command line. Any of these commands may be killed part of the way."""

import json
import re
import time

from tests.simulation import calls
from tests.simulation.checks import check_erased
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
    _copy(world, random, "export", world.exports, "--private")


def restore(world, random):
    if not world.backups:
        back_up(world, random)
    if not world.backups:
        return
    file, copy = backup = random.choice(world.backups)
    if random.random() < 0.7:
        prepare_restore(world, random, backup)()
        return
    # One that asks is refused if the store changes before the answer.
    command = world.start_command("restore", file)
    command.await_question()
    change = world.model.begin(copy.states, removes_others=True)
    _confirm(world, random, command, change)


def prepare_restore(world, random, backup):
    """Gives a restore all of its backup but the last byte. Returns what gives it that."""
    file, copy = backup
    command = world.start_command("restore", "-", "--yes")
    command.feed(file.read_bytes())

    def complete():
        world.journal.note(f"completes {file.name} for the restore")
        change = world.model.begin(copy.states, removes_others=True)
        world.model.end(change, is_sure=_finish(world, random, command))

    return complete


def import_export(world, random):
    """The store's own export adds only what a restore has taken away, so one often comes first."""
    if not world.backups:
        back_up(world, random)
    if not world.exports or random.random() < 0.5:
        export(world, random)
    if world.backups and random.random() < 0.7:
        prepare_restore(world, random, world.backups[0])()
    if world.exports:
        _merge(world, random, *random.choice(world.exports))


def _merge(world, random, file, copy):
    model = world.model
    offered = {name: states - {ABSENT} for name, states in copy.states.items() if states != {ABSENT}}
    start = model.now()
    before = {name: model.possible(name) for name in offered}
    owed = [name for name in offered if before[name] == {ABSENT} and not copy.states[name] & {ABSENT, PURGED}]
    # It commits in steps, so a record passes through its history, and stays there if the import stops.
    steps = model.begin({name: {RETIRED, *model.markers_of(name)} for name in offered})
    merge, addition = model.begin(offered), model.begin({name: offered[name] for name in owed})
    is_done = _import(world, random, file)
    model.end(addition, is_sure=is_done and not model.was_restored_since(start))
    affected = []
    for record in model.records() if model.was_restored_since(copy.start) else ():
        states = model.possible(record.name, start, but=(steps, merge, addition))
        if record.name in offered and states != {PURGED}:
            affected.append(record.name)
            record.may_be_renumbered |= ABSENT in states
    model.end(merge, is_sure=False, states={name: offered[name] for name in affected})
    model.end(steps, is_sure=False, states={name: steps.states[name] for name in affected}, lasts=not is_done)


def import_foreign(world, random):
    """Imports new records, as the reference memory server keeps them."""
    model, project, file = world.model, random.choice(PROJECTS), world.new_file("graph")
    markers = {
        record.name: model.new_text(random, record.name) for record in map(model.new_record, [project] * 3)
    }
    observations = [model.texts[marker] for marker in markers.values()]
    file.write_text(json.dumps({"type": "entity", "name": "note", "observations": observations}) + "\n")
    change = model.begin({name: {marker} for name, marker in markers.items()})
    model.end(change, is_sure=_import(world, random, file, "--project", project))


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
    _confirm(world, random, command, model.begin(states))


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
        named, rest = (model.begin_purge(names) for names in (shown, unshown))
        scratch = world.installation.scratch_folders()
        is_done = _finish(world, random, command, may_be_refused=True)
        erased = [
            name for name in shown if not is_done or shown[name] in json.loads(command.output)["purged"]
        ]
        if is_done:
            check_erased(world, erased, scratch)
        for change, names in ((named, erased), (rest, unshown)):
            before = {name: model.possible(name, change.start, but=[change]) for name in names}
            # What has been active since before the answer stays so in the model, whatever the reply says.
            states = {name: {PURGED} for name in names if not only_retired or before[name] & INACTIVE}
            model.end(change, is_sure=is_done and change is named, states=states)

    return confirm


def reindex(world, random):
    # The vectors of one model are of no use to the other, so a mixture shows.
    flags = world.model_flags(random.choice(("plain", "mirror")))
    _finish(world, random, world.start_command("reindex", *flags), may_be_refused=True)


def _copy(world, random, verb, copies, *flags):
    file, start = world.new_file(verb), world.model.now()
    if _finish(world, random, world.start_command(verb, file, *flags)):
        copies.append((file, world.model.copy_since(start)))


def _confirm(world, random, command, change):
    """Says yes to a command that does all of a change, or refuses and does nothing."""
    is_done = _finish(world, random, command, may_be_refused=True)
    if is_done or command.was_killed:
        world.model.end(change, is_sure=is_done)
    else:
        world.model.withdraw(change)


def _import(world, random, *arguments):
    start, command = world.model.now(), world.start_command("import", *arguments)
    is_done = _finish(world, random, command, may_be_refused=True)
    is_explained = is_done or command.was_killed or world.model.was_restored_since(start)
    require(is_explained, f"`{command.name}` failed: {command.remarks}")
    return is_done


def _finish(world, random, command, may_be_refused=False):
    """Lets a command run to its end, or kills it late in its work. Returns whether it succeeded."""
    kind, started = (command.name.split()[0], command.is_waiting), time.monotonic()
    # Unless it is waiting for us already, most of its time goes on starting.
    usual, earliest = (0.05, 0) if command.is_waiting else (world.start_seconds, 0.7)
    kill_after = world.command_seconds.get(kind, usual) * random.uniform(earliest, 1)
    is_doomed = random.random() < _KILL_CHANCE and "kill_command" in world.plan.operations
    is_done = command.finish(kill_after if is_doomed else None)
    if is_done:
        world.command_seconds[kind] = time.monotonic() - started
        world.journal.note(f"`{command.name}` is done: {command.output}")
    elif command.was_killed:
        with world.journal.operation("kill_command"):
            world.journal.note(f"`{command.name}` was killed")
    else:
        world.journal.note(f"`{command.name}` was refused: {command.remarks[-300:]}")
        require(may_be_refused, f"`{command.name}` failed: {command.remarks}")
    return is_done
