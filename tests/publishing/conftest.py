import pytest

from tests.publishing.clones import FILES, Clone
from tests.support.git import commit, git


@pytest.fixture
def remote(tmp_path):
    git(tmp_path / "shop.git", "init", "--bare", "--initial-branch", "main")
    git(tmp_path / "seed", "init", "--initial-branch", "main")
    commit(tmp_path / "seed", FILES, on="2025-01-10")
    git(tmp_path / "seed", "push", tmp_path / "shop.git", "main")
    return tmp_path / "shop.git"


@pytest.fixture
def ann(remote):
    with Clone.of(remote, "ann") as clone:
        yield clone


@pytest.fixture
def bob(remote):
    with Clone.of(remote, "bob") as clone:
        yield clone
