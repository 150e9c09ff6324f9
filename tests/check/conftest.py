import shutil

import pytest

from tests.check.shop import CODE, NOTES
from tests.support.git import git, repository


@pytest.fixture(scope="session")
def _shop(tmp_path_factory):
    folder = repository(tmp_path_factory.mktemp("check") / "shop", files=CODE | NOTES)
    git(folder, "switch", "--create", "work")
    return folder


@pytest.fixture
def shop(_shop, tmp_path):
    """A repository whose notes are right, on a new branch from `main`."""
    return shutil.copytree(_shop, tmp_path / "shop")
