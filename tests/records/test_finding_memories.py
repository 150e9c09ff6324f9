"""Searching and listing memories: filters, budgets, and how soon a write is found."""

import pytest

from tests.support import eventually
from tests.support.clients import stdio
from tests.support.processes import free_port

APPLES = {
    "red": {"content": "Red apples", "tags": ["fruit"], "project": "shop"},
    "green": {"content": "Green apples", "tags": ["type:decision"], "project": "brand-new"},
    "shared": {"content": "Shared apples", "project": "global"},
}


def ids(items):
    return [item["id"] for item in items]


def found(agent, query, **arguments):
    return ids(agent.call("memory_search", query=query, **arguments).json)


@pytest.fixture(scope="module")
def apples(shared_agent):
    """Their ids, by their names."""
    written = shared_agent.call("memory_batch_write", memories=list(APPLES.values())).json["ids"]
    return dict(zip(APPLES, written, strict=True))


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({}, ["red", "green", "shared"]),
        ({"project": "shop"}, ["red", "shared"]),
        ({"project": "global"}, ["shared"]),
        ({"project": "unheard-of"}, ["shared"]),
        ({"tags": ["FRUIT", "project:brand-new"]}, ["red", "green"]),
        ({"type": "decision"}, ["green"]),
        ({"since": "2001-01-01", "until": "2999-01-01"}, ["red", "green", "shared"]),
        ({"until": "2001-01-01"}, []),
    ],
    ids=str,
)
def test_a_filter_means_the_same_to_a_search_and_a_list(shared_agent, apples, filters, names):
    expected = {apples[name] for name in names}
    assert set(found(shared_agent, "apples", **filters)) == expected
    assert set(ids(shared_agent.call("memory_list", **filters).json["items"])) == expected


def test_the_last_page_has_the_oldest(shared_agent, apples):
    assert ids(shared_agent.call("memory_list", page=2, pageSize=2).json["items"]) == [apples["red"]]


def test_a_date_in_words_is_refused(shared_agent):
    assert "not a date" in shared_agent.refusal("memory_list", since="last week")


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    """A client of a store with three long records, which are its first, and sixty short ones."""
    filler = "The warehouse is swept each morning before the first van. " * 300
    memories = [{"content": f"{n}. {filler} The safe's code word is marmalade{n}."} for n in range(3)]
    memories += [{"content": f"Van {n} leaves the warehouse early. " * 9} for n in range(60)]
    with stdio("--data-dir", tmp_path_factory.mktemp("warehouse")) as agent:
        agent.call("memory_batch_write", memories=memories)
        yield agent


def test_a_long_record_is_found_by_its_end_within_the_budget(warehouse):
    answer = warehouse.call("memory_search", query="marmalade2")
    assert answer.json[0]["id"] == 3
    assert "marmalade2" in answer.json[0]["content"]
    assert len(answer.json) == 10
    assert len(answer) < 8000


def test_hits_past_the_budget_are_left_out_with_a_notice(warehouse):
    answer = warehouse.call("memory_search", query="warehouse", limit=60)
    assert len(answer) < 8000
    assert "left out" in answer.notices


def test_a_caller_can_raise_the_budget(warehouse):
    assert len(warehouse.call("memory_search", query="warehouse", limit=60, max_tokens=50_000).json) == 60


@pytest.mark.parametrize("back_end", ["edge", "qdrant"])
def test_a_write_is_searchable_by_another_client_when_it_returns(back_end, request):
    env = request.getfixturevalue("qdrant_env") if back_end == "qdrant" else {}
    with stdio(env=env) as one, stdio(env=env) as other:
        for number in range(5):
            memory = one.call(
                "memory_write", content=f"The word is quokka{number}.", tags=[f"t{number}"]
            ).json["id"]
            assert found(other, f"quokka{number}")[0] == memory
            assert found(other, "word", tags=[f"t{number}"], since="2001-01-01") == [memory]
        one.call("memory_update", id=memory, content="Now it is a numbat.")
        assert other.call("memory_search", query="numbat").json[0]["content"] == "Now it is a numbat."


@pytest.mark.parametrize(
    ("flag", "value", "said"),
    [
        ("--model-path", "/nowhere", "keyword only"),
        ("--qdrant-url", "http://127.0.0.1:{closed_port}", "not searchable yet"),
    ],
    ids=["model", "index"],
)
def test_a_write_succeeds_without_the_model_or_the_index_and_is_indexed_later(flag, value, said):
    with stdio(flag, value.format(closed_port=free_port())) as agent:
        answer = agent.call("memory_write", content="Releases go out on Tuesdays.")
        assert said in answer.notices
    with stdio() as agent:
        assert eventually(lambda: found(agent, "which weekday do we ship?")) == [answer.json["id"]]
