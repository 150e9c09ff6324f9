"""From the names and paths in a call to its project."""

from dataclasses import replace

import pytest

from lorebank_core.errors import NotFoundError
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from tests.support import write
from tests.support.git import repository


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
def test_host_paths_map_both_ways_by_name(serve, projects, sent, shown):
    served, caller = serve(projects), Caller()
    assert served.resolve(caller, path=sent).project.name == "shop"
    source = served.workspace.locate(caller, sent).source
    assert served.workspace.client_path(caller, source, "a.md") == shown
    assert served.workspace.locate(Caller(), shown).path == projects / "shop" / "a.md"


def test_a_host_root_maps_from_the_first_call(serve, projects):
    workspace = serve(projects, host_root=["D:\\code"]).workspace
    assert workspace.client_path(Caller(), workspace.sources(Caller())[0], "a.md") == "D:\\code\\shop\\a.md"


@pytest.mark.parametrize(
    ("named", "path", "connection", "folder", "expected"),
    [
        ("A", "b", "c", "d", "a"),
        (None, "b", "c", "d", "b"),
        (None, None, "c", "d", "c"),
        (None, None, None, "d", "d"),
        (None, None, None, None, None),
        ("*", None, "c", "d", None),
    ],
)
def test_the_order_of_precedence(serve, code, named, path, connection, folder, expected):
    served = serve(write(code, {f"{name}/README.md": "x" for name in "abcd"}))
    caller = Caller(connection, folder=folder and ClientFolder(str(code / folder)))
    call = served.resolve(caller, named, path and str(code / path / "main.go"))
    assert (call.project and call.project.name) == expected


def test_an_unknown_project_names_the_known_ones(serve, projects):
    with pytest.raises(NotFoundError, match="shop, weather-cli"):
        serve(projects).resolve(Caller(), "shoe").require_known_project()


@pytest.fixture
def web_shop(serve, code, monkeypatch):
    monkeypatch.setenv("HOME", str(code.parent))
    repository(code / "web-shop", "git@example.com:acme/web-shop.git")
    repository(code / "blog")
    return serve(code)


@pytest.mark.parametrize("name", ["web_shop", "Web Shop", "acme/web-shop", "~/code/web-shop"])
def test_another_spelling_is_the_same_project(web_shop, name):
    assert web_shop.resolve(Caller(), name).project.name == "web-shop"


@pytest.mark.parametrize("name", ["web-shpo", "globex/web-shop"])
def test_a_write_to_a_new_name_says_so_and_names_the_near_ones(web_shop, store, name):
    call = web_shop.resolve(Caller(), name)
    with store.write():
        web_shop.scopes.for_writing(call)
    [notice] = call.notices
    assert f"Made the new project {name!r}" in notice
    assert "If you meant web-shop," in notice


@pytest.mark.parametrize("folder", ["client/api", "oss/api/other"])
def test_a_name_never_overrides_git(serve, tmp_path, folder):
    served = serve(repository(tmp_path / "work/api", "git@example.com:work/api"))
    stranger = repository(tmp_path / folder, f"git@example.com:{folder}")
    assert served.project_at(stranger) is None
    assert served.call_from_laptop(stranger).project is None
    assert served.resolve(Caller(), str(stranger)).project is None


def test_a_laptops_clone_is_known_by_its_remote_whatever_it_is_called(serve, code, tmp_path):
    repository(code / "shop", "git@example.com:acme/shop.git")
    repository(code / "blog", "git@example.com:acme/blog.git")
    call = serve(code).call_from_laptop(repository(tmp_path / "blog", "https://example.com/acme/shop"))
    assert (call.project.name, call.branch) == ("shop", "main")


def test_namesakes_that_are_not_served_get_a_project_each(serve, store, tmp_path):
    served = serve()
    folders = [repository(tmp_path / team / "api", f"git@example.com:{team}/api") for team in "ab"]
    with store.write():
        for folder in folders:
            served.scopes.for_writing(served.call_from_laptop(folder))
    assert [served.call_from_laptop(folder).project.name for folder in folders] == ["api", "api-2"]


def test_a_project_that_was_only_a_name_belongs_to_the_first_repository_that_writes(serve, store, tmp_path):
    served = serve()
    first, second = (repository(tmp_path / team / "api", f"git@example.com:{team}/api") for team in "ab")
    with store.write():
        served.scopes.for_writing(served.resolve(Caller(), "api"))
        served.scopes.for_writing(served.resolve(Caller(), "blog"))
        served.scopes.for_writing(served.call_from_laptop(first))
    assert served.call_from_laptop(first).project.name == "api"
    assert served.call_from_laptop(second).project is None


@pytest.mark.parametrize("token", ["blog", "code"])
@pytest.mark.parametrize("inside", ["", "/a.md"])
def test_to_a_limited_token_another_projects_folder_is_like_none(serve, shop, code, token, inside):
    served = serve(write(code, {"loose.md": "x", "shop/a.md": "x"}))
    caller = served.limited_to(token)

    def seen(name):
        path = f"{code}/{name}{inside}"
        calls = [
            served.resolve(replace(caller, folder=ClientFolder(path))),
            served.resolve(caller, project=path),
            served.resolve(caller, path=f"{code}/{name}/a.md"),
        ]
        return [(each.project, each.branch, (each.unknown_project or "").replace(name, "")) for each in calls]

    assert seen("shop") == seen("none")


def test_a_limited_token_cannot_claim_a_repository_ahead_of_its_folder(serve, store, code, tmp_path):
    served = serve(code)
    with store.write():
        served.scopes.for_writing(served.resolve(Caller(), "mine"))
        folder = ClientFolder("/Users/ann/mine", root="/Users/ann/mine", remote="example.com/acme/secret")
        served.scopes.for_writing(served.resolve(replace(served.limited_to("mine"), folder=folder)))
    secret = repository(code / "secret", "git@example.com:acme/secret")
    assert serve(code).project_at(secret) == "secret"
