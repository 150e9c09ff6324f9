import secrets
from dataclasses import replace

import pytest

from lorebank_cli.wiring import open_app
from tests.support.clients import stdio
from tests.support.postgres import settings_for
from tests.support.records import OWNER


@pytest.fixture
def app(data_dir):
    """The facade on the database alone."""
    with open_app(settings_for(data_dir)) as app:
        yield app


@pytest.fixture
def call(app):
    """One call for a whole test, which therefore must not keep the layout that it began with."""
    return replace(app.resolve(OWNER), layout=None)


@pytest.fixture
def agent(projects):
    with stdio(projects, "--toolsets", "all", "--author", "ann") as agent:
        yield agent


@pytest.fixture
def project():
    """The test's own, so that on a shared server it sees no other test's records."""
    return f"project-{secrets.token_hex(4)}"
