"""Fixtures for web services: those that TEST_AZURE_* and TEST_EMBEDDING_* name, or else stand-ins."""

import os
from contextlib import closing

import pytest

from lorebank_core.backends.providers import open_index
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import Settings
from tests.stand_ins.azure_search import AzureSearch
from tests.stand_ins.embeddings import Embeddings
from tests.stand_ins.service import KEY


def real(*names):
    """The settings of a real service, if all their variables are set."""
    found = {name: os.environ.get(f"TEST_{name.upper()}") for name in names}
    return found if all(found.values()) else None


def azure_settings(service):
    return Settings(provider="azure", azure_search_endpoint=service.url, azure_search_key=KEY)


@pytest.fixture
def azure_search():
    with closing(AzureSearch()) as service:
        yield service


@pytest.fixture
def embeddings(model):
    with closing(Embeddings(model)) as service:
        yield service


@pytest.fixture
def azure_index(azure_search, namespace):
    settings = azure_settings(azure_search)
    if given := real("azure_search_endpoint", "azure_search_key"):
        settings = Settings(provider="azure", **given)
    with closing(open_index(settings, namespace, IndexSpec())) as index:
        yield index
        index.drop()


@pytest.fixture
def azure_env(azure_search, embeddings):
    return {
        "LOREBANK_PROVIDER": "azure",
        "LOREBANK_AZURE_SEARCH_ENDPOINT": azure_search.url,
        "LOREBANK_AZURE_SEARCH_KEY": KEY,
        "LOREBANK_AZURE_OPENAI_ENDPOINT": embeddings.url,
        "LOREBANK_AZURE_OPENAI_KEY": KEY,
    }
