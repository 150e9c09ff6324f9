import os
import pickle
from pathlib import Path

import pytest
from filelock import FileLock

from tests.compatibility.releases import RELEASES, Release, build_wheel
from tests.compatibility.sandbox import Sandbox
from tests.compatibility.store import write_store
from tests.support import LOREBANK, ROOT, forks
from tests.support.processes import run, run_json


def pytest_itemcollected(item):
    # Whichever test comes first also waits for the installation.
    item.add_marker(pytest.mark.timeout(600))


def pytest_generate_tests(metafunc):
    """Behaviour is compared with the latest release, which was compared with the one before.

    A module about what releases leave behind names its releases in `AGAINST`.
    """
    if "release" in metafunc.fixturenames:
        commits = getattr(metafunc.module, "AGAINST", RELEASES[:1])
        metafunc.parametrize("release", commits, indirect=True, scope="session")


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Makes a thing in a folder of its own, once for all the workers of this run."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def made(name, make):
        result = shared / f"{name}.pickle"
        with FileLock(shared / f"{name}.lock"):
            if not result.exists():
                result.write_bytes(pickle.dumps(make(tmp_path_factory.mktemp(name))))
        return pickle.loads(result.read_bytes())

    return made


@pytest.fixture(scope="session")
def release(request):
    release = Release(request.param).install()
    with forks.serving(release.environment.program, release.environment.python):
        yield release


@pytest.fixture(scope="session")
def model_cache(release, once):
    def fill(_):
        cache = run_json("config", "get", "model-cache")["model-cache"]
        for program in (release.environment.program, LOREBANK):
            run("model", "download", "--model-cache", cache, command=program)
        return Path(cache)

    return once(f"models-{release.commit}", fill)


@pytest.fixture(scope="session")
def store(release, model_cache, once):
    def write(folder):
        return write_store(Sandbox(folder, release.environment.program, model_cache).create())

    return once(f"store-{release.commit}", write)


@pytest.fixture(scope="session")
def upgrade(once):
    """Replaces the package in an environment with today's."""
    wheel = once("wheel", lambda folder: build_wheel(ROOT, folder))
    return lambda environment: environment.install(wheel, ROOT / "requirements.lock")


@pytest.fixture
def old(tmp_path, release, model_cache):
    sandbox = Sandbox(tmp_path / "old", release.environment.program, model_cache).create()
    yield sandbox
    sandbox.wait_until_closed()


@pytest.fixture
def today(tmp_path, model_cache):
    sandbox = Sandbox(tmp_path / "today", Path(LOREBANK), model_cache).create()
    yield sandbox
    sandbox.wait_until_closed()
