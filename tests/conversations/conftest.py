import shutil
from contextlib import ExitStack, closing
from itertools import count

import pytest

from lorebank_core.store.store import Store
from tests.support.collecting import Collected
from tests.support.git import commit, git

GIT = shutil.which("git")


@pytest.fixture(autouse=True)
def _scratch_home(home):
    """No test here may see the conversations of whoever runs it."""
    (home / "bin").mkdir()
    (home / "bin/git").symlink_to(GIT)


@pytest.fixture
def shop(tmp_path):
    files = {"README.md": "# Shop\n\nIt sells tea.", "src/pay.py": "def charge_card_once(): ..."}
    git(folder := tmp_path / "code/my shop", "init", "--initial-branch", "main")
    git(folder, "remote", "add", "origin", "https://example.com/acme/shop")
    commit(folder, files, on="2026-03-01")
    return folder


@pytest.fixture
def new_destination(tmp_path):
    """Makes a `Collected`, each time with a new store."""
    numbers = count()
    with ExitStack() as stack:

        def make(*project_of):
            store = Store(tmp_path / f"stores/{next(numbers)}/lorebank.db")
            return Collected(stack.enter_context(closing(store)), *project_of)

        yield make


@pytest.fixture
def found(new_destination):
    return new_destination()
