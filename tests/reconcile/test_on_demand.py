"""Kinds whose CRD comes and goes: `OnDemand` and `ctx.serves`."""

import pytest

from operator_app import Kind
from tests.support.driver import Primary, of, start, switch
from tests.support.rig import crd, until
from tests.support.scripted import manifest

CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
OPERATOR = """
    Route, Late, Slow, Fickle, Brief = (Kind(GROUP + "/v1", name) for name in "Route Late Slow Fickle Brief".split())
    optional = [OnDemand(kind) for kind in (Route, Late, Slow, Fickle, Brief)]
    scripted("plain", Widget, globals(), owns=[ConfigMap, *optional])
    scripted("thing", Kind(GROUP + "/v1", "Thing"), globals())
"""


@pytest.fixture(scope="module")
def operator(module_rig):
    module_rig.install(*(crd(kind(module_rig, name)) for name in ("Slow", "Brief")))
    start(module_rig, OPERATOR)
    return module_rig


@pytest.fixture
def primary(operator):
    return Primary(operator)


def kind(rig, name):
    return Kind(f"{rig.group}/v1", name)


def watches(rig, plural):
    return [request for request in rig.proxy.open_watches() if request.resource == plural]


def uninstall(rig, name):
    rig.delete(CRD, f"{name.lower()}s.{rig.group}")
    until(lambda: not rig.get(CRD, f"{name.lower()}s.{rig.group}"), "the CRD to go")


def sized(default):
    spec = {"type": "object", "properties": {"size": {"type": "integer", "default": default}}}
    return {"type": "object", "properties": {"spec": spec if default else {"type": "object"}}}


def test_a_kind_that_is_not_served_reads_as_empty_and_a_write_waits_for_its_crd(primary, operator):
    primary.run("ctx.apply(config_map(ctx.name))")
    code = "saw([ctx.serves(Late), ctx.get(Late, 'a'), ctx.list(Late)])\nctx.apply(manifest(Late, ctx.name))"
    assert "does not serve Late" in primary.run(code, "waiting")["message"]
    assert primary.saw() == [[False, None, []]]
    assert operator.source("plain", kind(operator, "Late").name).stored.state == "absent"
    assert primary.child()
    operator.install(crd(kind(operator, "Late")))
    operator.becomes_ready(primary.name)
    assert primary.child(kind=kind(operator, "Late"))


def test_serves_wakes_when_its_answer_changes_and_opens_no_watch(primary, operator):
    primary.run("saw(ctx.serves(Route))")
    operator.install(crd(kind(operator, "Route")))
    primary.sees(True)
    uninstall(operator, "Route")
    primary.sees(False)
    assert primary.saw() == [False, True, False]
    assert not [request for request in operator.proxy.requests if request.is_watch and request.resource == "routes"]


def test_the_first_use_parks_until_the_kind_is_synced_while_other_primaries_go_on(primary, operator):
    slow = kind(operator, "Slow")
    operator.create(manifest(slow, "there"))
    primary.run("ctx.apply(config_map(ctx.name))")
    with operator.proxy.hold(of("slows")):
        primary.run(
            """
            ctx.status["before"] = True
            try: saw(bool(ctx.get(Slow, "there")))
            except Exception: saw("swallowed")
            """,
            "blocked",
        )
        Primary(operator).run()
        assert (primary.saw(), primary.get()["status"]["before"]) == ([], True)
        assert primary.child(), "A parked run prunes nothing."
    primary.reaches("ready")
    assert primary.saw() == [True]
    assert {run["attempt"] for run in primary.runs()} == {1}


def test_many_primaries_share_one_watch_which_closes_after_the_last(operator):
    brief = kind(operator, "Brief")
    assert not watches(operator, "briefs")
    *owners, reader = [Primary(operator) for _ in range(4)]
    for owner in owners:
        owner.run("for end in 'ab': ctx.apply(manifest(Brief, ctx.name + end))")
    reader.run("saw(len(ctx.list(Brief)))")
    until(lambda: len(watches(operator, "briefs")) == 1, "one watch")
    for owner in owners:
        owner.run("ctx.apply(config_map(ctx.name))")
    reader.sees(0)
    assert not operator.list(brief)
    reader.delete()
    until(lambda: not watches(operator, "briefs"), "the watch to close")
    until(lambda: operator.source("plain", brief.name).stored.state == "idle", "the source to be idle")

    operator.create(manifest(brief, "meanwhile"))
    reader.run("saw(len(ctx.list(Brief)))")
    assert reader.saw()[-1] == 1


def test_a_child_comes_back_with_its_crd_and_a_new_default_is_seen(primary, operator):
    fickle = kind(operator, "Fickle")
    operator.install(crd(fickle, schema=sized(None)))
    primary.give("saw(ctx.serves(Fickle) and ctx.apply(manifest(Fickle, ctx.name, spec={}))['spec'])")
    primary.sees({})
    operator.install(crd(fickle, schema=sized(3)))
    primary.sees({"size": 3})
    uninstall(operator, "Fickle")
    primary.sees(False)
    operator.install(crd(fickle, schema=sized(4)))
    primary.sees({"size": 4})
    assert primary.child(kind=fickle)


def test_a_crd_removed_and_installed_three_times_with_its_source_switched_off_and_on(operator):
    thing = kind(operator, "Thing")
    operator.install(crd(thing))
    for off_during in ("removal", "installation", "both"):
        old = Primary(operator, "thing", thing)
        old.run()
        switch(operator, "thing", thing.name, enabled=off_during == "installation")
        uninstall(operator, "Thing")
        switch(operator, "thing", thing.name, enabled=off_during == "removal")
        operator.install(crd(thing))
        switch(operator, "thing", thing.name, enabled=True)
        until(lambda old=old: not old.record(), "the old object's record to go")
    new = Primary(operator, "thing", thing)
    new.run()
    until(lambda: len(watches(operator, "things")) == 1, "one watch")
    assert operator.source("thing", thing.name).objects == 1


def test_a_child_that_redis_has_forgotten_is_pruned_though_no_run_uses_its_kind(operator):
    brief, primary = kind(operator, "Brief"), Primary(operator)
    primary.run("if not is_open(ctx.name): ctx.apply(manifest(Brief, ctx.name))")
    for other in operator.list(primary.kind):
        if other["metadata"]["name"] != primary.name:
            operator.delete(primary.kind, other["metadata"]["name"])
    operator.open(primary.name)
    operator.lose_redis_state()
    until(lambda: not primary.child(kind=brief), "the child to be pruned")


def test_without_the_right_to_watch_crds_discovery_is_asked(rig):
    route, primary = kind(rig, "Route"), Primary(rig)
    refusal = rig.proxy.refuse(of("customresourcedefinitions"), 403)
    start(rig, OPERATOR)
    primary.run("saw(ctx.serves(Route) and ctx.apply(manifest(Route, ctx.name, spec={}))['spec'])")
    primary.sees(False)
    rig.install(crd(route, schema=sized(None)))
    primary.sees({})
    rig.install(crd(route, schema=sized(3)))
    primary.sees({"size": 3})
    uninstall(rig, "Route")
    primary.sees(False)
    assert refusal.hits
