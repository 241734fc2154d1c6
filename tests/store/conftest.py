import pytest

from operator_app.sandbox import RedisServer
from operator_app.store import membership, runs


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture
def long_leases(monkeypatch):
    """Nothing sends heartbeats for a `Stage`, so its leases must end only when the test says so."""
    monkeypatch.setattr(runs, "LEASE", 3600)
    for role in membership.LEASES:
        monkeypatch.setitem(membership.LEASES, role, 3600)
