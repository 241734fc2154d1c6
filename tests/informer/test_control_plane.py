"""An API server that restarts, fails, is slow, goes back in time, or has a great deal to list."""

import re
import sys
from pathlib import Path

import pytest

from operator_app.sandbox import Sandbox
from tests.support.faults import (
    BYSTANDER,
    MIRROR,
    cached,
    edit,
    epoch,
    gaps,
    in_parallel,
    is_full_list,
    is_idle,
    is_synced,
    mirrors,
    of,
    requests,
    scope,
    serves,
)
from tests.support.journal import ConfigMap, Widget, config_map
from tests.support.rig import Rig, install_widgets, until

COUNTER = """
counters = Controller("counters", Kind("v1", "ServiceAccount"), uses=[ConfigMap], rate_limit=LeakyBucket(99, 99))

@counters.reconcile
def count(account, ctx):
    note(ctx, "count", count=len(ctx.list(ConfigMap, "bulk")))
"""
BULK, SIZE, PAGE = 1200, 20_000, 50


@pytest.fixture(scope="module")
def cluster():
    with Sandbox(garbage_collector=False, mark_ready=False) as started:
        install_widgets(started)
        yield started


@pytest.fixture(scope="module")
def rig(cluster, empty_database, tmp_path_factory):
    with Rig(cluster, empty_database, tmp_path_factory.mktemp("rig")) as made:
        made.env["OPERATOR_PAGE_SIZE"] = str(PAGE)
        made.start(MIRROR + BYSTANDER + COUNTER)
        yield made


def test_a_restart_of_the_api_server_loses_nothing_and_runs_nothing_that_did_not_change(rig):
    quiet, busy = serves(rig), "across-the-restart"
    rig.widget(busy, value=1, latch=busy)
    until(lambda: rig.notes(busy))
    rig.sandbox.api_server.kill()
    try:
        rig.open(busy)
        assert until(lambda: rig.notes(busy, "end"))[0]["error"]
        until(lambda: scope(rig).state == "failing")
    finally:
        rig.sandbox.restart_api_server()
    mirrors(rig, busy, value=1)
    serves(rig)
    assert len(rig.notes(quiet)) == 1


def test_on_5xx_objects_back_off_apart_from_each_other_and_all_recover(rig):
    names = [f"unlucky-{index}" for index in range(12)]
    with rig.proxy.refuse(lambda request: request.method != "GET", 503):
        in_parallel(lambda name: rig.widget(name, value=1), names)

        def third_wait(name):
            record = rig.record("widgets", name)
            failed = record.get("state") == "retrying" and record["failures"] >= 3
            return failed and (record["due_at"] - record["ended_at"]) / 2 ** (record["failures"] - 3)

        waits = [until(lambda name=name: third_wait(name)) for name in names]
    assert 1500 <= min(waits) < max(waits) - 200 <= 2502
    for name in names:
        rig.becomes_ready(name)


def test_on_5xx_a_source_backs_off_and_comes_back_with_no_list(rig):
    since = len(rig.proxy.requests)
    with rig.proxy.refuse(of("configmaps"), 500) as refusal:
        rig.proxy.cut_watches(of("configmaps"))
        until(lambda: refusal.hits >= 4)
    serves(rig)
    waits = gaps([request.time for request in requests(rig, since, lambda request: request.status == 500)])
    assert all(wait >= least for wait, least in zip(waits, (0.18, 0.37, 0.75), strict=False))
    assert not requests(rig, since, is_full_list)


def test_a_request_that_outlasts_every_lease_costs_none_of_them(rig):
    with rig.proxy.hold_response(lambda request: request.name == "slow"):
        rig.widget("slow", value=1)

        def running_for():
            record = rig.record("widgets", "slow")
            return record.get("now", 0) - record.get("started_at", float("inf"))

        until(lambda: running_for() > 9000, "the run to outlive its first lease")
        serves(rig)
    assert [entry["outcome"] for entry in rig.reaches("widgets", "slow", "ready")["history"]] == ["returned"]


def test_a_restore_of_etcd_is_noticed_and_the_cache_replaced(rig):
    rig.create(config_map("setting", {"value": "before"}))
    rig.widget("reader", reads="setting")
    mirrors(rig, "reader", read="before")
    until(lambda: is_idle(rig))
    snapshot, before = rig.sandbox.snapshot_etcd(), epoch(rig)
    for index in range(60):  # More than the API server writes as it starts.
        rig.patch(ConfigMap, "setting", {"data": {"value": f"after {index}"}})
    lost = serves(rig)
    rig.sandbox.restore_etcd(snapshot)

    until(lambda: is_synced(rig) and cached(rig, "ConfigMap", "setting")["data"]["value"] == "before")
    until(lambda: not rig.record("widgets", lost) and not cached(rig, "ConfigMap", lost))
    edit(rig, "reader", value="restored")
    mirrors(rig, "reader", value="restored", read="before")
    assert rig.get(Widget, lost) is None
    assert epoch(rig) == before


def test_the_processes_of_another_cluster_are_kept_out_of_the_same_keys(rig, sandbox):
    before = epoch(rig)
    strangers = [start(KUBECONFIG=str(sandbox.kubeconfig)) for start in (rig.informer, rig.worker)]
    for process in strangers:
        process.wait_until(lambda process=process: "with another cluster" in process.output(), "a refusal")
    serves(rig)
    assert not any(map(rig.is_member, strangers))
    assert epoch(rig) == before
    for process in strangers:
        process.kill()


def peak_memory(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_informer_killed_halfway_through_a_big_list_lets_nothing_run_and_needs_memory_for_a_page_only(rig):
    informer = rig.processes[0]
    informer.stop()
    body = {"text": "x" * SIZE}
    in_parallel(lambda index: rig.create(config_map(f"bulk-{index}", body, labels={"bulk": ""})), range(BULK))
    rig.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "counter"}})
    since = len(rig.proxy.requests)

    def past_halfway(request):
        return "continue" in request.query and len(requests(rig, since, is_full_list)) > BULK / PAGE / 2

    with rig.proxy.expire_watch(of("configmaps")), rig.proxy.hold(past_halfway) as held:
        informer.start()
        until(lambda: held.hits)
        assert BULK / 3 < rig.source("counters", "ConfigMap").objects < BULK
        rig.reaches("counters", "counter", "queued")
        rig.widget("witness")
        until(lambda: rig.notes("witness", "bystander"))
        informer.kill()
    with rig.proxy.hold(lambda request: is_full_list(request) and "continue" not in request.query) as held:
        informer.start()
        until(lambda: held.hits)
        before = peak_memory(informer)
    rig.reaches("counters", "counter", "ready")
    assert {line["count"] for line in rig.notes("counter", "count")} == {BULK}
    assert peak_memory(informer) - before < BULK * SIZE
