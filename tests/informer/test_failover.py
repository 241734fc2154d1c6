"""Informers share the sources and stand in for each other (G4)."""

import signal

import pytest

from operator_app.sandbox import free_port
from tests.support.faults import (
    MIRROR,
    cached,
    holders,
    is_full_list,
    is_synced,
    join,
    probe,
    probe_fails,
    probe_passes,
    requests,
    serves,
)
from tests.support.journal import ConfigMap, config_map
from tests.support.proxy import TcpProxy
from tests.support.rig import until

IMPATIENT = """
from operator_app.informer import process
process.STALLED_AFTER = 2  # Less than a call to Redis may take.
"""


@pytest.fixture(scope="module")
def way_to_redis(sandbox):
    with TcpProxy(sandbox.redis_port) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def running(module_rig, way_to_redis):
    module_rig.probes = free_port()
    module_rig.define(MIRROR + IMPATIENT)
    module_rig.informer(
        REDIS_URL=f"redis://127.0.0.1:{way_to_redis.port}", OPERATOR_PROBE_ADDRESS=str(module_rig.probes)
    )
    module_rig.informer()
    module_rig.worker()
    return module_rig


@pytest.fixture
def rig(running):
    """Both informers hold a source."""
    join(running, *(process.start() for process in running.processes))
    until(lambda: is_synced(running) and len(holders(running)) == 2, "the informers to share the sources")
    return running


def test_informers_share_the_sources_with_one_watch_each(rig):
    serves(rig)

    def watched():
        return sorted(watch.resource for watch in rig.proxy.open_watches() if watch.namespace)

    until(lambda: watched() == ["configmaps", "widgets"])


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_when_an_informer_ends_the_other_goes_on_from_the_watermark_with_no_relist(rig, how):
    informer, since = rig.processes[1], len(rig.proxy.requests)
    informer.signal(how)
    code = informer.wait(60)
    if how == signal.SIGTERM:
        assert code == 0
        assert not rig.is_member(informer), "it did not give up its leases"
    serves(rig)
    until(lambda: is_synced(rig) and len(holders(rig)) == 1 and not rig.is_member(informer))
    serves(rig)
    assert not requests(rig, since, is_full_list)


def test_an_informer_frozen_past_its_lease_is_fenced_and_then_joins_again(rig, way_to_redis):
    frozen, other = rig.processes[:2]
    other.stop()
    until(lambda: is_synced(rig))
    way_to_redis.freeze(b"phantom")
    rig.create(config_map("phantom"))
    until(lambda: way_to_redis.has_met(b"phantom"), "the event to be on its way to Redis")
    frozen.signal(signal.SIGSTOP)
    rig.delete(ConfigMap, "phantom")
    other.start()
    serves(rig)

    way_to_redis.traffic.clear()
    way_to_redis.thaw()
    until(lambda: way_to_redis.traffic, "Redis to answer the late call")
    assert cached(rig, "ConfigMap", "phantom") is None
    frozen.signal(signal.SIGCONT)
    until(lambda: is_synced(rig) and len(holders(rig)) == 2)
    serves(rig)
    assert cached(rig, "ConfigMap", "phantom") is None


def test_an_informer_whose_heartbeat_is_stuck_fails_its_liveness_probe(rig, way_to_redis):
    probe_passes(rig.probes, "/readyz")
    assert probe(rig.probes, "/other")[0] == 404
    way_to_redis.freeze(b"lease_token")
    probe_fails(rig.probes, "/healthz", "The heartbeat has not run")
    way_to_redis.thaw()
    probe_passes(rig.probes, "/readyz")
