"""Endpoints that are slow, or that fail on one text. The service is a stand-in."""

import time
from contextlib import closing

import pytest

from lorebank_core.backends import providers
from lorebank_core.embedding import remote
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import Settings
from lorebank_core.system.cancellation import time_limit
from tests.stand_ins.service import KEY, require
from tests.support import eventually, write
from tests.support.clients import connect
from tests.support.processes import gateway, run_json, status_code

pytestmark = pytest.mark.slow


@pytest.fixture
def embedder(embeddings):
    spec = IndexSpec("openai", "plain", 384, f"{embeddings.url}/v1")
    with closing(providers.open_embedder(Settings(embedding_api_key=KEY), spec)) as embedder:
        yield embedder


def refuse(embeddings, word, status):
    answer = embeddings.answer

    def refusing(method, path, query, headers, body):
        require(not any(word in text for text in body["input"]), "unsupported value: NaN", status)
        return answer(method, path, query, headers, body)

    embeddings.answer = refusing


@pytest.mark.parametrize("status", [400, 500])
def test_the_texts_beside_a_refused_one_get_their_vectors(embeddings, embedder, status):
    refuse(embeddings, "zqbad", status)
    vectors = embedder.embed_passages(["one", "zqbad " * 30, "three"])
    assert [len(each.vector) for each in vectors] == [384, 0, 384]
    with pytest.raises(ModelUnavailableError, match="this query"):
        embedder.embed_query("zqbad")
    assert embedder.state().ready


def test_an_endpoint_that_refuses_every_text_is_down(embeddings, embedder):
    refuse(embeddings, "", 400)
    with pytest.raises(ModelUnavailableError):
        embedder.embed_passages(["one"])
    assert embedder.state().problem


def test_a_failure_of_a_moment_costs_no_text_its_vector(embeddings, embedder):
    embeddings.faults.append((500, {}))
    assert embedder.embed_passages(["one"])[0].vector


def test_a_refused_record_or_passage_is_named_and_holds_up_no_other(embeddings, endpoint, bank):
    refuse(embeddings, "zqbad", 500)
    write(bank, {"odd.md": "# Fine\n\nThe dog barks.\n\n# zqbad\n\nA numbat.\n"})
    with gateway(bank, *endpoint, "plain") as url, connect(f"{url}/mcp") as agent:
        assert "refuses the text of 1" in agent.call("memory_write", content="zqbad quokka").notices
        assert not agent.call("memory_write", content="The cat naps by the window.").notices
        eventually(agent.is_settled)
        assert "cat naps" in agent.call("memory_search", query="sleeping kitten", limit=1).text
        assert agent.finds("quokka")
        assert agent.finds("numbat")
        assert status_code(f"{url}/ready") == 200
        assert "lorebank://records/1" in agent.call("memory_status").notices
        status = run_json("status", bank)
    assert [each["path"] for each in status["warnings"]] == [str(bank / "odd.md"), "lorebank://records/1"]
    assert status["pending_records"] == status["awaiting_vectors"] == 0


class Clock:
    """A stand-in for the embedder's clock, which only the endpoint's work moves."""

    now = 0.0

    def monotonic(self):
        return self.now


@pytest.mark.parametrize(("seconds_for_a_text", "last_size"), [(0.01, 16), (2.3, 1)])
def test_batches_fit_the_endpoints_speed(embeddings, embedder, monkeypatch, seconds_for_a_text, last_size):
    clock, sizes = Clock(), []

    def work():
        sizes.append(len(embeddings.requests[-1][3]["input"]))
        clock.now += sizes[-1] * seconds_for_a_text

    monkeypatch.setattr(remote, "time", clock)
    embeddings.on_request = work
    assert all(each.vector for each in embedder.embed_passages(["a"] * 30))
    assert sizes[-1] == last_size


def test_loading_may_take_longer_than_a_query_is_given(embeddings, embedder, monkeypatch):
    monkeypatch.setattr(remote, "_QUERY_SECONDS", 0.5)
    monkeypatch.setattr(remote, "_COOLDOWN_SECONDS", 0)
    monkeypatch.setattr(remote, "_MAX_COOLDOWN_SECONDS", 0)
    embeddings.on_request = lambda: time.sleep(1.5)
    with pytest.raises(ModelUnavailableError, match="did not answer"):
        embedder.embed_query("why")
    embedder.load()
    assert embedder.state().ready


def test_a_writer_that_cannot_wait_does_not_take_the_model_from_the_others(embeddings, embedder):
    embedder.load()
    embeddings.on_request = lambda: time.sleep(1.5)
    with time_limit(0.5), pytest.raises(ModelUnavailableError):
        embedder.embed_passages(["one"])
    assert embedder.state().ready
