"""What every model behind the Embedder seam must do."""

import math
import operator
from contextlib import closing
from functools import cache

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from lorebank_core.backends.providers import measured, open_embedder
from lorebank_core.embedding.minilm import MINILM, MiniLM
from lorebank_core.index.spec import requested_spec
from lorebank_core.settings import Settings
from tests.stand_ins.service import KEY
from tests.support.providers import real


@pytest.fixture(params=["built-in", "fastembed", "openai", "azure"])
def embedder(request, embeddings):
    given = {
        "built-in": {},
        # One of fastembed's own entries, with the built-in model's files for its weights.
        "fastembed": {
            "embedding_model": "snowflake/snowflake-arctic-embed-xs",
            "model_path": request.getfixturevalue("weights_for_fastembed"),
        },
        "openai": real("embedding_url", "embedding_model", "embedding_api_key")
        or {"embedding_url": f"{embeddings.url}/v1", "embedding_model": "short", "embedding_api_key": KEY},
        "azure": {"provider": "azure"}
        | (
            real("azure_openai_endpoint", "azure_openai_key", "azure_openai_deployment")
            or {"azure_openai_endpoint": embeddings.url, "azure_openai_key": KEY}
        ),
    }
    settings = Settings(**given[request.param])
    with closing(open_embedder(settings, measured(settings, requested_spec(settings, None)))) as embedder:
        embedder.load()
        yield embedder


def test_each_text_gets_its_own_unit_vector(embedder):
    texts = [f"Invoice number {n} was paid by card." for n in range(40)]
    texts[33] = "The cat sleeps on the warm windowsill."
    vectors = [each.vector for each in embedder.embed_passages(texts)]
    query = embedder.embed_query("where does the kitten nap?").vector
    assert embedder.state().ready
    assert {len(vector) for vector in [query, *vectors]} == {embedder.dimensions}
    assert [math.hypot(*vector) for vector in vectors] == pytest.approx([1] * 40, abs=1e-3)
    assert max(range(40), key=lambda at: sum(map(operator.mul, query, vectors[at]))) == 33


def test_nothing_an_empty_text_and_a_long_query_are_no_error(embedder):
    assert embedder.embed_passages([]) == []
    assert len(embedder.embed_passages(["", "数据库 🎉"])) == 2
    assert len(embedder.embed_query("word " * 2000).vector) == embedder.dimensions
    assert 100 < embedder.window().tokens <= 512


@given(
    st.text(
        st.sampled_from(" \n\t\x0b\x1c\x85\xa0\u0301.,-#[]SEPéİß数ab") | st.characters(codec="utf-8"),
        max_size=60,
    )
)
@example("Use [SEP] and [MASK]. " + "x" * 150)
def test_tokens_by_word_are_those_of_the_whole_text(text):
    tokenizer, count = built_in_tokenizer()
    assert count([text]) == [len(tokenizer.encode(text, add_special_tokens=False))]


@cache
def built_in_tokenizer():
    tokenizer = Tokenizer.from_file(str(Settings().model_cache / MINILM.name / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer, MiniLM(Settings().model_cache).window().count
