"""A private record is its author's alone. Every one of Ann's says SECRET somewhere."""

import re
from types import SimpleNamespace

import pytest

from lorebank_server.dashboard.routes import VIEWS
from lorebank_server.offer import TOOLSETS
from lorebank_server.tools.tool import Effect
from lorebank_server.tools.toolsets import select_tools
from tests.support import eventually
from tests.support.clients import connect_with, stdio
from tests.support.processes import gateway, run, run_json
from tests.support.team import new_token, web

TEXT = "Commit messages are kept terse"
TOOLS = select_tools(["all"], read_only=False, debug=True)


def client(url, token):
    return connect_with(token, f"{url}/mcp?project=shop&toolsets={','.join(TOOLSETS)}")


def write_in_every_way(agent):
    text = f"{TEXT}, SECRET zqword"
    agent.call("memory_batch_write", memories=[{"content": f"{text} 1", "private": True}])
    agent.call("memory_batch_write", memories=[{"content": f"{text} 2", "project": "global"}], private=True)
    agent.call("save_memory", content=f"{text} 3", tags=["SECRET"], private=True)
    agent.call("log_bug", description=f"{text} 4", private=True)
    agent.call("add_decision", decision=f"{text} 5", private=True)
    progress = {"current_task": f"{text} 6", "blockers": ["SECRET"]}
    return SimpleNamespace(
        snapshot=agent.call("update_context", progress=progress, summary="SECRET", private=True).json[
            "snapshot"
        ],
        handoff=agent.call("handoff_write", content=f"{text} 7", private=True).json["id"],
        record=agent.call("memory_write", content=f"{text} 8", tags=["type:preference"], private=True).json[
            "id"
        ],
    )


def all_that_is_read(agent, http, ids):
    """Every reading tool's reply and every page, without what the clock or chance decides."""
    given = {"query": f"{TEXT} zqword", "task_hint": TEXT, "filePath": f"lorebank://records/{ids.record}"}
    seen = {}
    for tool in TOOLS.values():
        properties = tool.arguments.input_schema()["properties"]
        if tool.effect is Effect.READS and "projectPath" not in properties:
            answer = agent.attempt(tool.name, **{key: given[key] for key in given if key in properties})
            seen[tool.name] = answer.text + answer.notices
    seen["hook"] = agent.attempt("lorebank/recall", prompt=TEXT).text
    for method, path, _ in VIEWS:
        if method == "GET":
            address = path.format(id=ids.snapshot if "history" in path else ids.record, position=1)
            seen[path] = http.get(address, params={"project": "shop", "q": TEXT, "from": ids.snapshot}).text
    return {name: re.sub(r"\d\.\d+", "", text) for name, text in seen.items()}


@pytest.mark.slow
def test_to_anybody_else_it_is_as_if_it_had_not_been_written(examples, data_dir, each_database):
    ann, admin = new_token(data_dir, "ann", project="shop"), new_token(data_dir, "root", "admin")
    ids = SimpleNamespace(snapshot=4, handoff=10, record=11)
    with (
        gateway(examples, "--debug") as url,
        client(url, ann) as author,
        client(url, admin) as other,
        web(url, admin) as http,
    ):
        other.call("add_decision", decision="Ours: the tests run before each commit")
        eventually(other.is_settled)
        other.call("get_context")
        before = all_that_is_read(other, http, ids)
        written = write_in_every_way(author)
        eventually(author.is_settled)
        after = all_that_is_read(other, http, written)
        assert not [name for name, text in after.items() if "SECRET" in text]
        counting = (
            "memory_status",
            "memory_list",
            "get_project_status",
            "get_index_status",
            "/api/dashboard/stats",
        )
        assert [after[name] for name in counting] == [before[name] for name in counting]
        assert re.search("No note mentions.*zqword", after["search_memory_bank"])

        assert other.call("memory_update", id=written.record, content="x").json == {"updated": False}
        assert other.call("memory_delete", id=written.record).json == {"deleted": False}
        assert other.call("handoff_acknowledge", id=written.handoff).json == {"acknowledged": False}
        assert "no record" in other.refusal("memory_write", content="x", supersedes=written.record)
        assert not other.call("memory_write", content=f"{TEXT}, SECRET zqword 8").notices

        with web(url, ann) as own_http:
            own = all_that_is_read(author, own_http, written)
        showing = (
            "get_context",
            "search_memory_bank",
            "handoff_list",
            "get_project_status",
            "/dashboard/history",
        )
        assert all("SECRET" in own[name] for name in showing)
        assert f"[preference {written.record}, just now, private]" in own["get_context"]


def test_a_correction_stays_private_and_replaces_nothing_shared(projects):
    with stdio(projects, "--project", "shop") as agent:
        ours = agent.call("memory_write", content="Ours").json["id"]
        mine = agent.call("memory_write", content="Mine", private=True).json["id"]
        assert "is shared" in agent.refusal("memory_write", content="x", private=True, supersedes=ours)
        assert "cannot replace" in agent.refusal("memory_write", content="x", supersedes=[ours, mine])
        agent.call("memory_write", content="Mine, corrected", supersedes=mine, project="shop")
        items = agent.call("memory_list").json["items"]
    assert [(each["content"], each.get("private")) for each in items] == [
        ("Mine, corrected", True),
        ("Ours", None),
    ]


@pytest.mark.slow
def test_it_stays_private_through_a_merge_an_export_and_a_purge(tmp_path):
    with stdio("--author", "ann") as ann:
        ann.call("memory_write", content="Shared", project="new")
        ann.call("memory_write", content="SECRET", project="old", private=True)
    run("project", "merge", "old", "new", "--author", "bob")
    assert "private to their authors" in run("export", tmp_path / "all.jsonl", "--private").stderr
    run("export", "--markdown", tmp_path / "pages")
    assert not any("SECRET" in page.read_text() for page in (tmp_path / "pages").rglob("*.md"))

    elsewhere = ("--data-dir", tmp_path / "elsewhere")
    run("import", tmp_path / "all.jsonl", *elsewhere)
    for author, count in (("ann", 2), ("bob", 1)):
        with stdio("--author", author, *elsewhere) as agent:
            assert agent.call("memory_list", project="new").json["totalCount"] == count
    purged = run("purge", "--all", "--project", "new", "--yes", "--author", "bob").stdout
    assert "1 private record of other authors" in purged
    assert "SECRET" not in purged + run("export", "-", "--private").stdout


@pytest.mark.parametrize("name", ["ann", "Ann"])
def test_a_renewed_token_keeps_it_and_a_namesake_does_not_get_it(data_dir, name):
    def sees(token):
        with connect_with(token, f"{url}/mcp") as agent:
            return "SECRET" in agent.call("memory_list").text

    first = new_token(data_dir, "ann", expires="30d")
    with gateway() as url:
        with connect_with(first, f"{url}/mcp") as agent:
            agent.call("memory_write", content="SECRET", private=True)
        renewed = run("token", "renew", name).stdout.strip()
        assert sees(renewed)
        with web(url, first) as http:
            assert http.post("/mcp").status_code == 401
        old, new = run_json("token", "list")
        assert old["author_id"] == new["author_id"]
        assert old["expires_at"] < new["expires_at"]

        run("token", "revoke", "ann")
        stranger = run("token", "create", name, "--role", "admin")
        assert f"--author-id {old['author_id']}" in stranger.stderr
        assert not sees(stranger.stdout.strip())
        assert sees(run("token", "create", "Ann Lee", "--author-id", old["author_id"]).stdout.strip())
