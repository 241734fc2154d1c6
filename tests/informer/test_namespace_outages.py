"""G14: a namespace that leaves unseen is remembered in SQL, and its finalizers are released afterwards."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from operator_app import Kind
from tests.support import tenants
from tests.support.driver import IMPORTS, Primary
from tests.support.faults import join
from tests.support.rig import crd, until
from tests.support.tenants import CHILD, FINALIZER, Tenant


@contextmanager
def database(rig):
    with closing(sqlite3.connect(rig.directory / "db.sqlite3", timeout=30, isolation_level=None)) as connection:
        yield connection


def remembered(rig):
    with database(rig) as sql:
        return {name for (name,) in sql.execute("SELECT namespace FROM operator_app_rememberednamespace")}


@pytest.mark.parametrize("outage", ["the operator", "Redis", "both"])
def test_a_namespace_leaves_during_an_outage_and_joins_again_afterwards(rig, outage):
    informer, worker = tenants.start(rig)
    leaves, stays = Tenant(rig), Tenant(rig)
    kept, doomed, other = leaves.served(), leaves.served(), stays.served()
    child, since = leaves.child_of(kept), len(rig.proxy.requests)

    if outage == "Redis":
        stopped = rig.proxy.hold(lambda request: request.resource == "namespaces" and not request.name)
        rig.lose_redis_state()
        until(lambda: stopped.hits)
    else:
        informer.kill()
        worker.kill()
    if outage == "both":
        rig.lose_redis_state()
    leaves.leave()
    doomed.delete()
    kept.give("pass")  # A run would prune its child.
    if outage == "Redis":
        stopped.remove()
    else:
        join(rig, informer.start(), worker.start())

    doomed.is_deleted()
    until(lambda: not kept.finalizers() and remembered(rig) == {stays.name})
    assert leaves.child_of(kept) == child and len(kept.runs()) == 1
    assert rig.notes(doomed.name, "cleanup") and not rig.notes(kept.name, "cleanup")
    assert set(leaves.writes(since)) == {"PATCH widgets"} and other.finalizers() == [FINALIZER]
    assert not stays.writes(since)

    kept.give(CHILD)
    leaves.join()
    rig.becomes_ready(kept.name, namespace=leaves.name)
    assert kept.finalizers() == [FINALIZER] and leaves.child_of(kept) == child


def test_while_sql_is_down_a_namespace_can_leave_and_one_that_joins_gets_no_finalizer(rig):
    tenants.start(rig)
    leaves, stays = Tenant(rig), Tenant(rig)
    released = leaves.served()
    stays.served()
    with database(rig) as sql:
        sql.execute("ALTER TABLE operator_app_installation RENAME TO away")
        waits = Tenant(rig).primary()
        waits.give(CHILD)
        leaves.leave()
        leaves.is_forgotten()
        stays.served()
        assert until(waits.record)["gated"] and not waits.finalizers() and not released.finalizers()
        sql.execute("ALTER TABLE away RENAME TO operator_app_installation")
    rig.becomes_ready(waits.name, namespace=waits.namespace)
    until(lambda: remembered(rig) == {stays.name, waits.namespace})


def test_a_release_that_narrows_the_namespaces_releases_the_rest_and_deletes_nothing(rig):
    Gadget = Kind(f"{rig.group}/v1", "Gadget")
    rig.install(crd(Gadget))
    source = f"""{IMPORTS}
import os
options = {{"namespaces": os.environ.get("SELECTOR"), "owns": [ConfigMap], "cleanup": True}}
scripted("plain", Kind(f"{{GROUP}}/v1", "Gadget"), globals(), **options)
"""
    _, worker = tenants.start(rig, source)
    first, second, stranger = Tenant(rig), Tenant(rig), Tenant(rig, joined=False)
    primaries = [Primary(rig, kind=Gadget, namespace=tenant.name) for tenant in (first, second, stranger)]
    for primary in primaries:
        primary.run(CHILD)
    assert until(lambda: remembered(rig)) == {""}

    def release(worker, expected, **env):
        new = join(rig, rig.worker(**env))
        worker.stop()
        until(lambda: remembered(rig) == {tenant.name for tenant in expected}, "the others to be forgotten")
        assert [bool(primary.finalizers()) for primary in primaries] == [
            one in expected for one in (first, second, stranger)
        ]
        return new

    worker = release(worker, [first, second], SELECTOR=f"tenant-of={rig.namespace}")
    worker = release(
        worker, [second], SELECTOR=f"tenant-of={rig.namespace}", OPERATOR_NAMESPACES=f"{second.name},{stranger.name}"
    )
    assert not rig.notes(what="cleanup") and not [request for request in rig.writes() if request.method == "DELETE"]
    assert all(primary.child(namespace=primary.namespace) for primary in primaries)
