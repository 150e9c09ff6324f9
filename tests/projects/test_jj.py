"""Workspaces of the real Jujutsu, which have no `.git`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import LOREBANK, write
from tests.support.hits import best, working_in
from tests.support.processes import run, run_json

JJ = shutil.which("jj", path=f"{Path(LOREBANK).parent}{os.pathsep}{os.environ['PATH']}")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not JJ, reason="there is no jj")]


@pytest.fixture
def jj(tmp_path):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "JJ_USER": "Ann", "JJ_EMAIL": "ann@example.com"}
    env["JJ_TIMESTAMP"] = "2020-01-01T12:00:00+00:00"
    return lambda folder, *words: subprocess.run([JJ, *words], cwd=folder, env=env, check=True, timeout=60)


@pytest.mark.parametrize("colocation", ["--colocate", "--no-colocate"])
def test_a_workspace_is_a_checkout_of_its_repository_with_its_own_history(jj, code, colocation):
    jj(code, "git", "init", colocation, shop := code / "shop")
    write(shop, {"a.md": "The quokka uses `round_price`.", "a.py": "round_price"})
    jj(shop, "commit", "--message", "Open the shop")
    jj(shop, "workspace", "add", tax := code / "tax")
    run("index", code)
    assert [each["name"] for each in run_json("project", "list")] == ["shop"]
    with working_in(shop) as main, working_in(tax) as other:
        main.call("add_decision", decision="Invoices are numbered by year")
        assert "Invoices are numbered" in other.call("get_context").text
        jj(write(tax, {"a.py": "pass"}), "commit", "--message", "Feed the wombat")
        hit = best(other, "quokka")
        assert (hit["Source"], hit["Changed"]) == ("a.md", "2020-01-01")
        assert "`round_price` was removed in commit" in hit["Outdated"]
        assert "Feed the wombat" in other.call("get_context").text
        assert "Outdated" not in best(main, "quokka")
        assert main.misses("wombat")


def test_a_workspace_whose_repository_is_not_there_is_searched(jj, code):
    jj(code, "git", "init", shop := code / "shop")
    jj(shop, "workspace", "add", tax := code / "tax")
    shutil.rmtree(shop)
    with working_in(write(tax, {"a.md": "The quokka sleeps."})) as agent:
        assert agent.finds("quokka")
    assert "git folder is not here" in run("status", tax).stdout
