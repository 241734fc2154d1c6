"""G14: namespaces join and leave by label while the operator runs, and leaving is never deletion."""

import pytest

from operator_app import Kind
from tests.support import tenants
from tests.support.driver import Primary, catch_up_with
from tests.support.faults import is_full_list, requests
from tests.support.journal import ConfigMap, Widget, config_map
from tests.support.rig import until
from tests.support.scripted import ClusterRole
from tests.support.tenants import CHILD, FINALIZER, Tenant
from tests.support.web import Web

MORE = """
Role = Kind(ClusterRole.api_version, "ClusterRole", selector=os.environ["OPERATOR_PREFIX"])
scripted("wide", Role, globals(), namespaces=OURS, owns=[ConfigMap])
scripted("lazy", Kind("v1", "Service"), globals(), namespaces=OURS, owns=[OnDemand(Secret)])
"""
SPACES = "sorted({one['metadata']['namespace'] for one in ctx.list(ConfigMap, {'of': ctx.name}, all_namespaces=True)})"


@pytest.fixture(scope="module")
def web(module_rig):
    tenants.start(module_rig, tenants.OPERATOR + MORE)
    return Web(module_rig)


@pytest.fixture
def rig(web):
    return web.rig


@pytest.fixture
def tenant(rig):
    return Tenant(rig)


@pytest.fixture
def wide(rig):
    """A cluster-scoped primary."""
    primary = Primary(rig, "wide", Kind(ClusterRole.api_version, "ClusterRole", selector=rig.namespace), namespace="")
    yield primary
    primary.delete()


def mark(wide, *places):
    for tenant in places:
        wide.rig.create(config_map("mark", namespace=tenant.name, labels={"of": wide.name}))


def test_a_namespace_is_untouched_until_it_joins_and_then_only_it_is_listed(web, rig, tenant):
    tenant.served()
    late = Tenant(rig, joined=False)
    primary = late.primary()
    primary.give(CHILD)
    tenant.served()
    assert not late.requests() and "status" not in primary.get() and not primary.finalizers()
    assert "matches 'tenant-of=" in late.reaches(web, "unwatched")["why"]

    since, watches = len(rig.proxy.requests), tenant.watches()
    late.join()
    rig.becomes_ready(primary.name, namespace=late.name)
    assert late.child_of(primary) and primary.finalizers() == [FINALIZER]
    assert {request.namespace for request in requests(rig, since, is_full_list)} == {late.name}
    assert {*watches} <= {*tenant.watches()}
    row = late.reaches(web, "synced")
    assert (row["enabled"], row["synced"], row["error"]) == (True, True, None)
    assert not [one for one in rig.proxy.requests if one.resource in ("widgets", "configmaps") and not one.namespace]


def test_a_namespace_that_leaves_loses_its_finalizers_and_nothing_else_and_can_come_back(rig, tenant):
    primary = tenant.served()
    before, child, since = primary.get(), tenant.child_of(primary), len(rig.proxy.requests)
    tenant.leave()
    tenant.is_forgotten()
    assert tenant.writes(since) == ["PATCH widgets"] and not primary.finalizers() and not primary.record()
    assert primary.get()["status"] == before["status"] and tenant.child_of(primary) == child
    assert not rig.notes(primary.name, "cleanup")

    since = len(rig.proxy.requests)
    primary.give("ctx.apply(config_map(ctx.name, {'back': 'yes'}))")
    Tenant(rig).served()
    assert not tenant.requests(since)
    tenant.join()
    rig.becomes_ready(primary.name, namespace=tenant.name)
    again = tenant.child_of(primary)
    assert (again["data"], again["metadata"]["uid"]) == ({"back": "yes"}, child["metadata"]["uid"])
    assert primary.finalizers() == [FINALIZER]


@pytest.mark.parametrize(
    "rest",
    ["", "ctx.delete(child)", "ctx.apply(config_map(ctx.name, {'late': ''}))", "saw(ctx.list(ConfigMap))"],
    ids=["prune", "delete", "apply", "read"],
)
def test_a_run_that_is_under_way_when_its_namespace_leaves_does_nothing_more_there(rig, tenant, rest):
    primary = tenant.served()
    child = tenant.child_of(primary)
    primary.give(f"child = ctx.get(ConfigMap, ctx.name)\nnote(ctx, 'waiting')\nwait_for(ctx.name)\n{rest}")
    until(lambda: rig.notes(primary.name, "waiting"))
    tenant.leave()
    until(lambda: not tenant.watches())
    assert primary.finalizers(), "It is not released under a run."

    since = len(rig.proxy.requests)
    rig.open(primary.name)
    tenant.is_forgotten()
    assert tenant.writes(since) == ["PATCH widgets"] and tenant.child_of(primary) == child
    assert not primary.finalizers() and not primary.saw()


def test_a_finalizer_that_lands_after_the_namespace_has_left_is_released(rig, tenant):
    primary = tenant.primary()
    with rig.proxy.hold(lambda request: request.method == "PATCH" and request.name == primary.name) as held:
        primary.give(CHILD)
        until(lambda: held.hits)
        tenant.leave()
        until(lambda: not tenant.watches())
    tenant.is_forgotten()
    assert tenant.writes() == ["PATCH widgets"] * 2 and not primary.finalizers()


def test_a_primary_that_is_terminating_gets_its_cleanup_first_and_a_403_is_shown_and_retried(web, rig, tenant):
    cleanup = """
    if not ctx.get(ConfigMap, "go"):
        raise Waiting("for the go")
    saw([one["metadata"]["name"] for one in ctx.list(ConfigMap, "!kubernetes.io/description")])
    """
    primary = tenant.served(cleanup=cleanup)
    primary.delete()
    primary.reaches("waiting")
    with tenant.forbidden("widgets") as refusal:
        tenant.leave()
        until(lambda: refusal.hits > 1)
        row = until(lambda: (row := tenant.reaches(web, "leaving"))["error"] and row)
        assert "cannot be listed to release their finalizers" in row["why"] and not row["enabled"]
        controller = web.get("controllers/plain/")
        assert controller["health"] == "error" and f"the namespace {tenant.name} is not released" in controller["why"]
    until(lambda: "for the go" in tenant.reaches(web, "leaving")["why"])
    with tenant.forbidden("configmaps"):
        assert until(lambda: tenant.reaches(web, "leaving")["error"])
        rig.create(config_map("go", namespace=tenant.name))
    primary.is_deleted()
    tenant.is_forgotten()
    assert {"go", primary.name} <= {*primary.saw()[0]}


def test_a_namespace_that_cannot_be_reached_any_more_can_be_forgotten(web, rig, tenant):
    primary, path = tenant.served(), f"controllers/plain/namespaces/{tenant.name}/forget/"
    assert web.request("POST", path).status_code == 409
    with rig.proxy.refuse(lambda request: request.name == primary.name, 403):
        tenant.leave()
        until(lambda: tenant.reaches(web, "leaving")["error"])
        web.call("POST", path, {"reason": "handed over"})
        until(lambda: not primary.record())
    tenant.is_forgotten()
    assert primary.finalizers() == [FINALIZER]
    assert web.get("audit/", target=tenant.name)["results"][0]["reason"] == "handed over"


def test_a_namespace_whose_role_is_missing_shows_that_blocks_only_itself_and_heals(web, rig, tenant, wide):
    late = Tenant(rig, joined=False)
    mark(wide, tenant, late)
    primary = late.primary()
    primary.give(CHILD)
    with late.forbidden("configmaps"):
        late.join()
        row = late.reaches(web, "failing")
        assert (row["enabled"], row["synced"]) == (True, False) and "ConfigMap cannot sync there" in row["why"]
        assert "by ConfigMap, which is failing" in web.reaches("plain", primary.name, "blocked", late.name)["why"]

        other = tenant.served()
        assert web.object("plain", other.name, tenant.name)["why"] == "Its last run succeeded."
        wide.give(f"saw({SPACES})")
        wide.sees([tenant.name])
        controller = web.get("controllers/plain/")
        assert controller["ready"] and f"the namespace {late.name} is failing" in controller["why"]
        assert late.name in [one["name"] for one in web.get("status/")["namespaces"]]
        assert not primary.runs()
    rig.becomes_ready(primary.name, namespace=late.name)
    wide.sees(sorted([tenant.name, late.name]))
    late.reaches(web, "synced")


def test_one_that_never_had_a_finalizer_leaves_at_once_though_it_cannot_be_read(web, rig):
    late = Tenant(rig, joined=False)
    with late.forbidden():
        late.join()
        late.reaches(web, "failing")
        late.leave()
        late.is_forgotten()


def test_a_namespace_that_has_been_synced_never_reads_as_empty_for_lack_of_a_role(web, rig, tenant, wide):
    other = Tenant(rig)
    mark(wide, tenant, other)
    wide.give(f"saw({SPACES})")
    wide.sees(both := sorted([tenant.name, other.name]))
    other.reaches(web, "synced", "wide")
    seen = len(wide.saw())
    with other.forbidden():
        rig.proxy.cut_watches(lambda request: request.namespace == other.name)
        other.reaches(web, "failing", "wide")
        wide.give(f"saw({SPACES})  # again")
        web.reaches("wide", wide.name, "blocked", "-")
        tenant.served()
        assert web.get("controllers/plain/")["ready"] and not web.get("controllers/wide/")["ready"]
    until(lambda: wide.saw()[seen:])
    assert all(spaces == both for spaces in wide.saw()[seen:])


def test_a_slow_list_holds_up_no_other_namespace(rig, tenant):
    slow = Tenant(rig, joined=False)
    primary = slow.primary()
    primary.give(CHILD)
    with rig.proxy.hold(lambda request: request.namespace == slow.name and request.resource == "configmaps") as held:
        slow.join()
        until(lambda: held.hits and primary.record())
        tenant.served()
        Tenant(rig).served()
        assert not primary.runs()
    rig.becomes_ready(primary.name, namespace=slow.name)


def test_a_child_in_a_namespace_that_leaves_is_left_alone_and_its_primary_waits(rig, tenant):
    far = Tenant(rig)
    primary = tenant.served(f"ctx.apply(config_map(ctx.name, namespace={far.name!r}))")
    child, since = far.child_of(primary), len(rig.proxy.requests)
    far.leave()
    assert f"the namespace {far.name} is not watched" in primary.reaches("waiting")["message"]
    assert primary.condition()["status"] == "False"
    far.is_forgotten()
    assert far.child_of(primary) == child

    rig.delete(ConfigMap, primary.name, far.name)
    far.join()
    until(lambda: far.child_of(primary), "the child to be made again")
    far.leave()
    far.is_forgotten()
    primary.run("pass")
    primary.delete()
    primary.is_deleted()
    assert far.child_of(primary) and far.writes(since) == ["PATCH configmaps"]


def test_a_run_is_stopped_at_its_next_request_to_a_namespace_that_has_left(rig, tenant):
    far, primary = Tenant(rig), tenant.primary()
    catch_up_with(rig, "plain", ConfigMap, rig.create(config_map("theirs", namespace=far.name)), far.name)
    primary.give(f"""
it = ctx.get(ConfigMap, "theirs", {far.name!r})
note(ctx, "waiting")
wait_for(ctx.name)
try:
    ctx.delete(it)
except BaseException:
    pass
""")
    until(lambda: rig.notes(primary.name, "waiting"))
    far.leave()
    until(lambda: not far.is_watched())
    rig.open(primary.name)
    until(lambda: [run["outcome"] for run in primary.record()["history"][:2]] == ["waiting", "stopped"])
    assert not far.writes()


def test_a_list_of_all_namespaces_follows_them_and_prunes_nothing_while_one_is_switched_off(web, rig, tenant, wide):
    other = Tenant(rig)
    mark(wide, tenant, other)
    wide.give(f"saw(spaces := {SPACES})\nfor one in spaces: ctx.apply(config_map(one, namespace={tenant.name!r}))")
    until(lambda: rig.get(ConfigMap, other.name, tenant.name))

    other.switch(web, False, "wide")
    wide.sees([tenant.name])
    warnings = until(lambda: wide.reaches("ready")["history"][0].get("warnings"))
    assert warnings == [
        f"Nothing is pruned, because the run listed all namespaces and the namespace {other.name} is switched off."
    ]
    assert rig.get(ConfigMap, other.name, tenant.name)
    other.switch(web, None, "wide")
    wide.sees(sorted([tenant.name, other.name]))
    assert "DELETE configmaps" not in tenant.writes()


def test_an_on_demand_kind_is_searched_for_children_only_in_the_namespace_that_joins(rig, tenant):
    def searched(since):
        return {one.namespace for one in requests(rig, since, is_full_list) if one.resource == "secrets"}

    until(lambda: tenant.name in searched(0))
    since = len(rig.proxy.requests)
    late = Tenant(rig)
    assert until(lambda: searched(since)) == {late.name}


def test_a_deleted_namespace_has_its_primaries_cleaned_up_and_is_forgotten(rig, tenant):
    primary = tenant.served()
    rig.delete(Kind("v1", "Namespace"), tenant.name)
    primary.is_deleted()
    tenant.is_forgotten()
    assert rig.notes(primary.name, "cleanup") and not rig.list(Widget, namespace=tenant.name)
