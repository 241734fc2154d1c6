"""A changed immutable field, `recreate=`, and `ctx.delete`'s propagation."""

import json

import pytest

from operator_app import Kind
from tests.plan.planning import of_primary, plan
from tests.support.driver import IMPORTS, Primary, switch
from tests.support.journal import ConfigMap, Secret, config_map
from tests.support.releases import Releases
from tests.support.rig import crd, until
from tests.support.scripted import Deployment, Service

Job, StatefulSet = Kind("batch/v1", "Job"), Kind("apps/v1", "StatefulSet")
OPERATOR = """
import os

REVISION = os.environ["OPERATOR_REVISION"]
Job, StatefulSet = Kind("batch/v1", "Job"), Kind("apps/v1", "StatefulSet")
Claim, Thing = Kind("v1", "PersistentVolumeClaim"), Kind(f"{GROUP}/v1", "Thing")

def pods(label, image="app", **spec):
    return {"metadata": {"labels": {"app": label}}, "spec": {"containers": [{"name": "app", "image": image}], **spec}}

def job(name, value, policy="Never"):
    return manifest(Job, name, spec={"template": pods(name, value, restartPolicy=policy)})

def deployment(name, value):
    return manifest(Deployment, name, spec={"selector": {"matchLabels": {"app": value}}, "template": pods(value)})

def statefulset(name, value, **more):
    spec = {"serviceName": value, "selector": {"matchLabels": {"app": name}}, "template": pods(name)}
    return manifest(StatefulSet, name, spec=spec | more)

def service(name, value):
    address = {"clusterIP": "None"} if value == "b" else {}
    return manifest(Service, name, spec={"ports": [{"port": 80}], **address})

def configmap(name, value):
    return config_map(name, {"k": value}) | {"immutable": True}

def secret(name, value):
    return manifest(Secret, name, type=f"example.com/{value}", stringData={"k": "hunter2hunter2"})

def thing(name, value, size=1):
    return manifest(Thing, name, spec={"zone": value, "size": size})

owns = [ConfigMap, Secret, Service, Deployment, StatefulSet, Job, Claim, Thing]
scripted("plain", Widget, globals(), owns=owns, plannable=True)
"""
THING = {
    "type": "object",
    "properties": {
        "zone": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
        "size": {
            "type": "integer",
            "x-kubernetes-validations": [
                {"rule": "self < 10", "message": "too big"},
                {"rule": "self >= oldSelf", "message": "no shrinking"},
            ],
        },
    },
}


@pytest.fixture(scope="module")
def operator(module_rig):
    module_rig.install(crd(thing(module_rig), schema={"type": "object", "properties": {"spec": THING}}))
    module_rig.define(IMPORTS + OPERATOR)
    return Releases(module_rig)


@pytest.fixture
def primary(operator):
    yield (made := Primary(operator.rig))
    made.delete()


def thing(rig):
    return Kind(f"{rig.group}/v1", "Thing")


def uid(primary, kind):
    return primary.child(kind=kind)["metadata"]["uid"]


def deletes(primary):
    return [one for one in primary.rig.writes() if one.method == "DELETE" and primary.name in one.path]


@pytest.mark.parametrize("kind", [Job, Deployment, StatefulSet, Service, ConfigMap, Secret, None], ids=repr)
def test_an_immutable_field_stalls_the_run_until_recreate_is_given(primary, kind):
    kind = kind or thing(primary.rig)
    code = f"ctx.apply({kind.kind.lower()}(ctx.name, {{!r}}), recreate={{}})"
    primary.run(code.format("a", False))
    before = uid(primary, kind)

    record = primary.run(code.format("b", False), "stalled")
    assert "pass recreate=True" in record["message"] and len(record["message"]) < 450
    assert record["due_at"] > record["now"] + 3_600_000  # Only its resync.
    assert uid(primary, kind) == before

    primary.run(code.format("b", True))
    assert uid(primary, kind) != before
    primary.catch_up(ConfigMap)
    assert len(deletes(primary)) == 1


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (
            "job(ctx.name, 'a')",
            "job(ctx.name, 'b', 'Always')",
            "would refuse a new one: spec.template",
        ),
        ("thing(ctx.name, 'a')", "thing(ctx.name, 'b', size=10)", "too big"),
        ("thing(ctx.name, 'a')", "thing(ctx.name, 'a', size=10)", "too big"),
    ],
)
def test_nothing_is_deleted_if_the_new_object_would_be_refused(primary, before, after, cause):
    primary.run(f"ctx.apply({before})")
    assert cause in primary.run(f"ctx.apply({after}, recreate=True)", "retrying")["message"]
    assert deletes(primary) == []


def test_a_rule_that_only_limits_a_change_is_no_reason_to_replace(primary):
    primary.run("ctx.apply(thing(ctx.name, 'a', size=5))")
    record = primary.run("ctx.apply(thing(ctx.name, 'a', size=4), recreate=True)", "stalled")
    assert ("spec.size: no shrinking" in record["message"], deletes(primary)) == (True, [])


def test_nothing_is_deleted_if_the_operator_may_not_create(primary):
    primary.run("ctx.apply(job(ctx.name, 'a'))")
    with primary.rig.proxy.refuse(lambda request: request.method == "POST" and request.resource == "jobs", 403):
        primary.run("ctx.apply(job(ctx.name, 'b'), recreate=True)", "retrying")
        assert deletes(primary) == []


@pytest.mark.parametrize(("recreate", "survives"), [(True, False), ("orphan", True)])
def test_orphan_keeps_the_dependents(primary, recreate, survives):
    primary.run("ctx.apply(statefulset(ctx.name, 'a'))")
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": primary.name, "uid": uid(primary, StatefulSet)}
    primary.rig.create(config_map(f"{primary.name}-0", ownerReferences=[owner]))
    primary.run(f"ctx.apply(statefulset(ctx.name, 'b'), recreate={recreate!r})")
    assert primary.child(kind=StatefulSet)["spec"]["serviceName"] == "b"
    if survives:
        assert "ownerReferences" not in primary.child("-0")["metadata"]
    else:
        until(lambda: not primary.child("-0"), "the dependent to be collected")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("job(ctx.name, 'a'), recreate=True, keep=True", "keep=True forbids that"),
        ("manifest(Claim, ctx.name), recreate=True, keep=False", "refused for a PersistentVolumeClaim"),
        ("job(ctx.name, 'a'), recreate='yes'", "recreate must be True, False or 'orphan'"),
    ],
)
def test_recreate_is_refused(primary, call, message):
    assert message in primary.run(f"ctx.apply({call})", "stalled")["message"]


def test_a_statefulset_that_would_take_its_volumes_along_is_replaced_only_with_orphan(primary):
    code = "ctx.apply(statefulset(ctx.name, {!r}, persistentVolumeClaimRetentionPolicy={}), recreate={!r})"
    policy = {"whenDeleted": "Delete"}
    primary.run(code.format("a", policy, True))
    assert 'recreate="orphan"' in primary.run(code.format("b", policy, True), "stalled")["message"]
    assert deletes(primary) == []
    primary.run(code.format("b", policy, "orphan"))


def test_a_child_that_was_kept_is_not_replaced(primary):
    primary.run("ctx.apply(job(ctx.name, 'a'), keep=True)")
    assert "It was kept" in primary.run("ctx.apply(job(ctx.name, 'b'), recreate=True)", "stalled")["message"]
    assert deletes(primary) == []


def test_an_object_of_someone_else_is_not_replaced_even_with_adopt(primary):
    primary.rig.create(config_map(primary.name, {"k": "a"}) | {"immutable": True})
    record = primary.run("ctx.apply(configmap(ctx.name, 'b'), recreate=True, adopt=True)", "stalled")
    assert "Adopt it with that field as it is" in record["message"]
    assert [one["manager"] for one in primary.child()["metadata"]["managedFields"]] == ["test"]
    assert deletes(primary) == []


def test_nothing_is_replaced_while_its_source_is_off(primary):
    primary.run("ctx.apply(job(ctx.name, 'a'))")
    switch(primary.rig, "plain", Job.name, enabled=False)
    try:
        assert "switched off" in primary.run("ctx.apply(job(ctx.name, 'b'), recreate=True)", "waiting")["message"]
        assert deletes(primary) == []
    finally:
        switch(primary.rig, "plain", Job.name, enabled=True)
    primary.reaches("ready")
    assert len(deletes(primary)) == 1


def test_a_release_shows_it_in_the_plan_and_holds_it_until_it_is_approved(operator, primary):
    primary.run(f"""
        ctx.apply(job(ctx.name, "a" if REVISION == {operator.revision!r} else "b"), recreate=True)
        ctx.apply(config_map(ctx.name, {{"revision": REVISION}}))
    """)
    before = uid(primary, Job)
    changes = of_primary(plan(primary.rig, OPERATOR_REVISION="next")["changes"], primary.name)
    assert {(one["action"], one["kind"], one["held"]) for one in changes if one["kind"] != "Widget"} == {
        ("replace", "Job", True),
        ("update", "ConfigMap", False),
    }

    operator.release()
    assert f"the replacement of Job.batch {primary.namespace}/{primary.name} is held" in primary.condition()["message"]
    assert primary.condition()["status"] == "False"
    assert (uid(primary, Job), primary.child()["data"]) == (before, {"revision": operator.revision})
    [row] = operator.held(primary)
    assert (row["name"], row["cause"]) == (primary.name, "release")

    primary.patch({"spec": {"edited": ""}})
    primary.catch_up(state="waiting")
    assert uid(primary, Job) == before
    operator.approve()
    primary.reaches("ready")
    assert (uid(primary, Job) != before, operator.held(primary)) == (True, [])


def test_a_rollback_ends_the_hold_with_nothing_replaced(operator, primary):
    good = operator.revision
    primary.run(f"ctx.apply(job(ctx.name, 'a' if REVISION == {good!r} else 'b'), recreate=True)")
    operator.release()
    assert operator.held(primary)
    operator.release(good)
    primary.reaches("ready")
    assert (operator.held(primary), deletes(primary)) == ([], [])


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
def test_delete_sends_its_propagation(primary, propagation):
    primary.rig.create(config_map(primary.name))
    primary.run(f"if found := ctx.get(ConfigMap, ctx.name): ctx.delete(found, propagation={propagation!r})")
    assert json.loads(deletes(primary)[0].body)["propagationPolicy"] == propagation
    until(lambda: not primary.child(), "it to be gone")


def test_a_misspelled_propagation_deletes_nothing(primary):
    record = primary.run("ctx.delete(ctx.apply(config_map(ctx.name)), propagation='orphan')", "stalled")
    assert ("'Orphan'" in record["message"], deletes(primary)) == (True, [])
