"""Writing, changing and deleting memories, through a real client."""

import pytest

from tests.support.clients import stdio
from tests.support.processes import run, run_json

TEXT = "部署 ★ 🎉 We deploy on Tuesdays.\r\n"
TOKEN = "ghp_" + "aB3" * 12


def write(agent, content, **arguments):
    return agent.call("memory_write", content=content, **arguments).json["id"]


def found(agent, query, **arguments):
    return [item["id"] for item in agent.call("memory_search", query=query, **arguments).json]


def stored(agent, memory):
    [item] = agent.call("memory_list", ids=[memory]).json["items"]
    return item


@pytest.fixture
def agent(shared_agent):
    return shared_agent


@pytest.fixture
def memory(agent, project):
    return write(agent, TEXT, tags=[" Ops ", "ops", "", f"project:{project}", "type:convention"])


@pytest.fixture
def other(agent, project):
    return write(agent, "The office plant is a fern.", project=project)


def test_a_memory_is_found_by_meaning_in_the_originals_shape(agent, project, memory, other):
    first, second = agent.call("memory_search", query="when do releases go out?", project=project).json
    assert first["id"] == memory
    assert first["content"] == TEXT
    assert first["project"] == project
    assert first["type"] == "convention"
    assert first["tags"] == ["Ops", f"project:{project}", "type:convention"]
    assert first["distance"] < second["distance"]


def test_a_changed_memory_keeps_its_tags_and_is_listed_by_any_of_them(agent, project, memory, other):
    assert agent.call("memory_update", id=memory, content="We deploy on Mondays.").json == {"updated": True}
    listed = agent.call("memory_list", tags="OPS, nothing", project=project).json
    assert listed["page"] == 1
    assert listed["pageSize"] == 20
    assert listed["totalCount"] == 1
    assert listed["items"][0]["tags"] == ["Ops", f"project:{project}", "type:convention"]


def test_a_change_to_an_older_revision_is_refused(agent, memory):
    agent.call("memory_update", id=memory, content="We deploy on Mondays.")
    assert "revision 2, not 1" in agent.refusal("memory_update", id=memory, content="x", expected_revision=1)


def test_a_deleted_memory_is_neither_found_nor_changed(agent, project, memory, other):
    assert agent.call("memory_delete", id=memory).json == {"deleted": True}
    assert agent.call("memory_delete", id=memory).json == {"deleted": False}
    assert agent.call("memory_update", id=memory, content="x").json == {"updated": False}
    assert found(agent, "deploy", project=project) == [other]


@pytest.mark.parametrize("absent", [999, -1, 10**30])
def test_a_memory_that_never_was_is_neither_deleted_nor_changed(agent, absent):
    assert agent.call("memory_delete", id=absent).json == {"deleted": False}
    assert agent.call("memory_update", id=absent, content="x").json == {"updated": False}


def test_a_deletion_is_rolled_back_and_the_history_has_every_step(
    agent, shared_store, project, memory, other
):
    agent.call("memory_update", id=memory, content="We deploy on Mondays.")
    agent.call("memory_delete", id=memory)
    run("rollback", "--record", memory, "--yes", "--data-dir", shared_store)
    assert found(agent, "Mondays", project=project)[0] == memory
    revisions = run_json("history", "--record", memory, "--data-dir", shared_store)
    assert [each["action"] for each in revisions] == ["created", "updated", "deleted", "rolled back"]
    assert revisions[0]["author"] == "ann"
    assert revisions[0]["client"] == "mcp"
    assert revisions[0]["body"]["content"] == TEXT


def test_the_status_counts_in_the_originals_shape():
    with stdio() as agent:
        write(agent, "The office plant is a fern.")
        agent.call("memory_delete", id=write(agent, TEXT))
        assert agent.call("memory_status").json == {
            "status": "ok",
            "model": "all-MiniLM-L6-v2-INT8",
            "embedding_dims": 384,
            "total_count": 2,
            "active_count": 1,
            "deleted_count": 1,
        }


def test_a_repeat_merges_with_the_first_and_adds_its_tags(agent, project):
    first = write(agent, "Our database is MySQL 8.", tags=["a"], project=project)
    assert write(agent, "Our database is MySQL 8.", tags=["b"], project=project) == first
    assert stored(agent, first)["tags"] == ["a", "b"]


def test_a_repeat_in_another_project_is_a_memory_of_its_own(agent, project):
    first = write(agent, "Our database is MySQL 8.", project=project)
    assert write(agent, "Our database is MySQL 8.", project="weather-cli") != first


def test_a_look_alike_is_pointed_out(agent, project):
    first = write(agent, "Our database is MySQL 8.", project=project)
    near = agent.call("memory_write", content="Our database is MySQL 9.", project=project)
    assert f"similar to {first} " in near.notices


def test_a_correction_retires_the_old_memory_and_takes_its_project(agent, project):
    old = write(agent, "Our database is MySQL 8.", project=project)
    new = write(agent, "We moved to Postgres.", supersedes=old)
    assert old not in found(agent, "which database")
    assert found(agent, "which database", project=project) == [new]
    assert stored(agent, new)["project"] == project
    assert "superseded" in agent.call("get_memory_file", filePath=f"lorebank://records/{old}").notices


def test_a_memory_is_superseded_only_once(agent, memory):
    new = write(agent, "We deploy on Mondays.", supersedes=memory)
    assert f"superseded by record {new}" in agent.refusal("memory_write", content="Never", supersedes=memory)


def refusal_that_stores_nothing(agent, tool, **arguments):
    before = agent.call("memory_status").json["total_count"]
    refusal = agent.refusal(tool, **arguments)
    assert agent.call("memory_status").json["total_count"] == before
    return refusal


def test_a_secret_stops_its_whole_batch_and_is_not_repeated(agent):
    memories = [{"content": "fine"}, {"content": f"key {TOKEN}"}]
    refusal = refusal_that_stores_nothing(agent, "memory_batch_write", memories=memories)
    assert "item 2" in refusal
    assert "GitHub token" in refusal
    assert TOKEN not in refusal


def test_a_secret_is_stored_where_that_is_allowed():
    with stdio("--allow-secrets") as trusting:
        assert stored(trusting, write(trusting, TOKEN))["content"] == TOKEN


@pytest.mark.parametrize(
    ("content", "said"), [(" ", "blank"), ("x" * 100_001, "100,000")], ids=["blank", "too long"]
)
def test_bad_content_is_not_stored(agent, content, said):
    assert said in refusal_that_stores_nothing(agent, "memory_write", content=content)


def test_a_refused_write_makes_no_project(agent, shared_store, project):
    refusal = refusal_that_stores_nothing(agent, "memory_write", content="x", supersedes=777, project=project)
    assert "no record 777" in refusal
    listed = run("project", "list", "--data-dir", shared_store).stdout
    assert "shop" in listed
    assert project not in listed


def test_merging_projects_moves_their_records(agent, shared_store, project):
    memory = write(agent, "The word is quokka.", project=project)
    run("project", "merge", project, "shop", "--data-dir", shared_store)
    assert found(agent, "quokka", project="shop") == [memory]
    assert write(agent, "The word is quokka.", project=project) == memory
