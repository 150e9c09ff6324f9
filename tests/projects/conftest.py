import pytest

from tests.support.git import repository
from tests.support.workspace import Served


@pytest.fixture
def serve(store):
    """Discovers folders as a server does when it starts, on the test's one store."""
    return lambda directory=None, **settings: Served(store, directory=directory, **settings)


@pytest.fixture
def code(tmp_path):
    (folder := tmp_path / "code").mkdir()
    return folder


@pytest.fixture
def shop(code):
    """One of two repositories in `code`, both with a bank."""
    for name, fact in (("shop", "Orders are kept in Postgres."), ("blog", "Posts are kept in SQLite.")):
        bank = {"memory-bank/activeContext.md": f"# Now\n\n{fact}\n"}
        repository(code / name, f"git@example.com:acme/{name}.git", bank)
    return code / "shop"
