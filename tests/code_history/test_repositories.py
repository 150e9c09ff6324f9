"""Repositories that tell less, or that try to run something."""

import os
import shutil

import pytest

from tests.support import eventually, write
from tests.support.git import commit, git, repository, worktree
from tests.support.hits import best, working_in
from tests.support.processes import run, run_json

pytestmark = pytest.mark.slow

NOTE = {"a.md": "The quokka uses `round_price`.", "a.py": "round_price"}


@pytest.fixture
def shop(tmp_path):
    folder = repository(tmp_path / "shop")
    commit(folder, NOTE, on="2020-01-01")
    commit(folder, {"a.py": "pass"}, on="2020-02-02")
    return folder


def limits_of(folder, **options):
    return " ".join(run_json("status", folder, **options)["sources"][0]["git_limits"])


def state_of(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [folder, *folder.rglob("*")]}


def test_nothing_is_written_and_nothing_that_it_names_is_run(shop, tmp_path):
    script = write(tmp_path, {"script": f"#!/bin/sh\ntouch {tmp_path}/ran\n"}) / "script"
    script.chmod(0o755)
    commit(shop, {".gitattributes": "* diff=own filter=own"})
    write(shop, {"a.py": "changed", "new.py": "new"})
    for name in (
        *("core.fsmonitor", "core.pager", "diff.external", "diff.own.command", "diff.own.textconv"),
        *("filter.own.clean", "filter.own.smudge", "gpg.program", "core.sshCommand"),
    ):
        git(shop, "config", name, script)
    git(shop, "config", "log.showSignature", "true")
    before = state_of(shop)
    with working_in(shop) as agent:
        assert "`round_price` was removed" in best(agent, "quokka")["Outdated"]
        agent.call("validate_context")
    assert state_of(shop) == before
    assert not (tmp_path / "ran").exists()
    assert limits_of(shop) == ""


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give files away")
def test_a_repository_of_another_owner_is_read(shop):
    for path in [shop, *shop.rglob("*")]:
        os.chown(path, 4242, 4242)
    with working_in(shop) as agent:
        assert best(agent, "quokka")["Changed"] == "2020-01-01"


def test_a_shallow_clone_says_so_and_gains_from_being_deepened(shop, tmp_path):
    git(shop, "clone", "--depth", 1, shop.as_uri(), tmp_path / "shallow")
    assert "shallow clone" in limits_of(tmp_path / "shallow")
    assert "git fetch --unshallow" in run("status", tmp_path / "shallow").stdout
    with working_in(tmp_path / "shallow") as agent:
        assert best(agent, "quokka")["Changed"] == "2020-02-02"
    git(tmp_path / "shallow", "fetch", "--unshallow")
    with working_in(tmp_path / "shallow") as agent:
        assert best(agent, "quokka")["Changed"] == "2020-01-01"


def test_a_partial_clone_has_dates_and_moves_and_fetches_nothing(shop, tmp_path):
    commit(shop, {"b.md": "The wombat is in `src/b.py`.", "src/b.py": "b = 1"}, on="2020-03-03")
    commit(shop, {"src/b.py": None, "lib/b.py": "b = 1"})
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(shop, "clone", "--filter=blob:none", shop.as_uri(), clone := tmp_path / "partial")
    before = state_of(clone)
    with working_in(clone, "--debug") as agent:
        assert best(agent, "quokka")["Changed"] == "2020-01-01"
        assert "moved to `lib/b.py`" in best(agent, "wombat")["Outdated"]
        assert "partial clone" in agent.call("get_index_status").text
    assert state_of(clone) == before
    assert "partial clone" in limits_of(clone)


@pytest.mark.parametrize(("filter_", "date"), [("tree:0", "2020-04-04"), ("tree:1", "2020-01-01")])
def test_a_clone_without_earlier_trees_has_its_commits_and_later_work(shop, tmp_path, filter_, date):
    commit(shop, {"b.md": "The wombat calls dig_hole.", "src/b.py": "dig_hole()"}, "Add the numbat")
    commit(shop, {"src/c.py": "pass"}, on="2020-04-04")
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(shop, "clone", f"--filter={filter_}", shop.as_uri(), clone := tmp_path / "partial")
    commit(clone, {"src/b.py": "pass", "c.md": "The echidna sleeps."}, on="2020-05-05")
    before = state_of(clone)
    with working_in(clone, "--debug") as agent:
        assert agent.finds("numbat", kinds=["commit"])
        assert best(agent, "quokka")["Changed"] == date
        assert best(agent, "echidna")["Changed"] == "2020-05-05"
        assert "`dig_hole` was removed" in best(agent, "wombat")["Outdated"]
        assert "lacks the trees" in agent.call("get_index_status").text
    assert state_of(clone) == before
    # Such a commit may have changed nothing but what is excluded.
    with working_in(clone, "--exclude", "src/") as agent:
        assert agent.misses("numbat")


def test_authors_are_named_as_the_mailmap_says_also_after_it_changes(shop):
    commit(shop, {"b.py": "pass"}, "Feed the wombat", by="zqlogin")
    write(shop, {".mailmap": "Ann Zqlee <ann@example.com> zqlogin <test@example.com>\n"})
    with working_in(shop) as agent:
        assert "by Ann Zqlee" in agent.search("wombat", kinds=["commit"]).text
        write(shop, {".mailmap": "Ann Zqmarried <ann@example.com> zqlogin <test@example.com>\n"})
        eventually(lambda: "by Ann Zqmarried" in agent.search("Zqmarried", kinds=["commit"], topK=1).text)
        assert "Ann Zqmarried] Feed the wombat" in agent.call("get_context").text


def test_what_a_sparse_checkout_leaves_out_is_not_gone(shop):
    commit(shop, {"b.md": "The wombat calls dig_hole in `src/b.py`.", "src/b.py": "dig_hole()"})
    git(shop, "sparse-checkout", "set", "docs")
    assert not (shop / "src").exists()
    with working_in(shop) as agent:
        assert "Outdated" not in best(agent, "wombat")


def test_a_worktree_without_its_git_folder_is_searched(shop, tmp_path):
    folder = worktree(shop, tmp_path / "tax")
    shutil.rmtree(shop)
    assert "git folder is not here" in limits_of(folder)
    with working_in(folder) as agent:
        assert "Changed" in best(agent, "quokka")


def test_without_the_git_program_or_a_repository_status_says_so(shop, tmp_path):
    without_git = {"PATH": str(write(tmp_path / "bin", {"none": ""}))}
    assert "git is not installed" in limits_of(shop, env=os.environ | without_git)
    with working_in(shop, env=without_git) as agent:
        assert "Outdated" not in best(agent, "quokka")
    assert "in no git repository" in limits_of(write(tmp_path / "plain", NOTE))


@pytest.mark.parametrize("options", [[], ["--object-format=sha256"]])
def test_a_repository_works_before_and_after_its_first_commit(tmp_path, options):
    git(folder := write(tmp_path / "new", NOTE), "init", *options)
    with working_in(folder) as agent:
        assert "Outdated" not in best(agent, "quokka")
        commit(folder, on="2020-01-01")
        commit(folder, {"a.py": None})
        hit = best(agent, "quokka")
    assert hit["Changed"] == "2020-01-01"
    assert "`round_price` was removed in commit" in hit["Outdated"]


def test_a_damaged_cache_is_made_anew(shop, data_dir):
    for number in range(20):
        commit(shop, message=f"Step {number}")
    run("index", shop)
    files = list((data_dir / "cache/git").iterdir())
    assert files
    for file in files:
        file.write_bytes(file.read_bytes()[:-9])
    with working_in(shop) as agent:
        assert "`round_price` was removed" in best(agent, "quokka")["Outdated"]


def test_no_name_is_gone_where_much_of_the_code_is_not_in_the_clone(shop, tmp_path):
    commit(
        shop, {"b.md": "The wombat calls dig_hole.", "b.py": "dig_hole()", "lib/b.py": "def dig_hole(): ..."}
    )
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(shop, "clone", "--filter=blob:none", "--sparse", shop.as_uri(), clone := tmp_path / "partial")
    with working_in(write(clone, {"b.py": "pass"}), "--debug") as agent:
        assert "Outdated" not in best(agent, "wombat")
        assert "only paths are compared" in agent.call("get_index_status").text
