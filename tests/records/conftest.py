import pytest

from lorebank_cli.wiring import open_records
from lorebank_core.settings import Settings
from tests.support.clients import stdio


@pytest.fixture
def store(data_dir):
    with open_records(Settings(data_dir=data_dir)) as store:
        yield store


@pytest.fixture
def agent(projects):
    with stdio(projects, "--toolsets", "all", "--author", "ann") as agent:
        yield agent
