"""Every command, recorded from the released program and replayed on today's."""

import pytest

from tests.compatibility.breaks import PRIVATE_NOT_EXPORTED, unexplained
from tests.compatibility.command_lines import SCENARIOS, transfer
from tests.compatibility.schemas import command_narrowings


def outputs_of(sandbox, store, lines):
    """Also checks each exit code."""
    sandbox.with_copy_of(store.data)
    done = [sandbox.run(*line.words, status=line.status, input=line.stdin) for line in lines]
    return [store.comparable(each.stdout, sandbox) for each in done]


def test_the_recorded_lines_cover_every_released_command_and_its_own_flags(old, store):
    lines = [line.words for scenario in SCENARIOS for line in scenario(store)]
    # test_settings.py has these, which nearly every command takes.
    settings = {f"--{prefix}{key}" for key in old.run_json("config", "get") for prefix in ("", "no-")}
    missing = []
    for name, command in old.declared("commands").items():
        given = {word for words in lines if words[: len(name.split())] == name.split() for word in words}
        missing += [f"{name} {word}" for word in {*name.split(), *command["flags"]} - settings - given]
    assert missing == []


def test_every_command_still_declares_its_released_flags_and_arguments(old, today):
    released, current = old.declared("commands"), today.declared("commands")
    assert "--data-dir" in released["token list"]["flags"]
    assert released.keys() - current.keys() == set()
    assert [
        each for name in released for each in command_narrowings(released[name], current[name], name)
    ] == []


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_commands_end_and_answer_as_released(old, today, store, scenario):
    lines = scenario(store)
    recorded, replayed = outputs_of(old, store, lines), outputs_of(today, store, lines)
    found = []
    for line, released, current in zip(lines, recorded, replayed, strict=True):
        found += line.form.differences(released, current, " ".join(line.words))
    breaks = [PRIVATE_NOT_EXPORTED] if scenario is transfer else []
    assert unexplained(found, *breaks) == []
