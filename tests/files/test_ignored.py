"""All of git's ignore rules count, and what they hide reaches nobody but the owner."""

import random
import subprocess

import pytest

from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from tests.support import eventually, write
from tests.support.clients import connect, connect_with, stdio
from tests.support.git import commit, git, repository
from tests.support.processes import gateway, run
from tests.support.team import new_token, web

FOLDERS = ["", "a/", "b/", "a/b/", "a/a/", "b/memory-bank/", "a/b/c/"]
NOTES = [folder + name for folder in FOLDERS for name in ("x.md", "Y.md", "x.local.md")]
PATTERNS = [
    *("*", "*/", "/*", "*.md", "x.md", "/x.md", "y.md", "*.local.md", "a", "a/", "/a", "b/", "a/b", "a/*"),
    *("a/**", "a/**/", "**/b", "a/**/x.md", "b/*.md", "c/", "memory-bank/", "**/memory-bank/*"),
]


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The folder of the user's own git settings."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "user/git/config"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    return write(tmp_path / "user/git", {"config": ""})


@pytest.mark.parametrize("seed", range(3))
def test_others_are_served_exactly_what_git_does_not_ignore(tmp_path, user, seed):
    chance = random.Random(seed)
    root = repository(tmp_path / "repository", files=dict.fromkeys(chance.sample(NOTES, 3), "Tracked."))
    write(root, {name: "Text." for name in NOTES if not (root / name).exists()})
    git(root, "config", "core.ignoreCase", str(seed == 1).lower())
    files = [
        user / "ignore",
        root / ".git/info/exclude",
        *(root / each / ".gitignore" for each in FOLDERS[:4]),
    ]
    for _ in range(60):
        rules = {
            file: [
                chance.choice(["", "", "!"]) + each for each in chance.sample(PATTERNS, chance.randrange(3))
            ]
            for file in files
        }
        for file, lines in rules.items():
            file.write_text("\n".join(lines))
        listed = git(root, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
        # A source that git ignores as a whole is served all the same.
        is_ignored = subprocess.run(["git", "check-ignore", "--no-index", "a/b"], cwd=root).returncode == 0
        for inner in ("",) if is_ignored else ("", "a/b/"):
            source = Source.at(root / inner)
            served = filter(FileFilter(source, for_owner=False).includes, walk(source).files)
            expected = [each for each in listed if each in NOTES and each.startswith(inner)]
            assert sorted(inner + each for each in served) == sorted(expected), (inner, rules)


def test_an_ignored_folder_that_is_named_as_a_source_is_served(tmp_path, user):
    root = repository(tmp_path / "shop", files={".gitignore": "private/\n*.tmp.md\n"})
    write(root, {"private/notes/a.md": "A.", "private/notes/b.tmp.md": "B."})
    assert walk(Source.at(root / "private/notes")).files == ["a.md"]


def test_the_ignore_file_that_the_users_settings_name_is_followed_while_serving(tmp_path, user):
    root = repository(tmp_path / "shop", files={"README.md": "# Shop\n\nIt sells tea."})
    write(root, {"mine.md": "# Mine\n\nThe zqmine plan."})
    with stdio(root, "--rescan-seconds", 1) as agent:
        eventually(lambda: agent.finds("zqmine"))
        write(user, {"config": "[include]\npath = more\n", "more": f"[core]\nexcludesFile = {user}/hidden\n"})
        write(user, {"hidden": "mine.md\n"})
        assert agent.misses("zqmine")
        assert "ignored" in agent.refusal("get_memory_file", filePath=str(root / "mine.md"))
        write(user, {"hidden": "other.md\n"})
        eventually(lambda: agent.finds("zqmine"))


@pytest.fixture
def shop(tmp_path):
    """Its bank is ignored, and a tracked link leads to an ignored note."""
    root = repository(tmp_path / "code/shop", files={".gitignore": "memory-bank/\nscratch/\n"})
    (root / "link.md").symlink_to("scratch/zqmine.md")
    commit(root, {"README.md": "# Shop\n\nIt sells zqours tea."})
    notes = {
        "memory-bank/activeContext.md": "# Current focus\n\nThe zqmine plan, in [a file](zqmine-gone.md).",
        "memory-bank/zqmine.md": "# More",
        "memory-bank/zqmine-broken.md": b"\0\0\0",
        "scratch/zqmine.md": "# Scratch\n\nThe zqmine sketch.",
    }
    return write(root, notes)


def all_that_is_told(agent, http, shop):
    calls = [
        ("search_memory_bank", {"query": "the plan and the sketch", "topK": 10}),
        ("search_memory_bank", {"query": "what changed recently"}),
        ("get_context", {"task_hint": "the plan"}),
        ("loadMemoryBank", {"projectPath": str(shop)}),
        ("get_memory_file", {"filePath": "memory-bank/activeContext.md"}),
        ("get_memory_file", {"filePath": str(shop / "link.md")}),
        ("validate_context", {}),
        ("get_index_status", {}),
    ]
    replies = [agent.attempt(tool, **arguments) for tool, arguments in calls]
    pages = ["", "/project", "/files", "/review", "/search?q=plan", "/file?path=memory-bank/activeContext.md"]
    return [
        *(each.text + each.notices for each in replies),
        *(http.get(f"/dashboard{each}").text for each in pages),
    ]


def test_an_ignored_bank_is_served_to_the_owner_alone(shop, data_dir):
    with gateway(shop, "--debug") as url:
        secret = run("token", "owner").stdout.strip()
        with connect_with(secret, f"{url}/mcp") as agent, web(url, secret) as http:
            eventually(lambda: "zqmine plan" in agent.search("the plan").text)
            assert all("zqmine" in each for each in all_that_is_told(agent, http, shop))
        with connect(f"{url}/mcp") as agent, web(url) as http:
            told = "".join(all_that_is_told(agent, http, shop))
            assert ("zqmine" in told, "zqours" in agent.call("get_context").text) == (False, True)
        token = new_token(data_dir, "bob", "admin")
        with connect_with(token, f"{url}/mcp") as agent, web(url, token) as http:
            assert "zqmine" not in "".join(all_that_is_told(agent, http, shop))


def test_an_ignored_bank_that_is_named_as_a_source_is_shared(shop):
    with gateway("--source-path", shop / "memory-bank") as url, connect(f"{url}/mcp") as agent:
        eventually(lambda: "zqmine plan" in agent.search("the plan").text)
