"""A person adds a namespace or switches one off, under OPERATOR_NAMESPACES and under a watch of the whole cluster."""

import pytest

from operator_app import Kind
from tests.support.driver import IMPORTS, Primary, catch_up_with
from tests.support.faults import is_full_list, requests
from tests.support.journal import ConfigMap, config_map
from tests.support.rig import Rig, crd, until
from tests.support.tenants import CHILD, FINALIZER, Tenant
from tests.support.web import Web

OPERATOR = f"""{IMPORTS}
import os

Gadget = Kind(f"{{GROUP}}/v1", "Gadget", selector="ours")
scripted("plain", Gadget, globals(), owns=[ConfigMap], cleanup=True)
scripted("peer", Gadget, globals(), namespaces={{"peer-of": os.environ["OPERATOR_PREFIX"]}})
"""


@pytest.fixture(scope="module", params=["listed", "cluster-wide"])
def web(request, sandbox, empty_database, tmp_path_factory):
    with Rig(sandbox, empty_database, tmp_path_factory.mktemp("rig")) as rig:
        rig.is_cluster_wide = request.param == "cluster-wide"
        rig.gadget = Kind(f"{rig.group}/v1", "Gadget", selector="ours")
        rig.install(crd(rig.gadget))
        if rig.is_cluster_wide:
            rig.env["OPERATOR_NAMESPACES"] = ""
        rig.start(OPERATOR)
        yield Web(rig)


@pytest.fixture
def tenant(web, rig):
    """One that is watched."""
    made = Tenant(rig, joined=False)
    if not rig.is_cluster_wide:
        made.switch(web, True)
    yield made
    made.switch(web, None)


def served(rig, namespace=None, code=CHILD):
    primary = Primary(rig, kind=rig.gadget, namespace=namespace)
    primary.run(code)
    return primary


def catch_up(rig):
    """Whatever has happened in another namespace so far has reached a cluster-wide cache."""
    primary = served(rig)
    scope = "" if rig.is_cluster_wide else rig.namespace
    catch_up_with(rig, "plain", ConfigMap, primary.child(), scope)


def test_a_namespace_that_is_added_is_served_and_leaves_again_with_null(web, rig):
    tenant = Tenant(rig, joined=False)
    home, since = served(rig), len(rig.proxy.requests)
    row = tenant.switch(web, True, reason="a trial")
    assert row["enabled"] and (row["switched"]["user"], row["switched"]["reason"]) == ("operator", "a trial")
    primary = served(rig, tenant.name)
    assert tenant.reaches(web, "synced")["why"] == "Added by operator (a trial). It is synced."
    assert {request.namespace for request in requests(rig, since, is_full_list)} <= {tenant.name}
    listed = {row["name"]: row for row in web.get("controllers/plain/namespaces/")["results"]}
    assert (
        listed[tenant.name]["synced"] and listed[rig.namespace]["synced"] and listed[tenant.name]["events_per_minute"]
    )

    row = tenant.switch(web, None, reason="over")
    assert (row["enabled"], row["switched"]) == (rig.is_cluster_wide, None)
    if not rig.is_cluster_wide:
        tenant.is_forgotten()
    assert primary.finalizers() == ([FINALIZER] if rig.is_cluster_wide else []) and tenant.child_of(primary)
    assert len(home.runs()) == 1
    audit = web.get("audit/", target=tenant.name)["results"]
    assert [(one["action"], one["reason"]) for one in audit] == [
        ("reset_namespace", "over"),
        ("add_namespace", "a trial"),
    ]


def test_in_a_namespace_that_is_switched_off_nothing_runs_finalizers_stay_and_deletions_wait(web, rig, tenant):
    edited, doomed, strays = (served(rig, tenant.name) for _ in range(3))
    reader = served(rig, code="saw(len(ctx.list(ConfigMap, {'of': ctx.name}, all_namespaces=True)))")
    row = tenant.switch(web, False, reason="too noisy")
    assert (row["enabled"], row["synced"], row["state"]) == (False, False, "disabled") and "too noisy" in row["why"]
    until(lambda: not tenant.watches() and len(reader.runs()) == 2 and not edited.record())

    since = len(rig.proxy.requests)
    edited.give("ctx.apply(config_map(ctx.name, {'edited': 'yes'}))")
    doomed.delete()
    strays.patch({"metadata": {"labels": {"ours": None}}})
    rig.create(config_map("noise", namespace=tenant.name, labels={"of": reader.name}))
    catch_up(rig)
    assert not tenant.requests(since) and [len(one.runs()) for one in (edited, reader)] == [1, 2]
    assert edited.finalizers() == doomed.finalizers() == strays.finalizers() == [FINALIZER]
    controller = web.get("controllers/plain/")
    assert (controller["ready"], controller["health"]) == (True, "warning")
    assert f"the namespace {tenant.name} is switched off" in controller["why"]
    assert web.metrics()("operator_namespaces", controller="plain", state="disabled") == 1
    unknown = web.request("GET", web.object_path("plain", edited.name, tenant.name))
    assert unknown.status_code == 404 and "switched off by operator (too noisy)" in unknown.json()["detail"]

    tenant.switch(web, True)
    doomed.is_deleted()
    until(lambda: tenant.child_of(edited).get("data") == {"edited": "yes"} and not strays.finalizers())
    reader.sees(1)
    assert rig.notes(doomed.name, "cleanup") and not rig.notes(strays.name, "cleanup")
    reader.delete()


def test_a_switch_reaches_a_run_that_is_under_way(web, rig, tenant):
    primary = served(rig, tenant.name)
    primary.give("note(ctx, 'waiting')\nwait_for(ctx.name)")
    until(lambda: rig.notes(primary.name, "waiting"))
    tenant.switch(web, False)
    since = len(rig.proxy.requests)
    rig.open(primary.name)
    until(lambda: not primary.record())
    assert not tenant.writes(since) and tenant.child_of(primary) and primary.finalizers() == [FINALIZER]


def test_a_primary_elsewhere_waits_for_its_child_in_a_namespace_that_is_switched_off(web, rig, tenant):
    far, near = served(rig, code=f"ctx.apply(config_map(ctx.name, namespace={tenant.name!r}))"), served(rig)
    tenant.switch(web, False)
    assert far.reaches("waiting")["message"] == f"the namespace {tenant.name} is switched off"
    far.delete()
    near.delete()
    near.is_deleted()
    until(lambda: f"it has a ConfigMap in the namespace {tenant.name}" in far.record().get("message", ""))
    assert tenant.child_of(far)
    tenant.switch(web, True)
    far.is_deleted()
    assert not tenant.child_of(far)


def test_ready_waits_only_for_the_controllers_that_watch_the_namespace(web, rig, tenant):
    primary = Primary(rig, kind=rig.gadget, namespace=tenant.name)
    primary.run(peer="raise Waiting('for ever')")
    rig.becomes_ready(primary.name, rig.gadget, tenant.name)
    tenant.switch(web, True, "peer")
    until(lambda: "for ever" in primary.condition()["message"])
    tenant.switch(web, None, "peer")
    rig.becomes_ready(primary.name, rig.gadget, tenant.name)


def test_a_switch_outlives_redis(web, rig, tenant):
    added, primary = Tenant(rig, joined=False), served(rig, tenant.name)
    added.switch(web, True)
    tenant.switch(web, False)
    until(lambda: not tenant.watches())
    since = len(rig.proxy.requests)
    rig.lose_redis_state()
    served(rig, added.name)
    catch_up(rig)
    assert not tenant.requests(since) and len(primary.runs()) == 1 and primary.finalizers() == [FINALIZER]


@pytest.mark.parametrize(
    ("path", "body", "user", "status", "words"),
    [
        ("plain/namespaces/Team_A/", {"enabled": True}, "operator", 400, "cannot name a namespace"),
        ("plain/namespaces/-/", {"enabled": False}, "operator", 400, "cannot name a namespace"),
        ("plain/namespaces/a/", {}, "operator", 400, "This field is required"),
        ("plain/namespaces/a/", {"enabled": "no"}, "operator", 400, "valid boolean"),
        ("plane/namespaces/a/", {"enabled": False}, "operator", 404, "did you mean plain?"),
        ("plain/namespaces/a/", {"enabled": False}, "viewer", 403, "operator_app.switch_source"),
        ("peer/sources/Namespace.selected/", {"enabled": False}, "operator", 409, "switch one of those off instead"),
        ("peer/sources/Namespace.selected/", {"writes": False}, "operator", 409, "switch one of those off instead"),
    ],
)
def test_a_wrong_request_is_refused_and_changes_nothing(web, path, body, user, status, words):
    before = web.get("audit/", limit=1)
    response = web.request("PATCH", f"controllers/{path}", body, user=user)
    assert response.status_code == status and words in response.json()["detail"]
    assert web.get("audit/", limit=1) == before


def test_each_source_tells_its_events_how_many_woke_something_and_its_bytes(web, rig):
    def costs():
        source = web.get("controllers/plain/sources/ConfigMap/")
        return source["events_per_minute"] - source["woke_per_minute"], source["woke_per_minute"], source["bytes"]

    rig.lose_redis_state()  # So that no earlier event passes out of the minute.
    primary = served(rig, code="saw(ctx.get(ConfigMap, ctx.name))")
    scope = "" if rig.is_cluster_wide else rig.namespace
    catch_up_with(rig, "plain", ConfigMap, rig.create(config_map("first")), scope)
    idle, woke, size = costs()
    for number in range(5):
        rig.create(config_map(f"unread-{number}", {"filler": "x" * 100_000}))
    catch_up_with(rig, "plain", ConfigMap, rig.create(config_map(primary.name)), scope)
    assert costs()[0] >= idle + 5 and costs()[1] == woke + 1
    # In the whole cluster, the sample that Redis takes may miss them.
    assert costs()[2] > (0 if rig.is_cluster_wide else size + 500_000)
