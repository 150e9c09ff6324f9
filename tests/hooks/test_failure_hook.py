"""The known fix that comes when a command fails."""

import json

import pytest

from tests.support import eventually, write
from tests.support.git import git
from tests.support.processes import run
from tests.support.troubles import Ran, claude_session

RECORDED = "TariffError: table 41 predates the catalogue in /home/ann/shop/data (run 9f3c2ab1)"
OUTPUT = (
    "Building\nTariffError: table 7 predates the catalogue in /srv/ci/w2/data (run 00d1e7aa)\n"
    "make: *** Error 1"
)
BUG = {
    "description": "Deploys stop",
    "error": RECORDED,
    "cause": "`charge_card` caches it.",
    "solution": "Run make tariffs.",
}


def test_a_bug_comes_once_with_its_date_and_flags(shop):
    shop.call("log_bug", **BUG)
    text = shop.after_failure(OUTPUT)
    assert "This error is known from bug 1 by Ann, 20" in text
    assert "> Cause: `charge_card` caches it.\n> Solution: Run make tariffs." in text
    assert (
        shop.after_failure(OUTPUT)
        == shop.after_failure(OUTPUT, "--hooks", "start,action", session="s2")
        == ""
    )
    shop.commit({"src/pay.py": "def take_payment(): ..."})
    eventually(lambda: "Outdated" in shop.agent.search("Deploys stop").text)
    assert "\nOutdated: " in shop.after_failure(OUTPUT, session="s3")


def test_it_is_one_item_in_600_characters_and_the_fix_is_in_it(shop):
    for number in range(3):
        shop.call(
            "log_bug", **BUG | {"description": f"Stop {number}. " * 99, "cause": "It is a long story. " * 99}
        )
    text = shop.after_failure(OUTPUT)
    assert (len(text) <= 600, text.count("This error is known"), "Run make tariffs." in text) == (
        True,
        1,
        True,
    )


def test_only_an_exit_status_is_a_failure(shop):
    shop.call("log_bug", **BUG)
    call = {"tool_name": "Bash", "tool_input": {"command": "cat deploy.log"}}
    assert shop.hook("PostToolUse", **call, tool_response={"stdout": OUTPUT}) == {}
    assert shop.after_failure(OUTPUT, error=f"Command timed out\n{OUTPUT}") == ""
    assert shop.after_failure(OUTPUT, is_interrupt=True) == ""
    # Codex has the status only in its transcript.
    for status in (0, 2):
        item = {"type": "CommandExecution", "id": "c1", "exit_code": status, "aggregated_output": OUTPUT}
        rollout = (
            write(shop.folder.parent, {"rollout": json.dumps({"payload": {"item": item}}) + "\n"}) / "rollout"
        )
        codex = {
            "turn_id": "1",
            "tool_use_id": "c1",
            "transcript_path": str(rollout),
            "tool_response": OUTPUT,
        }
        assert bool(shop.hook("PostToolUse", **call, **codex)) == bool(status)


def test_what_is_unproven_retired_common_or_another_projects_gets_silence(shop):
    shop.call("log_bug", **BUG | {"status": "open"})
    shop.call("log_bug", **BUG | {"project": "blog"})
    shop.call("log_bug", **BUG | {"solution": "Maybe restart the till? Untested."})
    shop.call("memory_delete", id=shop.call("log_bug", **BUG | {"description": "Wrong"}).json["id"])
    common = shop.call("log_bug", **BUG | {"error": "SyntaxError: invalid syntax"})
    assert "textbook" in common.notices
    advice = f"It fails with `{RECORDED}`. Run make tariffs to rebuild the table."
    notes = {
        "docs/old.md": f"# Deploys\n\nStatus: superseded\n\n{advice}\n",
        "docs/task.md": f"---\nstatus: To Do\n---\n# Task\n\n{advice}\n",
        "docs/puzzle.md": f"# Puzzle\n\nIt fails with `{RECORDED}`. Running make clean did not help.\n",
        "docs/list.md": f"# Messages\n\n```\n{RECORDED}\n```\n",
    }
    shop.commit(notes, message=f"WIP: retry deploys\n\n{advice}")
    shop.commit({"a.py": ""}, message=f"Skip the tariffs\n\n{advice}")
    git(shop.folder, "revert", "--no-edit", "HEAD")
    shop.commit({"b.py": ""}, message=f"Check the tariffs\n\nA deploy now raises `{RECORDED}`.")
    assert shop.after_failure(OUTPUT) == shop.after_failure("SyntaxError: invalid syntax") == ""


@pytest.mark.parametrize(
    ("path", "note"),
    [
        (
            "docs/troubleshooting.md",
            "# Trouble\n\n## Slow pages\n\nAdd a cache.\n\n## Deploys stop\n\n### Symptom\n\n```\n"
            f"$ make deploy\n{RECORDED}\n```\n\n"
            + "It has puzzled many of us. " * 40
            + "\n\n### Cause\n\nThe table is cached.\n\n### Solution\n\nRun make tariffs.\n",
        ),
        (
            "docs/faq.rst",
            f"Deploys stop\n============\n\nYou see::\n\n    {RECORDED}\n\n"
            "The table is cached. Run make tariffs.\n",
        ),
        (
            "docs/bugs/tariffs.md",
            f'---\ntype: bug\nerror: "{RECORDED}"\n---\n# Deploys stop\n\n'
            "The table is cached. Run make tariffs.\n",
        ),
    ],
    ids=["sections", "rst", "front matter"],
)
def test_a_note_gives_its_cause_and_fix_and_not_the_error_again(shop, path, note):
    shop.commit({path: note}, on="2026-04-02")
    text = shop.after_failure(OUTPUT)
    assert f"known from {path}:" in text
    assert all(each in text for each in ("2026-04-02", "The table is cached.", "Run make tariffs."))
    assert not [each for each in ("TariffError", "type:", "Add a cache") if each in text]


@pytest.mark.parametrize(
    "entry",
    [
        "- `{}`: run `make {}`",
        "| `{}` | Run `make {}` |",
        "```\n{}\n```\n\nIt is rare.\n\nFix: run `make {}`\n",
    ],
)
def test_of_several_errors_in_a_note_it_gives_the_right_ones_fix(shop, entry):
    errors = {
        "shards": "ShardError: tenant shard is offline",
        "tariffs": RECORDED,
        "widgets": "FrobError: widget cache is poisoned",
    }
    shop.commit(
        {
            "docs/errors.md": "# Errors\n\n"
            + "\n".join(entry.format(error, fix) for fix, error in errors.items())
        }
    )
    text = shop.after_failure(OUTPUT)
    assert [fix for fix in errors if f"make {fix}" in text] == ["tariffs"]


def test_a_bugs_error_may_be_any_line_of_the_output(shop):
    shop.call("log_bug", **BUG | {"error": "Please tell me who you are"})
    output = (
        "Author identity unknown\n\n*** Please tell me who you are.\n\n"
        "fatal: unable to auto-detect email address"
    )
    assert "Run make tariffs." in shop.after_failure(output, command="git commit")


def test_a_commit_gives_its_message_and_files(shop):
    message = f"Rebuild tariffs before a deploy\n\nIt failed with:\n\n    {RECORDED}\n\nThe table is cached."
    id_ = shop.commit({"Makefile": "deploy: tariffs"}, message=message, on="2026-04-02", by="Bo")
    assert shop.after_failure(OUTPUT).endswith(
        f"commit {id_[:7]} by Bo, 2026-04-02:\n> Rebuild tariffs before a deploy\n"
        "> The table is cached.\n> Files: Makefile"
    )


@pytest.mark.slow
def test_my_own_conversation_gives_what_worked_until_it_is_forgotten(shop, home):
    steps = [Ran("make deploy", RECORDED, 2), Ran("make tariffs"), Ran("make deploy"), "Deployed."]
    claude_session(home, shop.folder, steps)
    shop.call("get_context")
    eventually(lambda: shop.agent.finds("TariffError"))
    assert shop.after_failure(OUTPUT).endswith(
        "earlier/1, 2026-03-04:\n> `make deploy` failed. It succeeded after running `make tariffs`."
    )
    assert shop.after_failure(OUTPUT, session="earlier") == ""
    # What has come back at once and stayed was no fix.
    other = "FrobError: widget cache is poisoned"
    fails = Ran("make site", other, 2)
    claude_session(home, shop.folder, [fails, Ran("make frob"), Ran("make site"), fails], "relapse")
    shop.call("get_context")
    eventually(lambda: shop.agent.finds("FrobError"))
    assert shop.after_failure(other) == ""
    run("conversation", "forget", "earlier", "--yes")
    assert shop.after_failure(OUTPUT, session="s2") == ""


def test_it_needs_no_model(home, shop, tmp_path, monkeypatch):
    shop.call("log_bug", **BUG)
    shop.call("memory_write", content="Ask first.", commands=["make deploy"])
    without = ("--model-path", write(tmp_path / "no model", {"empty": ""}))
    assert "Run make tariffs." in shop.after_failure(OUTPUT, *without)
    assert shop.before("make deploy", *without)["permissionDecision"] == "deny"


def test_a_stated_error_is_found_although_its_words_are_everywhere(shop):
    shop.commit({f"docs/{n}.md": f"# Django\n\nNo module of django is named {n}.\n" for n in range(30)})
    error = "ModuleNotFoundError: No module named 'django'"
    description = "Importing the settings fails outside of the virtual environment on a new laptop"
    shop.call("log_bug", description=description, error=error, solution="Run make requirements.")
    assert "make requirements" in shop.after_failure(error)
