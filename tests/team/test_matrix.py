"""Every tool and route against every role. All that belongs to the project `vault` says HIDDEN somewhere."""

import re
import shutil
from types import SimpleNamespace

import pytest
from mcp import MCPError

from lorebank_server.dashboard.routes import VIEWS
from lorebank_server.offer import TOOLSETS
from lorebank_server.tools.tool import Effect
from lorebank_server.tools.toolsets import select_tools
from tests.support import ROOT, eventually, write
from tests.support.clients import connect_with
from tests.support.git import commit, repository
from tests.support.postgres import DATABASES, VARIABLE
from tests.support.processes import gateway, status_code
from tests.support.team import field_of, new_token, web

ROLES = ("read", "write", "admin")
TOOLS = select_tools(["all"], read_only=False, debug=True)
TEXT = "The idempotency key of a payment is the order id"


@pytest.fixture(scope="module", params=DATABASES)
def database(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "postgresql":
            patch.setenv(VARIABLE, request.getfixturevalue("postgres").new_database())
        yield request.param


@pytest.fixture(scope="module")
def team(tmp_path_factory, database):
    folder = tmp_path_factory.mktemp("team")
    projects, data_dir = shutil.copytree(ROOT / "examples", folder / "projects"), folder / "data"
    write(
        projects / "vault/memory-bank", {"projectbrief.md": f"# HIDDEN\n\n{TEXT}", "HIDDEN.md": b"\0\1\2\0\3"}
    )
    commits = {
        name: commit(repository(projects / name), message=f"{TEXT} in {label}")
        for name, label in [("vault", "HIDDEN"), ("shop", "shop")]
    }
    tokens = {role: new_token(data_dir, role, role) for role in ROLES}
    tokens |= {f"shop-{role}": new_token(data_dir, f"shop-{role}", role, "shop") for role in ROLES}
    owner = new_token(data_dir, "HIDDEN-author")
    with (
        gateway(projects, "--data-dir", data_dir, "--debug") as url,
        connect_with(owner, f"{url}/mcp") as agent,
    ):
        eventually(lambda: status_code(f"{url}/ready") == 200)
        eventually(lambda: "pending" not in agent.search(TEXT).notices)
        session = agent.call(
            "update_context", decisions=[{"decision": f"{TEXT} HIDDEN"}], project="vault"
        ).json
        agent.call("memory_write", content=f"{TEXT}, unassigned and HIDDEN", tags=["HIDDEN"])
        yield SimpleNamespace(
            url=url,
            projects=projects,
            tokens=tokens,
            owner=agent,
            commits=commits,
            record=session["decisions"][0],
            snapshot=session["snapshot"],
            handoff=agent.call("handoff_write", content="HIDDEN handoff", project="vault").json["id"],
        )


def client(team, name):
    return connect_with(team.tokens[name], f"{team.url}/mcp?toolsets={','.join(TOOLSETS)}")


def arguments_for(tool, project, folder, record, handoff):
    """Every argument by which this tool could reach a project."""
    known = {
        "project": project,
        "query": TEXT,
        "task_hint": TEXT,
        "content": TEXT,
        "decision": TEXT,
        "description": TEXT,
        "memories": [{"content": TEXT}],
        "id": handoff if "handoff" in tool.name else record,
        "memory_id": record,
        "filePath": f"{folder}/memory-bank/projectbrief.md",
        "projectPath": str(folder),
    }
    properties = tool.arguments.input_schema()["properties"]
    return {name: value for name, value in known.items() if name in properties}


def assert_vault_is_untouched(team):
    [record] = team.owner.call("memory_list", ids=[team.record]).json["items"]
    assert record["revision"] == 1
    assert team.handoff in [each["id"] for each in team.owner.call("handoff_list", project="vault").json]


@pytest.mark.parametrize("name", [*ROLES, *(f"shop-{role}" for role in ROLES)])
def test_each_role_may_use_its_tools_in_its_project(team, name):
    with client(team, name) as agent, client(team, "write") as helper:
        offered = agent.tools()
        for tool in TOOLS.values():
            record = helper.call("memory_write", content=f"For {name} {tool.name}", project="shop").json["id"]
            answer = agent.attempt(
                tool.name, **arguments_for(tool, "shop", team.projects / "shop", record, 0)
            )
            if tool.effect is Effect.READS or "read" not in name:
                assert tool.name in offered
                assert not answer.is_error, f"{tool.name}: {answer.text}"
            else:
                assert tool.name not in offered
                assert answer.is_error, tool.name
                assert "write role" in answer.text


@pytest.fixture(params=ROLES)
def limited(request, team):
    """A client whose token is for `shop` alone. Whatever it does, `vault` must stay as it is."""
    with client(team, f"shop-{request.param}") as agent:
        yield agent
    assert_vault_is_untouched(team)


def aimed_at_vault(team, tool):
    return arguments_for(tool, "vault", team.projects / "vault", team.record, team.handoff)


def test_to_a_limited_token_another_project_is_like_one_that_does_not_exist(team, limited):
    for tool in TOOLS.values():
        made_up = arguments_for(tool, "ghost", team.projects / "ghost", 90_001, 90_002)
        answer = limited.attempt(tool.name, **aimed_at_vault(team, tool))
        control = limited.attempt(tool.name, **made_up)
        assert answer.is_error == control.is_error, tool.name
        assert answer.text == control.text.replace("ghost", "vault").replace("90001", str(team.record))
        assert answer.notices == control.notices.replace("ghost", "vault")


@pytest.mark.parametrize("project", ["*", None])
def test_to_a_limited_token_every_project_means_its_own(team, limited, project):
    for tool in TOOLS.values():
        arguments = aimed_at_vault(team, tool)
        if "project" in arguments:
            arguments["project"] = project
        answer = limited.attempt(tool.name, **arguments)
        assert "HIDDEN" not in answer.text + answer.notices, tool.name
        assert "weather-cli" not in answer.text + answer.notices, tool.name
    assert limited.finds("idempotency", project=project)


def test_what_shows_another_project_to_its_owner_shows_a_limited_token_nothing(team, limited):
    for tool, arguments in [
        ("get_memory_file", {"filePath": f"lorebank://records/{team.record}"}),
        ("get_memory_file", {"filePath": "vault/memory-bank/projectbrief.md"}),
        ("get_memory_file", {"filePath": f"lorebank://commits/{team.commits['vault']}"}),
        ("search_memory_bank", {"query": TEXT, "kinds": ["commit"]}),
        ("search_memory_bank", {"query": "hidden", "currentFilePath": str(team.projects / "vault/a.ts")}),
        ("memory_list", {"ids": [team.record], "tags": ["project:vault", "hidden"]}),
    ]:
        assert "HIDDEN" in team.owner.call(tool, **arguments).text
        answer = limited.attempt(tool, **arguments)
        assert "HIDDEN" not in answer.text + answer.notices


def test_a_limited_token_cannot_supersede_another_projects_record(team, limited):
    assert "HIDDEN" not in limited.refusal("memory_write", content="x", supersedes=team.record)


def test_a_limited_token_counts_only_what_it_can_list(limited):
    listed = limited.call("memory_list", pageSize=1000).json
    assert listed["totalCount"] == len(listed["items"])
    assert limited.call("memory_status").json["active_count"] == len(listed["items"])


def test_a_limited_token_has_only_its_projects_resources(limited):
    resources = str(limited.run(limited.client.list_resources))
    assert "lorebank://projects/shop/decisions.md" in resources
    assert "vault" not in resources
    with pytest.raises(MCPError, match="no project"):
        limited.run(limited.client.read_resource, "lorebank://projects/vault/decisions.md")


def test_a_limited_token_reads_global_records_but_cannot_change_them(team):
    with client(team, "write") as unlimited, client(team, "shop-admin") as limited:
        shared = unlimited.call("memory_write", content="The word is quokka.", project="global").json["id"]
        assert limited.finds("quokka")
        assert unlimited.finds("HIDDEN")
        assert limited.misses("HIDDEN")
        for tool, arguments in [
            ("memory_write", {"content": "x", "project": "global"}),
            ("memory_write", {"content": "x", "supersedes": shared, "project": "shop"}),
            ("memory_update", {"id": shared, "content": "x"}),
            ("memory_delete", {"id": shared}),
            ("update_context", {"project": "global"}),
        ]:
            assert "global records" in limited.refusal(tool, **arguments)


@pytest.fixture(params=[None, "lorebank_wrong"])
def stranger(request, team):
    with web(team.url, request.param) as http:
        yield http


def test_without_a_valid_token_every_route_but_four_is_closed(team, stranger):
    routes = [
        (method, path.format(id=team.record, position=1))
        for method, path, _ in VIEWS
        if "sign-in" not in path
    ]
    routes += [
        ("POST", "/mcp"),
        ("GET", "/sse"),
        ("POST", "/messages/"),
        ("GET", "/metrics"),
        ("GET", "/other"),
    ]
    for method, path in routes:
        assert stranger.request(method, path).status_code == 401, f"{method} {path}"


def test_without_a_valid_token_four_routes_answer_and_give_nothing_away(stranger):
    for path in ("/health", "/serving", "/ready", "/dashboard/sign-in"):
        assert stranger.get(path).status_code == 200, path
    assert stranger.get("/ready").json().keys() == {"status", "parts"}
    for path in ("/health", "/serving", "/ready", "/dashboard/sign-in"):
        assert "shop" not in stranger.get(path).text


def request(http, method, path, /, **values):
    fields = {"q": TEXT, "content": f"{TEXT}!", "revision": 1, "role": "read", "key": "0" * 16, **values}
    fields["action"] = f"retire {values['record']}"
    address = path.format(
        id=values["snapshot" if "history" in path else "commit" if "commits" in path else "record"],
        position=1,
    )
    return http.request(method, address, **{"params" if method == "GET" else "data": fields})


@pytest.mark.parametrize("role", ROLES)
def test_no_route_shows_or_changes_another_project(team, role):
    ids = {"record": team.record, "snapshot": team.snapshot, "from": team.snapshot, "by": team.record}
    ids["commit"] = team.commits["vault"]
    with web(team.url, team.tokens[f"shop-{role}"]) as http:
        for method, path, _ in VIEWS:
            for project in ("vault", "", "*"):
                file = team.projects / "vault/memory-bank/projectbrief.md"
                response = request(http, method, path, project=project, path=file, **ids)
                assert response.status_code < 500
                assert not re.search("HIDDEN|weather-cli", response.text), path
                is_change = (method, path) == ("POST", "/dashboard/review")
                if is_change or "{id}" in path or "tokens" in path or "diff" in path or path.endswith("file"):
                    assert response.status_code in (403, 404), path
        assert http.get("/metrics").status_code == 403
    assert_vault_is_untouched(team)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_may_use_its_routes(team, role):
    with web(team.url, team.tokens[role]) as http, client(team, "write") as helper:
        for number, (method, path, _) in enumerate(view for view in VIEWS if "sign-" not in view[1]):
            saved = helper.call(
                "update_context", bugs=[{"description": f"{role} {number}"}], project="shop"
            ).json
            record = saved["bugs"][0]
            if "handoffs" in path:
                record = helper.call("handoff_write", content=f"{role} {number}", project="shop").json["id"]
            elif "restore" in path:
                helper.call("memory_delete", id=record)
            values = {
                "record": record,
                "snapshot": saved["snapshot"],
                "from": saved["snapshot"],
                "by": team.record,
            }
            values |= {
                "project": "shop",
                "path": team.projects / "shop/memory-bank/progress.md",
                "name": "made",
                "commit": team.commits["shop"],
            }
            if (method, path) == ("POST", "/dashboard/history/{id}/rollback") and role != "read":
                values["seal"] = field_of(request(http, "GET", path, **values), "seal")
                whole = request(http, method, path, **values, mode="whole")
                assert whole.status_code == (409 if role == "admin" else 403)
            needed = "admin" if "tokens" in path else "write" if method == "POST" or "new" in path else "read"
            status = request(http, method, path, **values).status_code
            if "conversations/" in path:  # Nobody has one here.
                assert status == 404, path
                continue
            if ROLES.index(role) >= ROLES.index(needed):
                assert status in (200, 303), f"{method} {path}"
            else:
                assert status == 403, f"{method} {path}"
        assert 'lorebank_tool_calls_total{outcome="ok",tool="update_context"}' in http.get("/metrics").text
