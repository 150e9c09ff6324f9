from pathlib import Path

import pytest

from tests.clients.claude_code import ClaudeCode
from tests.clients.codex import Codex
from tests.clients.home import Home
from tests.clients.isolation import obstacle
from tests.support.processes import run

CLIENTS = {"claude-code": ClaudeCode, "codex": Codex}


@pytest.fixture(scope="session", params=list(CLIENTS))
def client(request):
    if reason := obstacle():
        pytest.skip(f"no network namespace can be made: {reason}")
    return CLIENTS[request.param]()


@pytest.fixture(scope="session")
def model_cache():
    """Filled beforehand, for there is no network where the clients run."""
    return Path(run("model", "download").stdout.strip()).parent


@pytest.fixture(scope="module")
def home(client, model_cache, tmp_path_factory):
    """A scratch home after `lorebank configure ~/code --yes`, which a module's tests share."""
    return Home(tmp_path_factory.mktemp("home"), client, model_cache)
