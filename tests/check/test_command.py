"""The command's output and exit status, and the hook and the action that run it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.check.shop import NO_ROUNDING, edit
from tests.support import LOREBANK, ROOT, write
from tests.support.git import commit, git
from tests.support.processes import run

REASON = "`round_price` was removed in uncommitted changes"


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_it_prints_findings_exits_with_1_and_writes_or_runs_nothing(shop, tmp_path, data_dir):
    assert run("check", "--base", "main", cwd=shop).stdout == ""
    git(shop, "config", "filter.spy.clean", f"touch {tmp_path}/ran; cat")
    edit(shop, NO_ROUNDING | {".gitattributes": "* filter=spy\n"})
    before = snapshot(tmp_path)
    for flags in ([], ["--base", "main"]):
        said = run("check", *flags, cwd=shop / "src", status=1).stdout
        assert said == f"../AGENTS.md:4: {REASON}\n../AGENTS.md:6: {REASON}\n"
    assert snapshot(tmp_path) == before
    assert not data_dir.exists()


def test_json_has_each_findings_parts(shop):
    removal = commit(shop, {"src/filter.py": None})
    report = json.loads(run("check", shop, "--base", "main", "--json", status=1).stdout)
    [finding] = report.pop("findings")
    assert report == {"ok": False, "hints": [], "notices": []}
    assert finding.pop("reason").startswith("`src/filter.py` was removed in commit")
    assert finding == {
        "path": "AGENTS.md",
        "line": 1,
        "kind": "outdated",
        "subject": "src/filter.py",
        "commit": removal,
        "replacement": None,
        "is_sure": True,
    }


def test_a_hint_is_shown_and_fails_nothing(shop):
    write(shop, {"new.md": "See `lib/prices.py`."})
    done = run("check", "--base", "main", cwd=shop)
    assert (done.stdout, done.stderr[:16]) == ("", "Hint: new.md:1: ")
    assert run("check", "--base", "main", "--format", "github", cwd=shop).stdout.startswith("::notice file=")


def test_a_notes_name_forges_no_command_for_a_runner_or_a_terminal(shop):
    name = "::stop-commands::x,line=9\n::error::%0A##[error]\x1b[2J.md"
    commit(shop, {name: "Use round_price.\n", "AGENTS.md": f"See {name}"})
    edit(shop, NO_ROUNDING)
    said = {
        form: run("check", "--base", "HEAD", "--format", form, cwd=shop, status=1).stdout
        for form in ("text", "json", "github")
    }
    assert not any("##[" in each or "\x1b" in each for each in said.values())
    assert said["text"].startswith("./::")
    assert said["text"].count("\n") == said["github"].count("\n") == 1
    assert json.loads(said["json"])["findings"][0]["path"] == name
    assert said["github"].split("::")[1] == (
        "error file=%3A%3Astop-commands%3A%3Ax%2Cline=9%0A%3A%3Aerror%3A%3A%250A##�error]�[2J.md,"
        "line=1,title=Outdated note"
    )


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("..", "in no git checkout"),
        ("absent", "not a folder"),
        ("--base nowhere", "has no commit nowhere. Fetch it"),
        ("--base ''", "--base is empty"),
        ("--json --format text", "--format would have no effect"),
    ],
)
def test_it_exits_with_2_when_it_cannot_judge(shop, line, said):
    assert said in run("check", *shlex.split(line), cwd=shop, status=2).stderr


def test_a_change_that_breaks_nothing_loads_no_parser_and_no_store(shop):
    commit(shop, {"src/more.py": "def more(): ...\n"})
    line = [sys.executable, "-X", "importtime", LOREBANK, "check", "--base", "main"]
    loaded = subprocess.run(line, cwd=shop, capture_output=True, text=True, check=True).stderr.split()
    assert {"numpy", "pydantic", "markdown_it", "yaml", "sqlite3", "lorebank_core.store"}.isdisjoint(loaded)


def test_the_hooks_line_finds_what_is_staged(shop):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    edit(shop, NO_ROUNDING)
    git(shop, "add", "--all")
    assert REASON in run(*hook["entry"].split()[1:], *hook["args"], cwd=shop, status=1).stdout


def test_the_actions_inputs_are_data(shop, tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    (tmp_path / "lorebank").symlink_to(Path(LOREBANK).parent.parent)
    commit(shop, {"docs/a.md": "Use round_price.\n", "README.md": "See docs/a.md.\n"})
    write(shop, NO_ROUNDING)
    inputs = {"BASE": "main", "DIRECTORY": ".", "EXCLUDE": "$(touch ran)\nAGENTS.md\n"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", steps[-1]["run"]],
        env=os.environ | inputs | {"RUNNER_TEMP": str(tmp_path)},
        cwd=shop,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stdout == f"::error file=docs/a.md,line=1,title=Outdated note::docs/a.md:1: {REASON}\n"
    assert not (shop / "ran").exists()
