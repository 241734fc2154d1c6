import pytest

from operator_app.sandbox import Sandbox
from tests.support.rig import Rig, install_widgets, migrated_database


@pytest.fixture(scope="session")
def sandbox():
    """Shared by all tests. One that restarts a server starts a sandbox or a Redis of its own."""
    with Sandbox(audit=True) as running:
        install_widgets(running)
        yield running


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    return migrated_database(tmp_path_factory.mktemp("database"))


@pytest.fixture
def rig(sandbox, empty_database, tmp_path):
    with Rig(sandbox, empty_database, tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def module_rig(sandbox, empty_database, tmp_path_factory):
    """For tests that can share one running operator, which saves each of them its start."""
    with Rig(sandbox, empty_database, tmp_path_factory.mktemp("rig")) as made:
        yield made
