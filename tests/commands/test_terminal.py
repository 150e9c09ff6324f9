"""`add`, `list`, `context`, `handoff` and `search`, in a repository: on its own store, and at a gateway."""

from functools import partial

import pytest

from tests.support import eventually
from tests.support.git import commit, git, repository
from tests.support.processes import free_port, gateway, run, run_json
from tests.support.team import new_token

FILES = {
    "README.md": "# Shop\n\nIt sells tea. Prices are in `src/prices.py`.\n",
    "src/prices.py": "cents = 1\n" * 9,
}


@pytest.fixture(params=["local", "url"])
def shop(request, tmp_path, monkeypatch):
    """The folder that commands are run in. A gateway has its own clone, under another name."""
    served = repository(tmp_path / "code/shop", "https://example.com/acme/shop", FILES)
    if request.param == "local":
        yield served, served
        return
    git(tmp_path, "clone", served, own := tmp_path / "laptop/work")
    git(own, "remote", "set-url", "origin", "git@example.com:acme/shop.git")
    token = new_token(tmp_path / "server", "ann")
    with gateway(served.parent, "--data-dir", tmp_path / "server") as url:
        monkeypatch.setenv("LOREBANK_URL", url)
        monkeypatch.setenv("LOREBANK_TOKEN", token)
        yield own, served


@pytest.mark.slow
def test_a_day_at_the_terminal(shop):
    own, served = shop
    text, data = partial(run, cwd=own / "src"), partial(run_json, cwd=own / "src")
    assert (
        text("add", "Keep `src/prices.py` in cents", "--type", "decision").stdout
        == "Saved decision 1 in shop.\n"
    )
    mine = data("add", "-", "--private", "--tag", "taste", input="Terse \x1b[2J messages\n")
    assert (mine["content"], mine["private"], mine["tags"]) == ("Terse \x1b[2J messages", True, ["taste"])
    text("add", "Another project's", "--project", "blog")
    assert [each["id"] for each in data("list")] == [2, 1]
    assert [each["id"] for each in data("list", "--all", "--type", "memory")] == [3, 2]
    listed = text("list", "--limit", 1)
    assert ("private, taste" in listed.stdout, "\x1b" in listed.stdout) == (True, False)
    assert "1 more: --page 2" in listed.stderr

    left = data("handoff", "Next: vouchers")["id"]
    assert [(each["id"], each["branch"]) for each in data("handoff")] == [(left, "main")]
    assert "Next: vouchers" in data("context")["context"]
    text("handoff", "--done", left)
    assert "no open handoff" in text("handoff", "--done", left, status=1).stderr
    assert "No handoff" in text("handoff").stderr

    git(served, "mv", "src/prices.py", "src/money.py")
    commit(served)
    flag = "Outdated: `src/prices.py` was moved to `src/money.py`"
    eventually(lambda: flag in text("list").stdout)
    assert flag in text("context").stdout
    found = eventually(lambda: text("search", "what does it sell?", "--kind", "file").stdout)
    assert flag in found
    assert "Changed: 20" in found


@pytest.mark.slow
def test_in_a_repository_that_is_new_nothing_of_other_projects_is_listed(tmp_path):
    run("add", "Another project's", "--project", "blog")
    assert run_json("list", cwd=repository(tmp_path / "shop")) == []


def test_bad_input_and_a_missing_server_are_refused_clearly():
    assert "blank" in run("add", " ", status=1).stderr
    assert "or --done" in run("handoff", "text", "--done", 1, status=1).stderr
    assert "cannot be reached" in run("list", "--url", f"http://127.0.0.1:{free_port()}", status=1).stderr
