"""Banks, tracked notes and links, and what is said of the rest."""

import pytest

from lorebank_core.settings import Settings
from lorebank_core.workspace.rules import is_included
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.git import git, repository
from tests.support.processes import gateway, run, run_json
from tests.support.team import web

TRACKED = {
    "AGENTS.md": True,
    ".clinerules": True,
    ".cursorrules": True,
    "docs/build/howto.md": True,
    "docs/vendor/stripe.md": True,
    "docs/pods/web.md": True,
    "build/README.md": True,
    "generated/api.md": True,
    "vendor/left-pad/README.md": False,
    "src/vendor/lib/README.md": False,
    "src/vendor/lib/lib.go": False,
    "node_modules/a/README.md": False,
    "personal/diary.md": False,
    "drafts/plan.md": False,
}
UNTRACKED = {"build/out.md": False, "generated/new.md": False, "scratch/idea.md": False, "new.md": True}


@pytest.fixture
def untidy(tmp_path):
    folder = repository(
        tmp_path / "shop",
        files={**dict.fromkeys(TRACKED, "text"), ".gitignore": "AGENTS.md\ngenerated/\n/build/\n"},
    )
    return write(folder, {**dict.fromkeys(UNTRACKED, "text"), ".git/info/exclude": "scratch/\n"})


def test_what_git_tracks_counts_except_third_party_excluded_and_personal(untidy):
    source, expected = Source.at(untidy, ("drafts/",)), TRACKED | UNTRACKED
    assert sorted(walk(source).files) == sorted(path for path, counts in expected.items() if counts)
    assert {path: is_included(source, path) for path in expected} == expected


def test_a_running_server_notices_when_git_starts_to_track_a_file(untidy):
    write(untidy, {"generated/new.md": "The zqlate note."})
    with stdio(untidy, "--rescan-seconds", 1) as agent:
        eventually(agent.is_settled)
        assert agent.misses("zqlate")
        git(untidy, "add", "--force", "generated/new.md")
        eventually(lambda: agent.finds("zqlate"))


def test_git_runs_nothing_that_the_repository_names_and_changes_nothing(untidy, tmp_path):
    trap = write(tmp_path, {"trap": f"#!/bin/sh\ntouch '{tmp_path}/ran'\n"}) / "trap"
    trap.chmod(0o755)
    for setting in ("core.fsmonitor", "core.pager", "filter.x.clean", "alias.ls-files"):
        git(untidy, "config", setting, trap)
    before = {path: path.stat().st_mtime_ns for path in untidy.rglob("*")}
    assert "AGENTS.md" in walk(Source.at(untidy)).files
    assert not (tmp_path / "ran").exists()
    assert {path: path.stat().st_mtime_ns for path in untidy.rglob("*")} == before


def test_without_git_the_ignore_rules_hold_and_the_reason_says_so(untidy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    listing = walk(Source.at(untidy))
    assert "AGENTS.md" not in listing.files
    assert "git is not installed" in listing.skipped[str(untidy / "AGENTS.md")].reason


def test_a_bank_is_found_where_the_common_tools_put_it_whatever_its_files_are_called(tmp_path):
    places = ["docs/memory-bank", ".kilocode/rules/memory-bank", ".amazonq/rules/memory-bank"]
    for number, place in enumerate(places):
        repository(tmp_path / f"code/p{number}", files={f"{place}/overview.md": f"The zq{number} story."})
    with stdio(tmp_path / "code") as agent:
        for number in range(len(places)):
            assert f"zq{number}" in agent.call("get_context", project=f"p{number}").text


def test_a_link_inside_the_source_is_followed_once(tmp_path):
    folder = write(
        tmp_path / "p", {".gitignore": "kept/\n", "kept/bank/a.md": "x", "docs/b.md": "x", "CLAUDE.md": "x"}
    )
    for link, target in {"memory-bank": "kept/bank", "manual": "docs", "AGENTS.md": "CLAUDE.md"}.items():
        (folder / link).symlink_to(target)
    assert sorted(walk(Source.at(folder)).files) == ["CLAUDE.md", "docs/b.md", "memory-bank/a.md"]


def test_no_link_leads_into_what_is_personal_or_excluded(tmp_path):
    folder = write(tmp_path / "p", {"personal/a.md": "x", "drafts/b.md": "x"})
    for link, target in {"memory-bank": "personal", "a.md": "personal/a.md", "docs": "drafts"}.items():
        (folder / link).symlink_to(target)
    source = Source.at(folder, ("drafts/",))
    assert walk(source).files == []
    assert not any(is_included(source, path) for path in ("memory-bank/a.md", "a.md", "docs/b.md"))


@pytest.fixture
def with_links_out(untidy, tmp_path):
    outside = write(
        tmp_path / "outside", {"bank/a.md": "The zqoutside note.", "project/b.md": "x", "rules.md": "x"}
    )
    (code := tmp_path / "code").mkdir()
    shop = untidy.rename(code / "shop")
    (shop / "memory-bank").symlink_to(outside / "bank")
    (shop / "CLAUDE.md").symlink_to(outside / "rules.md")
    (code / "linked").symlink_to(outside / "project")
    return code


@pytest.mark.slow
def test_status_doctor_and_dashboard_name_what_was_passed_over(with_links_out, tmp_path, home):
    code = with_links_out
    passed_over = {each["path"]: each for each in run_json("status", code)["skipped"]}
    expected = ["linked", "shop/CLAUDE.md", "shop/memory-bank", "shop/scratch"]
    assert {str(code / path) for path in expected} <= set(passed_over)
    remedy = f"--source-path {tmp_path}/outside/bank"
    assert remedy in passed_over[str(code / "shop/memory-bank")]["remedy"]
    with gateway(code) as url, web(url) as browser:
        page = eventually(
            lambda: remedy in (text := browser.get("/dashboard", follow_redirects=True).text) and text
        )
    for text in (run("status", code).stdout, run("doctor", code).stdout, page):
        assert remedy in text
        assert "node_modules" not in text
        assert "personal" not in text


def test_a_link_out_is_served_only_when_the_user_names_its_target(with_links_out, tmp_path):
    shop = with_links_out / "shop"
    with stdio(with_links_out, cwd=shop) as agent:
        assert "outside the sources" in agent.refusal(
            "get_memory_file", filePath=str(shop / "memory-bank/a.md")
        )
        assert "zqoutside" not in agent.call("get_context").text
    named = ("--source-path", tmp_path / "outside/bank")
    with stdio(with_links_out, *named, cwd=shop) as agent:
        eventually(lambda: agent.finds("zqoutside"))
        assert "zqoutside" in agent.call("get_memory_file", filePath=str(shop / "memory-bank/a.md")).text
        assert "zqoutside" in agent.call("get_context").text
    assert "shop/memory-bank" not in run("status", with_links_out, *named).stdout


def test_a_path_may_have_a_line_or_start_at_home(tmp_path):
    write(tmp_path, {"shop/memory-bank/a.md": "one\ntwo\n"})
    env = {"HOME": str(tmp_path), "LOREBANK_MODEL_CACHE": str(Settings().model_cache)}
    with stdio(tmp_path / "shop", env=env) as agent:
        for path in ("a.md:2", "a.md#L2", "~/shop/memory-bank/a.md"):
            assert "two" in agent.call("get_memory_file", filePath=path).text
