"""G9: one informer and two workers live through every fault of a Redis, and none of them is restarted."""

import pytest
import redis

from operator_app.sandbox import RedisServer, free_port
from tests.support.faults import (
    BYSTANDER,
    MIRROR,
    WIDGETS,
    cached,
    decide,
    decisions_held,
    edit,
    epoch,
    is_full_list,
    is_idle,
    join,
    keys,
    mirrors,
    overlaps,
    probe,
    probe_fails,
    probe_passes,
    requests,
    scope,
    serves,
)
from tests.support.journal import ConfigMap, config_map
from tests.support.rig import until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as started:
        yield started


@pytest.fixture
def client(server):
    with redis.Redis.from_url(server.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def running(server, module_rig):
    rig = module_rig
    rig.env["REDIS_URL"] = server.url
    rig.probes = informer, threads, prefork = [free_port() for _ in range(3)]
    rig.define(MIRROR + BYSTANDER)
    decide(rig)
    rig.informer(OPERATOR_PROBE_ADDRESS=str(informer))
    rig.worker("threads", 1, OPERATOR_PROBE_ADDRESS=str(threads))
    rig.worker("prefork", 1, OPERATOR_PROBE_ADDRESS=str(prefork))
    rig.widget("steady", value=0)
    rig.reaches("widgets", "steady", "ready")
    join(rig, *rig.processes)
    return rig


@pytest.fixture
def rig(running, server):
    """Afterwards the same processes are healthy, both workers take runs, and no decision was ever forgotten."""
    rig = running
    yield rig
    server.snapshot.unlink(missing_ok=True)
    join(rig, *rig.processes)
    latch = occupy_both_workers(rig)
    rig.open(latch)
    until(lambda: is_idle(rig))
    for port in rig.probes:
        probe_passes(port, "/readyz")
    assert decisions_held(rig)


def occupy_both_workers(rig):
    latch = f"busy-{len(rig.notes())}"
    for name in (f"{latch}-a", f"{latch}-b"):
        rig.widget(name, value=1, latch=latch)
        until(lambda name=name: rig.notes(name), f"a worker to take {name}")
    return latch


def resyncs(rig, runs_before):
    until(lambda: len(rig.notes("steady")) > runs_before, "an unchanged object to run again")


def test_after_a_flush_a_run_in_flight_cannot_write_and_its_object_waits_for_it_to_end(rig, client):
    rig.widget("in-flight", value=1, latch="in-flight")
    until(lambda: rig.notes("in-flight"))
    before, runs = rig.store.current_space().state_prefix, len(rig.notes("steady"))
    client.flushall()
    resyncs(rig, runs)
    serves(rig)
    assert len(rig.notes("in-flight")) == 1
    rig.open("in-flight")
    mirrors(rig, "in-flight", value=1)
    assert rig.notes("in-flight", "end")[0]["error"] == "LeaseLost"
    assert not overlaps(rig, "in-flight")
    assert not client.keys(f"{before}*")


def test_busy_workers_live_through_several_restarts_within_seconds(rig, server):
    latch = occupy_both_workers(rig)
    server.stop()
    for port in rig.probes:
        probe_fails(port, "/readyz", "is unreachable")
        assert probe(port, "/healthz") == (200, "ok")
    edit(rig, "steady", value="while Redis was down")
    for _ in range(3):
        server.restart()
        until(lambda: epoch(rig))
    rig.open(latch)
    mirrors(rig, "steady", value="while Redis was down")
    for name in (f"{latch}-a", f"{latch}-b"):
        mirrors(rig, name, value=1)
        assert not overlaps(rig, name)


@pytest.mark.parametrize("how", ["restart", "reload"])
def test_an_old_snapshot_is_discarded_with_or_without_a_restart(rig, server, client, how):
    rig.create(config_map(how, {"value": "old"}))
    rig.widget(f"reader-{how}", reads=how)
    mirrors(rig, f"reader-{how}", read="old")
    client.save()
    old = epoch(rig)
    rig.patch(ConfigMap, how, {"data": {"value": "new"}})
    mirrors(rig, f"reader-{how}", read="new")
    beats = int(client.hget(f"{rig.store.space.root}meta", "beats"))
    until(lambda: int(client.hget(f"{rig.store.space.root}meta", "beats")) > beats + 4, "the snapshot to grow old")
    runs = len(rig.notes("steady"))
    if how == "restart":
        server.restart()
    else:
        client.execute_command("DEBUG", "RELOAD", "NOSAVE")
    resyncs(rig, runs)
    serves(rig)
    assert epoch(rig) != old
    assert {run["read"] for run in rig.notes(f"reader-{how}")[1:]} == {"new"}
    until(lambda: not client.keys(f"{rig.store.space.root}e{old}:*"), "the old state to be deleted")


def test_a_full_redis_says_so_and_takes_no_half_of_a_change(rig, client):
    before, watermark, since = epoch(rig), scope(rig, WIDGETS).watermark, len(rig.proxy.requests)
    client.config_set("maxmemory", 1)
    try:
        edit(rig, "steady", value="while Redis was full")
        for port in rig.probes:
            probe_fails(port, "/readyz", "is out of memory; raise its maxmemory")
        until(lambda: requests(rig, since) or not rig.overview().processes, "the leases to end")
        assert scope(rig, WIDGETS).watermark == watermark
        assert cached(rig, WIDGETS, "steady")["spec"]["value"] != "while Redis was full"
    finally:
        client.config_set("maxmemory", 0)
    mirrors(rig, "steady", value="while Redis was full")
    assert epoch(rig) == before
    assert not requests(rig, since, is_full_list)


def test_when_redis_stops_answering_writes_calls_time_out_and_no_watermark_passes_the_change(rig, client):
    source = keys(rig, f"source:{rig.spec('widgets').primary}")[0]
    before, watermark = epoch(rig), scope(rig, WIDGETS).watermark
    client.execute_command("CLIENT", "PAUSE", 120_000, "WRITE")
    try:
        edit(rig, "steady", value="while Redis was deaf")
        for port in rig.probes:
            probe_fails(port, "/readyz", "Timeout")
        assert client.hget(source, f"watermark:{rig.namespace}").decode() == watermark
    finally:
        client.execute_command("CLIENT", "UNPAUSE")
    mirrors(rig, "steady", value="while Redis was deaf")
    assert epoch(rig) == before


def test_a_redis_that_is_demoted_and_promoted_again_is_distrusted_and_everything_resyncs(rig, client):
    before, runs = epoch(rig), len(rig.notes("steady"))
    client.replicaof("127.0.0.1", free_port())
    probe_fails(rig.probes[0], "/readyz", "is a read-only replica")
    rig.widget("demoted", value=1)
    client.replicaof("NO", "ONE")
    mirrors(rig, "demoted", value=1)
    resyncs(rig, runs)
    assert epoch(rig) != before


def test_an_eviction_policy_set_later_is_named_and_the_state_rebuilt_once_it_is_gone(rig, client):
    before = epoch(rig)
    client.config_set("maxmemory-policy", "allkeys-lru")
    try:
        for port in rig.probes:
            probe_fails(port, "/readyz", "evicts keys (allkeys-lru)")
        rig.widget("evictable", value=1)
    finally:
        client.config_set("maxmemory-policy", "noeviction")
    mirrors(rig, "evictable", value=1)
    assert epoch(rig) != before, "keys may have been evicted"
