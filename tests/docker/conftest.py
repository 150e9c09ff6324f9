import shutil
import subprocess

import pytest
from filelock import FileLock

from tests.support import ROOT


@pytest.fixture(scope="session", autouse=True)
def images(tmp_path_factory):
    if not shutil.which("docker") or subprocess.run(["docker", "info"], capture_output=True).returncode:
        pytest.skip("no Docker engine answers")
    with FileLock(tmp_path_factory.getbasetemp().parent / "lorebank-images.lock"):
        subprocess.run([ROOT / "deploy/stack.sh", "images"], check=True)
