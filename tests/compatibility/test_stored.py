"""What a release stored comes through whole: as a data folder, as a backup and as an export."""

import json
import shutil

import pytest

from tests.compatibility.breaks import UNASSIGNED_BY_ID, UNASSIGNED_HIDDEN, unexplained
from tests.compatibility.releases import RELEASES
from tests.compatibility.replies import loosened
from tests.compatibility.sandbox import Sandbox, web
from tests.compatibility.shapes import differences
from tests.compatibility.store import GIT_CONFIG, NON_ASCII, PURGED
from tests.support import write
from tests.support.clients import connect_with

AGAINST = RELEASES


def open_the_data_folder(sandbox, store):
    sandbox.with_copy_of(store.data)


def restore_the_backup(sandbox, store):
    sandbox.run("restore", shutil.copy(store.backup, sandbox.folder), "--yes")


def import_the_export(sandbox, store):
    sandbox.run("import", store.export)


WITH_TOKENS = [open_the_data_folder, restore_the_backup]
EVERY_WAY = [*WITH_TOKENS, import_the_export]


def lines_by_type(export):
    """Not the first and last, which describe the file."""
    lines = {}
    for line in map(json.loads, export.strip().split("\n")[1:-1]):
        lines.setdefault(line["type"], []).append(line)
    # An import closes the gaps that a purge left in the log, so only the order counts.
    numbers = [revision.pop("seq") for revision in lines["revision"]]
    for snapshot in lines["snapshot"]:
        snapshot["position"] = sum(number <= snapshot["position"] for number in numbers)
    for revision in lines["revision"]:
        revision["body"].setdefault("state", "active")  # Or another state would pass for an added field.
    return lines


def views_of(sandbox, store):
    """Apart from `export`, so that a loss which it would hide shows too."""
    with sandbox.stdio() as agent:
        views = {
            "records": agent.call("memory_list", pageSize=1000).json,
            "by_alias": agent.call("memory_list", project="weather-cli").json,
            "handoffs": agent.call("handoff_list", project="*").json,
        }
    return views | {
        "revisions": sandbox.run_json("history", "--record", store.ids["revised"]),
        "snapshots": sandbox.run_json("history", "--limit", 1000),
    }


def reach_of(sandbox, store):
    reach = {"listed": sandbox.run_json("token", "list")}
    with sandbox.gateway(store.projects) as url:
        for name, token in store.tokens.items():
            with web(url, token) as http:
                reach[name] = {at: http.get(at).status_code for at in ("/api/dashboard/stats", "/metrics")}
            if name != "revoked":
                with connect_with(token, f"{url}/mcp") as agent:
                    reach[name] |= deeds_of(agent, store)
    return reach


def deeds_of(agent, store):
    items = agent.call("memory_list", pageSize=1000).json["items"]
    deeds = {"sees": [item["id"] for item in items if item["project"]]}
    deeds["sees unassigned"] = sum(not item["project"] for item in items)
    for project in ("shop", "forecast", "global"):
        written = agent.attempt("memory_write", content="May I?", project=project)
        deeds[f"writes to {project}"] = not written.is_error
    for folder in ("shop", "weather-cli"):
        read = agent.attempt(
            "get_memory_file", filePath=f"{store.projects}/{folder}/memory-bank/projectbrief.md"
        )
        deeds[f"reads {folder}"] = not read.is_error
    return deeds


@pytest.fixture(scope="session")
def released(release, model_cache, store, once):
    """What the released program itself shows of its store."""

    def look(folder):
        sandbox = Sandbox(folder, release.environment.program, model_cache).create().with_copy_of(store.data)
        seen = {"views": views_of(sandbox, store), "reach": reach_of(sandbox, store)}
        sandbox.wait_until_closed()
        return seen

    return once(f"seen-{release.commit}", look)


def test_the_released_store_has_something_of_everything(store, released):
    lines, reach = lines_by_type(store.export.read_text()), released["reach"]
    bodies = [line["body"] for line in lines["revision"]]
    kinds = {"memory", "convention", "decision", "bug", "progress", "current-task", "blocker", "handoff"}
    assert {body["kind"] for body in bodies} >= kinds
    assert {body["state"] for body in bodies} >= {"active", "superseded", "deleted", "closed"}
    assert NON_ASCII in [body["content"] for body in bodies]
    assert [project["name"] for project in lines["project"] if project["marks"]] == ["shop"]
    assert [reach[name]["/metrics"] for name in ("admin", "limited", "revoked")] == [200, 403, 401]
    assert [reach[name]["writes to shop"] for name in ("limited", "reader")] == [True, False]
    assert list(store.data.glob("index/*/*"))


@pytest.mark.parametrize("bring_in", EVERY_WAY)
def test_every_project_record_revision_and_snapshot_is_there(today, store, bring_in):
    bring_in(today, store)
    export = today.run("export", "-", "--private").stdout
    promised = lines_by_type(store.export.read_text())
    assert unexplained(differences(promised, lines_by_type(export)), UNASSIGNED_BY_ID) == []
    assert PURGED not in export


@pytest.mark.parametrize("bring_in", EVERY_WAY)
def test_tools_and_history_show_what_they_showed(today, store, released, bring_in):
    bring_in(today, store)
    assert differences(loosened(released["views"]), views_of(today, store)) == []


@pytest.mark.parametrize("bring_in", EVERY_WAY)
def test_every_active_record_and_the_files_are_found_and_no_retired_record_is(
    today, store, released, bring_in
):
    bring_in(today, store)
    active = {item["id"]: item["content"] for item in released["views"]["records"]["items"]}
    retired = {store.ids[name]: word for name, word in [("deleted", "dodo"), ("superseded", "walrus")]}
    token = today.run("token", "create", "searcher", "--author-id", "owner").stdout.strip()
    with today.gateway(store.projects, token=token) as url, connect_with(token, f"{url}/mcp") as agent:

        def is_found(record, text):
            return record in [hit["id"] for hit in agent.call("memory_search", query=text[:200]).json]

        assert [text for record, text in active.items() if not is_found(record, text)] == []
        assert [text for record, text in retired.items() if is_found(record, text)] == []
        assert "payments.md" in agent.call("search_memory_bank", query="WebhookInbox").text


@pytest.mark.parametrize("bring_in", WITH_TOKENS)
def test_every_token_has_the_same_reach(today, store, released, bring_in):
    bring_in(today, store)
    assert unexplained(differences(released["reach"], reach_of(today, store)), UNASSIGNED_HIDDEN) == []


@pytest.mark.parametrize("bring_in", EVERY_WAY)
def test_a_new_clone_joins_the_project_that_has_its_remote(today, store, bring_in):
    bring_in(today, store)
    clone = write(today.folder / "another-name", {".git/config": GIT_CONFIG, "notes.md": "# Notes\n"})
    with today.stdio(clone) as agent:
        assert agent.call("get_project_status", project=str(clone)).json["project"] == "shop"


def test_a_browser_stays_signed_in_with_its_tokens_reach(today, store):
    with today.with_copy_of(store.data).gateway() as url, web(url, cookies=store.cookies) as browser:
        answer = browser.get("/api/dashboard/memories?pageSize=100")
    assert answer.status_code == 200
    assert {item["project"] for item in answer.json()["items"]} == {"shop", "global"}


@pytest.mark.parametrize("bring_in", EVERY_WAY)
def test_an_old_session_can_still_be_rolled_back(today, store, bring_in):
    bring_in(today, store)
    today.run("rollback", store.ids["last_session"], "--yes")
    assert today.run_json("history", "--record", store.ids["decision"])[-1]["body"]["state"] == "deleted"


@pytest.mark.parametrize("bring_in", WITH_TOKENS)
def test_importing_the_same_product_again_adds_nothing(today, store, bring_in):
    bring_in(today, store)
    summary = today.run_json("import", store.export.with_name("memories.db"))
    assert summary["records"] == 0
    assert summary["unchanged"] == 3
