import pytest

from operator_app.sandbox import MySqlServer
from tests.external.mysql import Database


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with MySqlServer(tmp_path_factory.mktemp("mysql")) as server:
        yield Database(server)


@pytest.fixture(scope="session")
def operator_sandbox(sandbox):
    return sandbox
