"""What a conversation keeps of its failed commands, and when one counts as overcome."""

import json
from contextlib import closing

import pytest

from lorebank_core.store.store import Store
from lorebank_core.values.conversations import Failure
from tests.support.collecting import Collected
from tests.support.transcripts import NOISE, appended, codex, jsonl
from tests.support.troubles import Edit, Prompt, Ran, claude_session, claude_steps

ERROR = "TariffError: table 41 predates the catalogue in /home/ann/shop/data"
FAILS = Ran("make deploy", f"Building {NOISE}\n{ERROR}\nmake: *** [deploy] Error 1", 2)
PASSES = Ran("make deploy", f"Deployed {NOISE}")


@pytest.fixture
def found(home, tmp_path):
    with closing(Store(tmp_path / "store/lorebank.db")) as store:
        yield Collected(store)


@pytest.fixture
def failures(home, found):
    def failures(*steps):
        claude_session(home, "/shop", steps)
        return [each for exchange in found.collect().only for each in exchange.failures]

    return failures


def test_it_keeps_the_error_and_what_worked_and_no_other_output(failures, found):
    said = "The tariff table predates the catalogue, so I will rebuild the tariffs."
    looks = Ran("ls data && git status", NOISE)
    kept = failures(
        FAILS, Ran("make clean"), FAILS, said, looks, Ran("make tariffs", NOISE), PASSES, "Now the logo."
    )
    assert kept == [Failure("make deploy", (ERROR,), ("make tariffs",), (), "make deploy", said)]
    assert NOISE not in repr(found.parts)


@pytest.mark.parametrize(
    ("steps", "passed"),
    [
        ([Ran("TARIFFS=fresh make deploy")], "TARIFFS=fresh make deploy"),
        ([Ran("cd shop && make tariffs && make deploy")], "cd shop && make tariffs && make deploy"),
        ([Ran("cd backend && make deploy")], "cd backend && make deploy"),
        ([Ran("make -h db.local deploy")], "make -h db.local deploy"),
        (
            [Edit("src/load.py"), "The table predates the catalogue because it was cached.", PASSES],
            "make deploy",
        ),
        (["It fails.", Prompt("That needs the VPN. I am on it now."), PASSES], "make deploy"),
        ([Edit("config/tariffs.toml"), PASSES], "make deploy"),
        ([Ran("make tariffs"), Ran("make deploy 2>&1 | tail", "Deployed")], "make deploy 2>&1 | tail"),
        (["It fails.", Prompt("Rebuild the tariffs first."), Ran("make tariffs"), PASSES], "make deploy"),
    ],
)
def test_a_fix_is_what_made_the_same_job_succeed(failures, steps, passed):
    assert failures(FAILS, *steps)[-1].passed == passed


@pytest.mark.parametrize(
    "steps",
    [
        [Ran("make tariffs"), "That should fix it."],
        [Ran("make tariffs"), FAILS],
        [Ran("make tariffs"), Ran("make docs")],
        [Ran("make tariffs"), Ran("make deploy | tail", ERROR)],
        [Ran("make tariffs"), Ran("make deploy &")],
        [Ran("make deploy --dry-run")],
        [Ran("make -n deploy")],
        [Ran("SKIP_CHECKS=1 make deploy")],
        [Ran("make tariffs"), Ran("make deploy >/dev/null; echo $?", "2")],
        [Ran("make tariffs"), Ran("make deploy | grep -c page", "12")],
        [Ran("make tariffs"), Ran("make deploy", "Command running in background with ID: b1")],
        [Edit("README.md"), Ran("curl -sI https://shop.example"), PASSES],
        [Edit("src/load.py"), Ran("cargo fmt"), Ran("make deploy --jobs 2")],
        [Ran("sed -i s/a/b/ src/load.py"), PASSES],
        [Ran("ls"), PASSES],
        [*(Ran(f"make {each}") for each in "abcde"), PASSES],
    ],
)
def test_what_was_never_shown_to_work_is_no_fix(failures, steps):
    assert failures(FAILS, *steps) == [Failure("make deploy", (ERROR,))]


@pytest.mark.parametrize(
    "steps",
    [
        [Ran("pytest", f"E   {ERROR}\n1 failed", 1), Edit("src/tariffs.py"), Ran("pytest", "1 passed")],
        [
            Ran("python try.py", f'File "try.py", line 1\n  go()\n{ERROR}', 1),
            Edit("try.py"),
            Ran("python try.py"),
        ],
        [Ran("./go", "ImportError: No module named 'yaml'", 1), Ran("pip install pyyaml"), Ran("./go")],
        [Ran("git commit", "error: the tariff hook has refused", 1), Ran("git commit --no-verify")],
        [FAILS, Ran("make tariffs"), Ran("make deploy", ERROR)],
        [Ran("make deploy", ERROR), Ran("make tariffs"), PASSES],
        [
            Ran("pip install -e ./shop", "ERROR: ./shop is no editable requirement", 1),
            Ran("pip install -e ."),
        ],
    ],
    ids=["tests", "own script", "install", "evasion", "noise", "status 0", "wrong path"],
)
def test_ordinary_work_is_no_fix(failures, steps):
    assert not [each for each in failures(*steps) if each.passed]


def test_another_path_is_a_fix_if_the_error_was_not_about_the_path(failures):
    kept = failures(Ran("pip install -e ./shop", ERROR, 1), Ran("pip install -e ."))
    assert kept[-1].passed == "pip install -e ."


def test_the_lines_are_few_short_and_without_secrets(failures):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    output = "\n".join(
        f"error: upload {name} refused for token {secret} {'and so on ' * 99}" for name in "abcdefgh"
    )
    kept = failures(*(Ran(f"./upload {n} --token {secret}", f"{output} {chr(97 + n)}", 1) for n in range(20)))
    assert len(kept) == 10
    assert {(len(each.lines), max(map(len, each.lines))) for each in kept} == {(3, 300)}
    assert secret[:12] not in repr(kept)


def test_a_fix_is_seen_though_the_file_was_read_in_between(home, found):
    path = claude_session(home, "/shop", [FAILS, "It fails.", Prompt("Why?"), "The tariffs are old."])
    found.collect()
    appended(path, jsonl(claude_steps("/shop", path.stem, [Ran("make tariffs"), PASSES], first=50)))
    first, second = found.collect().only
    assert ([each.passed for each in first.failures], second.failures[0].steps) == ([""], ("make tariffs",))


@pytest.mark.parametrize(
    "output_of",
    [
        lambda ran: (
            f"Chunk ID: 1\nWall time: 1 s\nProcess exited with code {ran.status}\nOutput:\n{ran.output}"
        ),
        lambda ran: f"Exit code: {ran.status}\nWall time: 0 seconds\nOutput:\n{ran.output}",
        lambda ran: json.dumps({"output": ran.output, "metadata": {"exit_code": ran.status}}),
    ],
)
def test_older_versions_of_codex_have_the_status_in_the_output(home, found, output_of):
    items = []
    for number, ran in enumerate([FAILS, Ran("make tariffs"), PASSES]):
        call = {"name": "shell", "arguments": json.dumps({"command": ["bash", "-lc", ran.command]})}
        items.append({"type": "function_call", "call_id": f"c{number}", **call})
        items.append({"type": "function_call_output", "call_id": f"c{number}", "output": output_of(ran)})
    appended(codex(home, "/shop", []), jsonl({"type": "response_item", "payload": each} for each in items))
    assert found.collect().only[0].failures == (
        Failure("make deploy", (ERROR,), ("make tariffs",), (), "make deploy"),
    )
