import json
import shutil

import pytest

from lorebank_core.embedding.minilm import MINILM
from lorebank_core.settings import Settings
from tests.stand_ins.service import KEY


@pytest.fixture(scope="session")
def weights_for_fastembed(model, tmp_path_factory):
    """A STAND-IN for a download: the built-in model's files, named as fastembed's entries expect."""
    folder = shutil.copytree(Settings().model_cache / MINILM.name, tmp_path_factory.mktemp("model") / "copy")
    (folder / MINILM.weights).rename(folder / "onnx/model.onnx")
    config = folder / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_max_length": 128}))
    return folder


@pytest.fixture
def endpoint(embeddings, monkeypatch):
    """The flags that name the stand-in, but for the model's name."""
    monkeypatch.setenv("LOREBANK_EMBEDDING_API_KEY", KEY)
    return "--embedding-url", f"{embeddings.url}/v1", "--embedding-model"
