"""A server that is given no folder, and is started where its client does not work."""

from contextlib import closing

import pytest
from mcp import types

from lorebank_core.store.store import Store
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.git import repository
from tests.support.workspace import Served

FILES = {"notes.md": "The word is quokka.", "drafts/plan.md": "The word is wombat."}


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "code/shop", files=FILES)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_it_searches_the_repository_of_the_clients_root(root, tmp_path, mode):
    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri())])

    with stdio(cwd=tmp_path, mode=mode, list_roots_callback=roots) as agent:
        eventually(lambda: agent.finds("quokka"))
        assert "Context of shop" in agent.call("get_context").text


def test_exclusions_hold_there_and_a_folder_without_git_is_not_served(root, tmp_path, data_dir):
    with closing(Store(data_dir / "lorebank.db")) as store:
        served = Served(store, exclude=["drafts"])
        assert served.files_of(served.call_from(root.parent)) == []
        assert served.files_of(served.call_from(root)) == [root / "notes.md"]


def test_a_server_that_was_given_a_folder_keeps_to_it(root, tmp_path, data_dir):
    with closing(Store(data_dir / "lorebank.db")) as store:
        served = Served(store, directory=repository(tmp_path / "blog", files=FILES))
        served.call_from(root)
        assert served.names == ["blog"]
