"""`ctx.require_ready`. tests/core/test_object_readiness.py has the rules for each kind."""

import pytest

from operator_app import Kind
from tests.support.driver import Primary, start
from tests.support.rig import crd, until
from tests.support.scripted import Deployment

OPERATOR = """
    Thing = Kind(f"{GROUP}/v1", "Thing")

    def deployment(name, image):
        pods = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": image}]}}
        spec = {"replicas": 3, "selector": {"matchLabels": {"app": name}}, "template": pods}
        return manifest(Deployment, name, {"annotations": {"sandbox.operator-app.io/ready": "false"}}, spec=spec)

    scripted("plain", Widget, globals(), owns=[ConfigMap, Deployment, Thing])
"""


@pytest.fixture(scope="module")
def thing(module_rig):
    kind = Kind(f"{module_rig.group}/v1", "Thing")
    module_rig.install(crd(kind))
    start(module_rig, OPERATOR)
    return kind


@pytest.fixture
def primary(module_rig, thing):
    return Primary(module_rig)


def report(primary, kind, **status):
    primary.rig.patch(kind, primary.name, {"status": status}, subresource="status")


def says(primary, ending):
    until(lambda: primary.condition()["message"].endswith(ending), repr(ending))
    assert primary.condition()["status"] == "False"


def test_it_follows_a_rollout_and_takes_no_earlier_generation_for_ready(primary):
    code = "ctx.require_ready(ctx.apply(config_map(ctx.name)), ctx.apply(deployment(ctx.name, {!r})))"
    primary.run(code.format("v1"), "waiting")
    counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), 3)
    report(primary, Deployment, observedGeneration=1, updatedReplicas=2, **counts)
    says(primary, f"Deployment {primary.namespace}/{primary.name} is not ready: 2 of 3 replicas updated")
    report(primary, Deployment, updatedReplicas=3)
    primary.reaches("ready")
    primary.run(code.format("v2"), "waiting")
    says(primary, "its controller has not seen the latest change")


def test_a_custom_kind_needs_a_current_ready_condition(primary, thing):
    code = "ctx.require_ready(ctx.apply(manifest(Thing, ctx.name, spec={{'size': {}}})))"
    primary.run(code.format(1), "waiting")
    says(primary, "it has no Ready condition")
    report(primary, thing, conditions=[{"type": "Ready", "status": "False", "message": "no quota"}])
    says(primary, "no quota")
    report(primary, thing, conditions=[{"type": "Ready", "status": "True", "observedGeneration": 1}])
    primary.reaches("ready")
    primary.run(code.format(2), "waiting")
    says(primary, "its controller has not seen the latest change")


@pytest.mark.parametrize(
    ("argument", "state", "message"),
    [
        ("ctx.get(Deployment, 'absent')", "waiting", "does not exist"),
        ("deployment(ctx.name, 'v1')", "stalled", "needs the whole live Deployment"),
        ("ctx.list(Deployment)", "stalled", "write ctx.require_ready(*objects)"),
    ],
)
def test_what_is_no_live_object_is_never_ready(primary, argument, state, message):
    assert message in primary.run(f"ctx.require_ready({argument})", state)["message"]
