import pytest

from tests.rows.shops import opened
from tests.support.driver import add_namespace
from tests.support.rig import Rig


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def running(request, sandbox, empty_database, tmp_path_factory):
    with (
        Rig(sandbox, empty_database, tmp_path_factory.mktemp("rig")) as rig,
        opened(rig, request.param, "stores counters kiosks stalls") as shops,
    ):
        shops.elsewhere = add_namespace(rig, "elsewhere")
        yield shops.start()


@pytest.fixture
def shops(running):
    running.settle()
    yield running
    running.empty()
