"""An upgrade from the release, whose Redis format is 1, and a rollback, with the real processes of both."""

import json
import signal

import pytest

from operator_app.sandbox import free_port
from tests.support.faults import MIRROR, edit, is_synced, mirrors, overlaps, probe_passes, serves
from tests.support.journal import ConfigMap
from tests.support.release import release
from tests.support.rig import until
from tests.support.web import Web

__all__ = ["release"]

OPERATOR = f"""{MIRROR}
flags = Inbound("flags")
readers = Controller("readers", Kind("v1", "ConfigMap", selector="reader"), uses=[flags])
readers.reconcile(lambda obj, ctx: note(ctx, "flags", flags=ctx.list(flags)))
"""


class Release:
    """The release's processes, on the rig's cluster, Redis and database."""

    def __init__(self, rig, directory):
        self.rig, self.directory, self.client = rig, directory, rig.store.redis
        self.root = f"{rig.namespace}:v1:"

    def start(self):
        self.informer, self.worker = self.rig.informer(cwd=self.directory), self.rig.worker(cwd=self.directory)
        until(lambda: self.roles() == {"informer", "worker"}, "the release's processes to join")

    def roles(self):
        epoch = (self.client.hget(f"{self.root}meta", "epoch") or b"").decode()
        return {json.loads(text)["role"] for text in self.client.hvals(f"{self.root}e{epoch}:processes")}

    def keys(self):
        return self.client.keys(f"{self.root}e*")

    def push(self, key, value):
        code = f"inbound.push('flags', inputs.Push(key={key!r}, value={value!r}))"
        imports = "from operator_app.operations import inbound, inputs"
        done = self.rig.manage("shell", "-c", f"{imports}; {code}", cwd=self.directory)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def old(rig, release):
    rig.define(OPERATOR)
    running = Release(rig, release)
    running.start()
    return running


def start_new(rig):
    """Returns today's informer and worker once both report ready, as Kubernetes waits for."""
    ports = free_port(), free_port()
    started = rig.informer(OPERATOR_PROBE_ADDRESS=str(ports[0])), rig.worker(OPERATOR_PROBE_ADDRESS=str(ports[1]))
    for port in ports:
        probe_passes(port, "/readyz")
    until(lambda: is_synced(rig), "the new caches to sync")
    return started


def runners(rig, name):
    return [run["pid"] for run in rig.notes(name)]


def test_new_processes_report_ready_but_claim_and_delete_nothing_until_the_last_old_run_has_ended(rig, old):
    rig.widget("steady", value=1)
    rig.becomes_ready("steady")
    child, epoch = rig.get(ConfigMap, "steady"), old.client.hget(f"{old.root}meta", "epoch")
    web = Web(rig)
    _, worker = start_new(rig)

    # Past the delay of a new epoch, so that only the old worker keeps the new one from claiming.
    until(lambda: rig.record("widgets", "steady").get("now", 0) - rig.record("widgets", "steady")["queued_at"] > 5000)
    rig.widget("slow", value=1, latch="slow")
    until(lambda: rig.notes("slow") and rig.record("widgets", "slow"), "both releases to know of it")
    assert {run["pid"] for run in rig.notes()} == {old.worker.pid}
    assert old.client.hget(f"{old.root}meta", "epoch") == epoch
    status = web.get("status/")
    assert status["health"] == "error"
    assert "workers of another release (Redis format 1) are running" in status["problems"][0]
    assert "another release" in web.object("widgets", "slow")["why"]

    # A worker that is shutting down is no longer a member, but its run goes on.
    old.worker.signal(signal.SIGTERM)
    until(lambda: old.roles() == {"informer"}, "the old worker to leave")
    left_at = rig.overview().now
    until(lambda: rig.overview().now > left_at + 2000, "several heartbeats of each process")
    assert rig.overview().waiting_for_format == 1
    assert runners(rig, "slow") == [old.worker.pid]
    rig.open("slow")

    until(lambda: worker.pid in runners(rig, "slow") and worker.pid in runners(rig, "steady"), "the new worker to run")
    serves(rig)
    assert not overlaps(rig, "slow")
    assert rig.get(ConfigMap, "steady") == child, "The upgrade rewrote no child."
    assert old.keys(), "The old informer still uses them."
    old.informer.stop()
    until(lambda: not old.keys() and not old.client.exists(f"{old.root}meta"), "the old state to be deleted")
    assert web.get("status/")["problems"] == []


def test_a_rollback_takes_over_with_the_decisions_made_meanwhile(rig, old):
    old.worker.stop()
    old.informer.stop()
    web = Web(rig)
    informer, worker = start_new(rig)
    for name in ("paused", "served"):
        rig.widget(name, value=1)
        mirrors(rig, name, value=1)
    web.act("widgets", "paused", "pause")
    until(lambda: not old.keys(), "the old state to be deleted")

    old.start()
    until(lambda: rig.overview().waiting_for_format == 1, "the new worker to give way")
    for name in ("paused", "served"):
        edit(rig, name, value=2)
    mirrors(rig, "served", value=2)
    assert runners(rig, "served")[-1] == old.worker.pid
    worker.stop()
    informer.stop()
    edit(rig, "served", value=3)
    mirrors(rig, "served", value=3)
    assert runners(rig, "paused") == [worker.pid]


def test_an_inbound_key_that_is_removed_through_the_old_release_is_gone_for_the_new_one(rig, old):
    rig.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "reader", "labels": {"reader": ""}}})
    old.push("kept", 1)
    old.push("removed", 2)
    informer, worker = start_new(rig)
    until(lambda: rig.source("readers", "flags").objects == 2, "both values to reach the new format")

    # The old release publishes the removal and deletes its row, before today's informer can see it.
    informer.stop()
    old.push("removed", None)
    rig.informer()
    old.worker.stop()
    until(lambda: worker.pid in [run["pid"] for run in rig.notes(what="flags")], "the new worker to run")
    assert rig.notes(what="flags")[-1]["flags"] == {"kept": 1}
