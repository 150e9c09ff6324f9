import shutil

import pytest

GIT = shutil.which("git")


@pytest.fixture(autouse=True)
def _scratch_home(home):
    """No test here may see the conversations of whoever runs it."""
    (home / "bin").mkdir()
    (home / "bin/git").symlink_to(GIT)
