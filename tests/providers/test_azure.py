"""Azure AI Search and Azure OpenAI, as STAND-INS. The contract suites cover the rest."""

import os
from contextlib import ExitStack, closing

import pytest

from lorebank_core.backends.providers import open_index
from lorebank_core.errors import IndexUnavailableError, RefusedError
from lorebank_core.index.protocol import Filter, Point, Upsert, point_id
from lorebank_core.index.spec import IndexSpec
from tests.stand_ins.service import KEY
from tests.support import eventually, write
from tests.support.clients import connect_with, stdio
from tests.support.processes import gateway, run, running
from tests.support.providers import azure_settings
from tests.support.team import new_token

pytestmark = pytest.mark.slow


@pytest.fixture
def index(azure_search):
    with closing(open_index(azure_settings(azure_search), "ours", IndexSpec())) as index:
        yield index


def points(count, **payload):
    return [Upsert([Point(point_id(n), {"scope": "a", **payload}) for n in range(count)])]


def writes(service):
    return [len(body["value"]) for _, _, path, body in service.requests if path.endswith("search.index")]


def test_only_the_failed_documents_of_a_207_are_sent_again(azure_search, index):
    azure_search.item_faults += [503, 200, 409]
    index.apply(points(5))
    assert index.count(Filter()) == 5
    assert writes(azure_search) == [5, 2]
    azure_search.item_faults.append(400)
    with pytest.raises(RefusedError, match="refused a document"):
        index.apply(points(5))


def test_large_writes_are_split_and_a_late_one_is_waited_for(azure_search, index):
    azure_search.delay, azure_search.page_size = 1, 7
    index.apply(points(20, text="数" * 400_000))
    assert len(writes(azure_search)) > 1
    assert len(index.scan(Filter(), ["scope"])) == 20


def test_of_two_writes_to_one_document_the_last_is_waited_for(azure_search, index, monkeypatch):
    delays = iter([0, 0.5])
    monkeypatch.setattr(type(azure_search), "delay", property(lambda _: next(delays)), raising=False)
    index.apply([*points(1, stage="writing"), *points(1, stage="done")])
    assert [point.payload["stage"] for point in index.scan(Filter())] == ["done"]


def test_throttling_is_sat_out_and_a_lost_index_is_made_again(azure_search, index):
    index.apply(points(1))
    azure_search.faults += [(503, {"Retry-After": "1"})]
    assert index.count(Filter()) == 1
    assert azure_search.requests[-1][0] - azure_search.requests[-2][0] >= 1
    azure_search.indexes.clear()
    assert index.count(Filter()) == 0


def test_an_index_that_we_did_not_make_is_never_touched(azure_search, index):
    azure_search.create({"name": "ours", "fields": [{"name": "Id", "type": "Edm.String", "key": True}]})
    for action in (lambda: index.apply(points(1)), index.drop):
        with pytest.raises(IndexUnavailableError, match="left untouched"):
            action()
    assert {method for _, method, _, _ in azure_search.requests} == {"GET"}


def test_memory_exchanges_flags_index_and_search_files_and_records(azure_search, embeddings, projects):
    line = ["--toolsets", "all", "--source-path", projects / "shop", "--provider", "Azure", "--build-index"]
    line += [
        "--azure-search-endpoint",
        azure_search.url,
        "--azure-search-key",
        KEY,
        "--index-name",
        "Team Notes",
    ]
    env = {"MEMORYEXCHANGE_AZURE_OPENAI_ENDPOINT": embeddings.url, "MEMORYEXCHANGE_AZURE_OPENAI_APIKEY": KEY}
    with stdio(*line, env=env) as agent:
        eventually(agent.is_settled)
        assert agent.search("double charge").names[0] == "payments.md"
        agent.call("memory_write", content="The cat naps by the window.", tags=["it's"])
        agent.call("add_decision", decision="Kittens sleep indoors")
        for filters, count in [
            ({}, 2),
            ({"tags": ["it's"]}, 1),
            ({"type": "decision"}, 1),
            ({"until": "2020-01-01"}, 0),
        ]:
            assert len(agent.call("memory_search", query="sleepy pet", **filters).json) == count
    [(name, index)] = azure_search.indexes.items()
    assert name.startswith("team-notes-")
    assert index.fields["dense"]["dimensions"] == 1536


def test_the_stack_runs_on_it_and_tokens_keep_their_scope(azure_env, redis_url, projects, data_dir):
    env = azure_env | {"LOREBANK_REDIS_URL": redis_url}
    write(projects, {"vault/a.md": "# Vault\n\nThe word is quokka.\n"})
    tokens = new_token(data_dir, "ann"), new_token(data_dir, "bob", project="shop")
    with ExitStack() as stack:
        for command in (["indexer", projects], ["worker"]):
            stack.enter_context(running(*command, env=env))
        url = stack.enter_context(gateway(projects, env=env))
        ann, bob = (stack.enter_context(connect_with(token, f"{url}/mcp")) for token in tokens)
        eventually(ann.is_settled)
        ann.call("memory_write", content="A quokka again.", project="vault")
        assert len([line for line in ann.search("quokka").text.splitlines() if "quokka" in line]) >= 2
        assert bob.finds("idempotency")
        assert bob.misses("quokka")


def test_a_wrong_search_key_is_named_but_not_shown(azure_env, projects):
    env = os.environ | azure_env | {"LOREBANK_AZURE_SEARCH_KEY": "wrong-secret"}
    said = run("search", "x", projects, "--debug", env=env, status=1).stderr
    assert "LOREBANK_AZURE_SEARCH_KEY" in said
    assert "wrong-secret" not in said
