import subprocess
from contextlib import closing

import pytest

from lorebank_core.errors import NotFoundError
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.discovery import discover_sources
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace
from tests.support import write


@pytest.fixture
def registry(data_dir):
    with closing(Store(data_dir / "test.db")) as store:
        yield ProjectRegistry(store)


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def repository(folder, remote=None):
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def project_of(registry, folder):
    source = Source.at(folder)
    registry.register(source)
    return registry.projects_by_source()[source.id]


def workspace_of(registry, **values):
    settings = Settings(**values)
    return Workspace(settings, registry, SourceSet.from_settings(settings, registry.register))


def test_a_folder_of_projects_gives_one_each_and_one_for_loose_files(registry, projects):
    workspace_of(registry, directory=write(projects, {"loose.md": "x"}))
    assert [project.name for project in registry.projects()] == ["projects", "shop", "weather-cli"]


@pytest.mark.parametrize("folder", ["shop", "shop/memory-bank"])
def test_a_project_or_its_bank_is_one_project(registry, projects, folder):
    assert (
        CallResolver(workspace_of(registry, directory=projects / folder)).resolve(Caller()).project.name
        == "shop"
    )


def test_with_no_folder_the_repository_is_served_but_never_home(tmp_path, monkeypatch):
    checkout = repository(tmp_path / "api")
    assert [source.folder for source in discover_sources(Settings(), checkout / "src")] == [checkout]
    assert discover_sources(Settings(), tmp_path) == []
    monkeypatch.setenv("HOME", str(checkout))
    assert discover_sources(Settings(), checkout) == []


def test_clones_worktrees_and_renamed_checkouts_are_one_project(registry, tmp_path):
    first = project_of(registry, repository(tmp_path / "api", "git@example.com:team/api.git"))
    assert project_of(registry, repository(tmp_path / "clone", "https://u:p@example.com/team/api")) == first
    local = project_of(registry, repository(tmp_path / "local"))
    git(tmp_path / "local", "worktree", "add", tmp_path / "feature")
    assert project_of(registry, tmp_path / "feature") == local
    assert project_of(registry, (tmp_path / "local").rename(tmp_path / "renamed")) == local != first


def test_unrelated_repositories_of_one_name_are_two_projects(registry, tmp_path):
    names = [project_of(registry, repository(tmp_path / team / "api")).name for team in ("a", "b")]
    assert names == ["api", "api-2"]


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ("/Users/a/code/shop/src/x.ts", "/Users/a/code/shop/a.md"),
        ("E:\\shop", "E:\\shop\\a.md"),
        ("e:/shop/", "E:\\shop\\a.md"),
        ("/e%3A/shop", "E:\\shop\\a.md"),
        ("file:///e%3A/shop/x.ts", "E:\\shop\\a.md"),
    ],
)
def test_host_paths_map_both_ways_by_name(registry, projects, sent, shown):
    workspace, caller = workspace_of(registry, directory=projects), Caller()
    assert CallResolver(workspace).resolve(caller, path=sent).project.name == "shop"
    source = workspace.locate(caller, sent).source
    assert workspace.client_path(caller, source, "a.md") == shown
    assert workspace.locate(Caller(), shown).path == projects / "shop" / "a.md"


def test_a_host_root_maps_from_the_first_call(registry, projects):
    workspace = workspace_of(registry, directory=projects, host_root=["D:\\code"])
    assert workspace.client_path(Caller(), workspace.sources(Caller())[0], "a.md") == "D:\\code\\shop\\a.md"


@pytest.mark.parametrize(
    ("connection", "named", "path", "expected"),
    [
        ("shop", "SHOP", "weather-cli/main.go", "shop"),
        ("shop", None, "weather-cli/main.go", "weather-cli"),
        ("shop", None, None, "shop"),
        ("shop", "*", None, None),
        (None, None, None, None),
    ],
)
def test_a_calls_project_is_named_then_by_path_then_the_connections(
    registry, projects, connection, named, path, expected
):
    resolver = CallResolver(workspace_of(registry, directory=projects))
    call = resolver.resolve(Caller(connection), named, path and str(projects / path))
    assert (call.project and call.project.name) == expected


def test_an_unknown_project_names_the_known_ones(registry, projects):
    call = CallResolver(workspace_of(registry, directory=projects)).resolve(Caller(), "shoe")
    with pytest.raises(NotFoundError, match="shop, weather-cli"):
        call.require_known_project()
