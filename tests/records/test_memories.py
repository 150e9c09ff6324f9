"""The memory tools of both vocabularies, through a real client."""

import pytest

from tests.support import eventually
from tests.support.clients import stdio
from tests.support.processes import run, run_json


def ids(items):
    return [item["id"] for item in items]


def write(agent, content, **arguments):
    return agent.call("memory_write", content=content, **arguments).json["id"]


def found(agent, query, **arguments):
    return ids(agent.call("memory_search", query=query, **arguments).json)


def test_a_memory_is_written_found_changed_and_deleted_in_the_originals_shapes(agent):
    text = "部署 ★ 🎉 We deploy on Tuesdays.\r\n"
    memory = write(agent, text, tags=[" Ops ", "ops", "", "project:shop", "type:convention"])
    write(agent, "The office plant is a fern.")
    first, second = agent.call("memory_search", query="when do releases go out?").json
    assert (first["id"], first["content"], first["project"], first["type"]) == (
        memory,
        text,
        "shop",
        "convention",
    )
    assert first["tags"] == ["Ops", "project:shop", "type:convention"]
    assert first["distance"] < second["distance"]
    assert agent.call("memory_update", id=memory, content="We deploy on Mondays.").json == {"updated": True}
    assert "revision 2, not 1" in agent.refusal("memory_update", id=memory, content="x", expected_revision=1)
    listed = agent.call("memory_list", tags="OPS, nothing").json
    assert (listed["page"], listed["pageSize"], listed["totalCount"]) == (1, 20, 1)
    assert listed["items"][0]["tags"] == first["tags"]
    assert agent.call("memory_delete", id=memory).json == {"deleted": True}
    for absent in (memory, 999, -1, 10**30):
        assert agent.call("memory_delete", id=absent).json == {"deleted": False}
        assert agent.call("memory_update", id=absent, content="x").json == {"updated": False}
    assert memory not in found(agent, "deploy")
    assert agent.call("memory_status").json == {
        "status": "ok",
        "model": "all-MiniLM-L6-v2-INT8",
        "embedding_dims": 384,
        "total_count": 2,
        "active_count": 1,
        "deleted_count": 1,
    }
    run("rollback", "--record", memory, "--yes")
    assert found(agent, "Mondays")[0] == memory
    revisions = run_json("history", "--record", memory)
    assert [each["action"] for each in revisions] == ["created", "updated", "deleted", "rolled back"]
    assert (revisions[0]["author"], revisions[0]["client"], revisions[0]["body"]["content"]) == (
        "ann",
        "mcp",
        text,
    )


def test_what_one_vocabulary_writes_the_others_find(agent):
    saved = agent.call(
        "save_memory", content="gather() swallows errors", category="fix", tags="async", project="shop"
    )
    decision = agent.call(
        "add_decision", decision="Use JWT", context="Stateless zebras", project="shop"
    ).json["id"]
    assert saved.text == "Saved memory #1 (fix)."
    assert ids(agent.call("search_memory", query="errors", type="bug", project="shop").json) == [1]
    assert ids(agent.call("memory_list", tags=["type:decision"]).json["items"]) == [decision]
    assert "Stateless zebras" in agent.call("recall_memories", query="zebras", limit=1).text
    hit = agent.search("stateless zebras", project="shop")
    assert hit.sources[0] == f"lorebank://records/{decision}"
    assert hit.sources[1].endswith((".md", "/1"))
    assert agent.call("get_memory_file", filePath=hit.sources[0]).text == "Use JWT\nContext: Stateless zebras"
    assert not agent.finds("zebras", project="weather-cli")
    agent.call("update_memory", memory_id=1, content="", category="lesson", tags="")
    assert "#1 [lesson, shop" in agent.call("recall_memories", category="lesson").text
    assert f"#{decision}, 2 times" in agent.call("memory_stats").text
    agent.call("forget_memory", memory_id=1)
    assert "not found" in agent.refusal("forget_memory", memory_id=1)
    assert (
        agent.run(agent.client.call_tool, "memory_stats", {}).structured_content["result"].startswith("Total")
    )


def test_filters_and_paging(agent):
    memories = [
        {"content": "Red apples", "tags": ["fruit"], "project": "shop"},
        {"content": "Green apples", "tags": ["type:decision"], "project": "brand-new"},
        {"content": "Shared apples", "project": "global"},
    ]
    red, green, shared = agent.call("memory_batch_write", memories=memories).json["ids"]
    for filters, expected in [
        ({}, {red, green, shared}),
        ({"project": "shop"}, {red, shared}),
        ({"project": "global"}, {shared}),
        ({"project": "unheard-of"}, {shared}),
        ({"tags": ["FRUIT", "project:brand-new"]}, {red, green}),
        ({"type": "decision"}, {green}),
        ({"since": "2001-01-01", "until": "2999-01-01"}, {red, green, shared}),
        ({"until": "2001-01-01"}, set()),
    ]:
        assert set(found(agent, "apples", **filters)) == expected
        assert set(ids(agent.call("memory_list", **filters).json["items"])) == expected
    assert ids(agent.call("memory_list", page=2, pageSize=2).json["items"]) == [red]
    assert "not a date" in agent.refusal("memory_list", since="last week")


def test_repeats_merge_look_alikes_are_pointed_out_and_corrections_retire(agent):
    old = write(agent, "Our database is MySQL 8.", tags=["a"], project="shop")
    assert write(agent, "Our database is MySQL 8.", tags=["b"], project="shop") == old
    assert write(agent, "Our database is MySQL 8.", project="weather-cli") != old
    assert agent.call("memory_list", ids=[old]).json["items"][0]["tags"] == ["a", "b"]
    near = agent.call("memory_write", content="Our database is MySQL 9.", project="shop")
    assert f"similar to {old} " in near.notices
    new = write(agent, "We moved to Postgres.", supersedes=old)
    assert old not in found(agent, "which database")
    assert new in found(agent, "which database", project="shop")
    assert f"superseded by record {new}" in agent.refusal("memory_write", content="Oracle", supersedes=old)
    assert "superseded" in agent.call("get_memory_file", filePath=f"lorebank://records/{old}").notices


def test_bad_input_stores_nothing(agent):
    token = "ghp_" + "aB3" * 12
    refusal = agent.refusal("memory_batch_write", memories=[{"content": "fine"}, {"content": f"key {token}"}])
    assert "item 2" in refusal
    assert "GitHub token" in refusal
    assert token not in refusal
    assert "blank" in agent.refusal("memory_write", content=" ")
    assert "100,000" in agent.refusal("memory_write", content="x" * 100_001)
    assert "no record 77" in agent.refusal("memory_write", content="x", supersedes=77, project="not-made")
    assert agent.call("memory_status").json["total_count"] == 0
    assert "not-made" not in run("project", "list").stdout
    with stdio("--allow-secrets") as trusting:
        assert write(trusting, token)


def test_a_long_record_is_found_by_its_end_and_replies_keep_their_budget(agent):
    filler = "The warehouse is swept each morning before the first van. " * 300
    memories = [{"content": f"{n}. {filler} The safe's code word is marmalade{n}."} for n in range(3)]
    memories += [{"content": f"Van {n} leaves the warehouse early. " * 9} for n in range(60)]
    written = agent.call("memory_batch_write", memories=memories).json["ids"]
    answer = agent.call("memory_search", query="marmalade2")
    assert answer.json[0]["id"] == written[2]
    assert "marmalade2" in answer.json[0]["content"]
    assert len(answer.json) == 10
    assert len(answer) < 8000
    many = agent.call("memory_search", query="warehouse", limit=60)
    assert len(many) < 8000
    assert "left out" in many.notices
    assert len(agent.call("memory_search", query="warehouse", limit=60, max_tokens=50_000).json) == 60


@pytest.mark.parametrize("back_end", ["edge", "qdrant"])
def test_a_write_is_searchable_by_another_client_when_it_returns(back_end, request):
    env = request.getfixturevalue("qdrant_env") if back_end == "qdrant" else {}
    with stdio(env=env) as one, stdio(env=env) as other:
        for number in range(5):
            memory = write(one, f"The word is quokka{number}.", tags=[f"t{number}"])
            assert found(other, f"quokka{number}")[0] == memory
            assert found(other, "word", tags=[f"t{number}"], since="2001-01-01") == [memory]
        one.call("memory_update", id=memory, content="Now it is a numbat.")
        assert other.call("memory_search", query="numbat").json[0]["content"] == "Now it is a numbat."


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (("--model-path", "/nowhere"), "keyword only"),
        (("--qdrant-url", "http://127.0.0.1:1"), "not searchable yet"),
    ],
)
def test_a_write_succeeds_without_the_model_or_the_index_and_is_indexed_later(fault, said):
    with stdio(*fault) as agent:
        answer = agent.call("memory_write", content="Releases go out on Tuesdays.")
        assert said in answer.notices
    with stdio() as agent:
        assert eventually(lambda: found(agent, "which weekday do we ship?")) == [answer.json["id"]]


def test_merging_projects_moves_their_records(agent):
    memory = write(agent, "The word is quokka.", project="old-name")
    run("project", "merge", "old-name", "shop")
    assert found(agent, "quokka", project="shop") == [memory]
    assert write(agent, "The word is quokka.", project="old-name") == memory
