"""Models behind an endpoint, and fastembed's. The services are stand-ins."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from lorebank_core.backends.providers import open_embedder
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import Settings
from tests.stand_ins.service import KEY
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.processes import free_port, run, run_json


def remote(embeddings, name="plain"):
    spec = IndexSpec("openai", name, 384, f"{embeddings.url}/v1")
    return closing(open_embedder(Settings(embedding_api_key=KEY), spec))


def test_it_waits_as_long_as_it_is_told_and_tries_again(embeddings):
    embeddings.faults += [(429, {"Retry-After": "1"}), (503, {})]
    with remote(embeddings) as embedder:
        assert len(embedder.embed_query("x").vector) == 384
    first, second, _ = (request[0] for request in embeddings.requests)
    assert second - first >= 1


def test_a_long_retry_after_is_kept_without_holding_up_the_caller(embeddings):
    embeddings.faults.append((429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    with remote(embeddings) as embedder:
        for _ in range(2):
            with pytest.raises(ModelUnavailableError, match="429"):
                embedder.embed_query("x")
    assert len(embeddings.requests) == 1


def test_a_text_beyond_the_endpoints_window_is_cut_and_prefixes_are_added(embeddings):
    embeddings.longest_text = 300
    with remote(embeddings, "nomic-embed-text") as embedder:
        assert len(embedder.embed_passages(["short", "long " * 200])) == 2
        embedder.embed_query("why")
    texts = [text for text in embeddings.embedded if text != "probe"]
    assert [texts[0], texts[-1]] == ["search_document: short", "search_query: why"]
    assert texts[-2].startswith("search_document: long")
    assert 100 < len(texts[-2]) <= 300


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"LOREBANK_EMBEDDING_API_KEY": "wrong-secret"}, "refuses our key. Check --embedding-api-key"),
        ({"LOREBANK_EMBEDDING_API_KEY": "", "OPENAI_API_KEY": KEY}, "needs a key"),
        ({"LOREBANK_EMBEDDING_URL": "http://ann:wrong-secret@127.0.0.1:{port}/v1"}, "cannot be reached"),
        ({"LOREBANK_EMBEDDING_URL": "{url}"}, "ends in /v1"),
        ({"LOREBANK_EMBEDDING_MODEL": "typo"}, "Check the name 'typo'"),
        ({"LOREBANK_EMBEDDING_MODEL": ""}, "needs --embedding-model"),
        ({"LOREBANK_EMBEDDING_DIMENSIONS": "99"}, "gives 384 dimensions for plain, not 99"),
        (
            {"LOREBANK_EMBEDDING_URL": "", "LOREBANK_EMBEDDING_MODEL": "bge-small"},
            "Did you mean BAAI/bge-small",
        ),
        ({"LOREBANK_PROVIDER": "azure"}, "needs --azure-search-endpoint"),
    ],
)
def test_a_wrong_setting_gets_one_message_without_the_key_and_is_not_recorded(
    embeddings, projects, data_dir, change, advice
):
    env = {"URL": "{url}/v1", "MODEL": "plain", "API_KEY": KEY}
    env = {f"LOREBANK_EMBEDDING_{name}": value for name, value in env.items()} | change
    env = {name: value.format(url=embeddings.url, port=free_port()) for name, value in env.items()}
    [message] = run("index", projects, env=os.environ | env, status=1).stderr.splitlines()
    assert advice in message
    assert "wrong-secret" not in message
    assert KEY not in message
    assert not any(b'"openai"' in file.read_bytes() for file in data_dir.glob("lorebank.db*"))


@pytest.mark.slow
def test_through_an_outage_writes_are_kept_and_keywords_answer(embeddings, endpoint, projects):
    with stdio(projects, *endpoint, "short") as agent:
        eventually(agent.is_settled)
        embeddings.is_down = True
        assert "keyword only" in agent.call("memory_write", content="The cat naps by the window.").notices
        assert "cannot be reached" in agent.search("idempotency").notices
        embeddings.is_down = False
        eventually(agent.is_settled)
        assert "cat naps" in agent.call("memory_search", query="sleeping kitten").text
        embeddings.models["short"] = lambda vector: vector
        assert "gives 384 dimensions for short, not 256" in agent.search("idempotency").notices


def test_a_fastembed_model_has_its_own_window(weights_for_fastembed, bank):
    (bank / "long.md").write_text("# Long\n\n" + "The cat naps by the window.\n" * 30)
    own = ("--embedding-model", "Snowflake/snowflake-arctic-embed-xs", "--model-path", weights_for_fastembed)
    status = run_json("index", bank, *own)
    assert (status["model"], status["chunks"]) == ("snowflake/snowflake-arctic-embed-xs", 2)
    assert run_json("index", bank, "--data-dir", bank.parent / "other")["chunks"] == 1


@pytest.mark.slow
def test_without_their_settings_the_providers_are_not_loaded(projects):
    script = (
        "import sys; from lorebank_cli.main import run; run();"
        "names = 'index.azure', 'web_api', 'embedding.remote', 'qdrant_client';"
        "print([module for module in sys.modules if module.endswith(names)])"
    )
    done = subprocess.run([sys.executable, "-c", script, "index", projects], capture_output=True, text=True)
    assert done.stdout.endswith("[]\n")
