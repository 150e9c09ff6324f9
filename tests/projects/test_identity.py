"""Which folders are one project."""

import shutil

import pytest

from lorebank_core.errors import LorebankError
from lorebank_core.files.access import find_file
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.discovery import discover_sources
from tests.support import write
from tests.support.git import commit, git, repository, set_remote, worktree

NOTE = {"README.md": "x"}
STARTER = "git@example.com:tools/starter.git"


def test_a_folder_of_projects_gives_one_each_and_one_for_loose_files(serve, projects):
    assert serve(write(projects, {"loose.md": "x"})).names == ["projects", "shop", "weather-cli"]


@pytest.mark.parametrize("folder", ["shop", "shop/memory-bank"])
def test_a_project_or_its_bank_is_one_project(serve, projects, folder):
    assert serve(projects / folder).resolve(Caller()).project.name == "shop"


def test_with_no_folder_the_repository_is_served_but_never_home(tmp_path, monkeypatch):
    checkout = repository(tmp_path / "api")
    assert [source.folder for source in discover_sources(Settings(), checkout / "src")] == [checkout]
    assert discover_sources(Settings(), tmp_path) == []
    monkeypatch.setenv("HOME", str(checkout))
    assert discover_sources(Settings(), checkout) == []


def test_clones_of_one_remote_are_one_project(serve, code):
    repository(code / "api", "git@example.com:team/api.git")
    repository(code / "clone", "https://u:p@example.com/team/api")
    assert serve(code).names == ["api"]


def test_a_renamed_repository_stays_its_project(serve, code):
    serve(repository(code / "local").parent)
    renamed = (code / "local").rename(code / "renamed")
    assert serve(code).project_at(renamed) == "local"


def test_a_project_first_opened_in_a_worktree_has_the_repositorys_name(serve, code):
    assert serve(worktree(repository(code / "shop"), code / "fix-tax")).names == ["shop"]


def test_unrelated_repositories_of_one_name_are_two_projects(serve, code):
    folders = [repository(code / team / "api") for team in "ab"]
    assert list(map(serve(code).project_at, folders)) == ["api", "api-2"]


def test_an_owners_folder_only_groups_its_repositories(serve, code):
    for path in ("acme/api", "acme/web", "example.com/globex/site"):
        repository(code / path, files=NOTE)
    assert serve(code).names == ["api", "site", "web"]


def test_a_vault_is_one_project(serve, tmp_path):
    vault = write(tmp_path / "vault", {".obsidian/app.json": "{}", "daily/a.md": "x", "people/b.md": "x"})
    assert serve(vault).names == ["vault"]


def test_a_bare_repository_and_its_worktrees_are_one_project(serve, code, tmp_path):
    git(code / "shop", "clone", "--bare", repository(tmp_path / "origin", files=NOTE), ".bare")
    write(code / "shop", {".git": "gitdir: ./.bare"})
    folders = [worktree(code / "shop", code / "shop" / branch) for branch in ("one", "two")]
    served = serve(code)
    assert served.names == ["shop"]
    for folder in folders:
        assert served.files_of(served.call_from(folder)) == [folder / "README.md"]


def test_a_submodule_is_part_of_its_superproject(serve, code, tmp_path):
    shop = repository(code / "shop", files=NOTE)
    git(shop, "submodule", "add", repository(tmp_path / "theme", files=NOTE), "theme")
    commit(shop)
    repository(code / "blog")
    served = serve(code)
    call = served.call_from(shop / "theme")
    assert call.project.name == "shop"
    assert served.files_of(call) == [shop / "README.md", shop / "theme/README.md"]


@pytest.mark.parametrize("changed", [["acme", "globex"], ["globex", "acme"], ["globex"], ["acme"]])
@pytest.mark.parametrize("is_watching", [True, False])
def test_clones_of_a_starter_part_when_their_remotes_do(serve, code, changed, is_watching):
    for name in ("acme", "globex"):
        repository(code / name, STARTER, NOTE)
    served = serve(code)
    assert served.names == ["acme"]
    for name in changed:
        set_remote(code / name, f"git@example.com:{name}/site.git")
        if is_watching:
            served.refresh()
    served = serve(code)
    for name in ("acme", "globex"):
        assert served.project_at(code / name) == name
        assert served.files_of(served.resolve(served.limited_to(name))) == [code / name / "README.md"]


@pytest.mark.parametrize("remote", ["git@other.example:tools/starter.git", "git@other.example:new/name.git"])
def test_a_lone_repository_that_changes_its_remote_stays_one_project(serve, code, remote):
    serve(repository(code / "acme", STARTER).parent)
    set_remote(code / "acme", remote)
    assert serve(code).names == ["acme"]


def test_taking_another_projects_remote_joins_nothing(serve, code):
    repository(code / "secret", "git@example.com:acme/secret", NOTE)
    repository(code / "mine", "git@example.com:acme/mine", NOTE)
    serve(code)
    set_remote(code / "mine", "git@example.com:acme/secret")
    served = serve(code)
    assert served.files_of(served.resolve(served.limited_to("mine"))) == [code / "mine/README.md"]


def test_another_repository_at_a_known_place_is_another_project(serve, code):
    serve(repository(code / "api", "git@example.com:a/api").parent)
    shutil.rmtree(code / "api")
    assert serve(repository(code / "api", "git@example.com:b/api").parent).project_at(code / "api") == "api-2"


def test_a_fresh_clone_at_a_known_place_is_the_same_project(serve, code):
    serve(repository(code / "api", "git@example.com:a/api").parent)
    shutil.rmtree(code / "api")
    assert serve(repository(code / "api", "git@example.com:a/api").parent).names == ["api"]


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: write(folder, {"memory-bank/a.md": "x"}),
        lambda folder: (folder / ".obsidian").mkdir(),
        lambda folder: git(folder, "init"),
    ],
    ids=["bank", "vault", "repository"],
)
def test_no_change_to_the_served_folder_widens_a_tokens_reach(serve, projects, change):
    running = serve(write(projects, {"loose.md": "x"}))
    loose = running.limited_to("projects")
    change(projects)
    running.refresh()
    for served in (running, serve(projects)):
        files = served.files_of(served.resolve(loose))
        assert projects / "loose.md" in files
        assert not [file for file in files if file.relative_to(projects).parts[0] in ("shop", "weather-cli")]


@pytest.mark.parametrize("start", ["", "{projects}/", "projects/"])
def test_a_token_cannot_tell_whether_another_projects_file_exists(serve, projects, start):
    served = serve(write(projects, {"loose.md": "x", "shop/is.md": "x"}))
    call, answers = served.resolve(served.limited_to("projects")), set()
    for name in ("is.md", "no.md"):
        with pytest.raises(LorebankError) as raised:
            find_file(served.workspace, call, f"{start.format(projects=projects)}shop/{name}")
        answers.add((type(raised.value), str(raised.value).replace(name, "")))
    assert len(answers) == 1
