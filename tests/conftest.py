import os
import shutil
import sys
from contextlib import closing

import hypothesis
import pytest

from lorebank_core.embedding.minilm import DIMENSIONS, MiniLM
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.settings import Settings
from lorebank_core.store.store import open_store
from tests.support import LOREBANK, ROOT, SHARED_DATA, forks
from tests.support.clients import stdio
from tests.support.postgres import settings_for
from tests.support.processes import free_port

pytest_plugins = ["tests.support.servers", "tests.support.providers"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.register_profile("long", max_examples=10_000, deadline=None, database=None)
hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts another server, or a stand-in for one, is slow."""
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = {*item.fixturenames, *(each for each in given if isinstance(each, str))}
        if names & {"postgres", "postgresql", "qdrant", "qdrant_url", "redis_url", "azure", "azure_search"}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            is_setting = name.startswith(("LOREBANK_", "MEMORYEXCHANGE_", "COPILOT_", "MEMEXA_"))
            if is_setting and not name.endswith(("_MODEL_CACHE", "_IMAGE")):
                patch.delenv(name)
        patch.delenv("CLAUDE_PROJECT_DIR", raising=False)
        home = tmp_path_factory.mktemp("settings")
        patch.setenv("LOREBANK_CONFIG", str(home / "config.toml"))
        patch.setenv("LOREBANK_DATA_DIR", str(home / "data"))
        patch.setenv("XDG_DATA_HOME", str(home))  # For a Settings() that a test makes itself.
        patch.chdir(home)
        yield


@pytest.fixture(scope="session", autouse=True)
def _forks(_no_settings_of_the_developer):
    with forks.serving(LOREBANK, sys.executable, Settings().model_cache), forks.for_hosts():
        yield


@pytest.fixture
def cold_starts():
    """Every process that the test starts is a new interpreter, as it is for a user."""
    with forks.switched_off():
        yield


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBANK_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def store(data_dir):
    """A look at the test's database from below the facade."""
    with closing(open_store(settings_for(data_dir))) as store:
        yield store


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A scratch home, on a machine with no client installed and no gateway."""
    monkeypatch.setenv("LOREBANK_MODEL_CACHE", str(Settings().model_cache))
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE_", "CLINE_", "CODEX_", "GEMINI_")):
            monkeypatch.delenv(name)
    (folder := tmp_path / "Ann Lee").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    monkeypatch.setenv("LOREBANK_CONFIG", str(folder / "config.toml"))
    (folder / "config.toml").write_text(f"port = {free_port()}\n")
    return folder


@pytest.fixture(scope="session")
def model():
    embedder = MiniLM(Settings().model_cache)
    embedder.load()
    return embedder


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A copy to read from. Serving the originals would read this repository's whole history each time."""
    return shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("copy") / "examples")


@pytest.fixture
def projects(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "projects")


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def shared_agent(examples, shared_store):
    """One server on the examples for a whole module, whose tests must keep out of each other's way."""
    with stdio(examples, "--data-dir", shared_store, "--toolsets", "all", "--author", "ann") as agent:
        yield agent


@pytest.fixture
def bank(tmp_path):
    folder = tmp_path / "notes" / "memory-bank"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def edge_index(data_dir):
    with closing(EdgeIndex(data_dir, "test", DIMENSIONS)) as index:
        yield index


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the outside data sets are absent; set BENCHMARK_DATA to their folder")
    return SHARED_DATA
