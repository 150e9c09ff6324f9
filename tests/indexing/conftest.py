import pytest

from tests.support.rig import Rig


@pytest.fixture(params=["edge", "qdrant", "azure"])
def index(request):
    return request.getfixturevalue(f"{request.param}_index")


@pytest.fixture
def rig(bank, index, model):
    return Rig(bank, index, model)
