"""An apply that would change nothing sends nothing, and one that would is never skipped."""

import base64

import pytest

from operator_app import Kind
from tests.support.driver import Primary, catch_up_with, start
from tests.support.journal import ConfigMap, Secret
from tests.support.rig import crd, until
from tests.support.scripted import Deployment, Service, manifest

PORTS = {"type": "array", "items": {"type": "object", "properties": {"port": {"type": "integer", "default": 80}}}}
SCHEMA = {
    "type": "object",
    "properties": {
        "spec": {"type": "object", "properties": {"size": {"type": "integer", "default": 3}, "ports": PORTS}},
        "status": {"type": "object", "properties": {"phase": {"type": "string"}}},
    },
}
CONTAINER = {
    "name": "web",
    "image": "nginx",
    "args": [],
    "env": [{"name": "EMPTY", "value": ""}, {"name": "SET", "value": "1"}],
    "ports": [{"containerPort": 80}],
    "resources": {"limits": {"cpu": "1000m", "memory": "1024Mi"}, "requests": {"cpu": 0.5}},
    "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
    "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": False}],
}
POD = {"containers": [CONTAINER], "volumes": [{"name": "data", "emptyDir": {}}], "nodeSelector": {}, "hostPID": False}
TEMPLATE = {"metadata": {"labels": {"a": "b"}, "creationTimestamp": None}, "spec": POD}
REWRITTEN = {
    "Deployment": {"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": TEMPLATE, "paused": False}},
    "Service": {"spec": {"ports": [{"port": 80}], "selector": {"a": "b"}, "clusterIP": "", "externalIPs": []}},
    "Secret": {"stringData": {"a": "text", "empty": ""}, "data": {"b": "Yg=="}},
    "ConfigMap": {"data": {}},
    "Gadget": {"spec": {"ports": [{}]}},
}


@pytest.fixture(scope="module")
def operator(module_rig):
    gadget = Kind(f"{module_rig.group}/v1", "Gadget")
    module_rig.install(crd(gadget, schema=SCHEMA))
    module_rig.kinds = {kind.kind: kind for kind in (Deployment, Service, Secret, ConfigMap, gadget)}
    start(module_rig, f'scripted("plain", Widget, globals(), owns={[*module_rig.kinds.values()]})')
    return module_rig


@pytest.fixture
def primary(operator):
    return Primary(operator)


def applying(primary, kind, **fields):
    return f"ctx.apply({manifest(primary.rig.kinds[kind], primary.name, **(fields or REWRITTEN[kind]))})\n"


def child_writes(primary):
    return [write for write in primary.writes() if "widgets" not in write]


@pytest.mark.parametrize("kind", REWRITTEN)
def test_what_the_server_defaults_or_rewrites_and_others_add_is_applied_once(primary, operator, kind):
    primary.run(applying(primary, kind))
    edited = primary.edit_child({"metadata": {"labels": {"theirs": ""}}}, operator.kinds[kind])
    catch_up_with(operator, "plain", operator.kinds[kind], edited)
    primary.reaches("ready")
    primary.run(applying(primary, kind))
    assert len(primary.runs()) >= 3
    assert (len(child_writes(primary)), primary.reads()) == (1, [])


def test_an_apply_returns_the_live_object_whether_or_not_it_was_sent(primary):
    code = f"it = {applying(primary, 'Service')}saw([it['spec']['clusterIP'], it['metadata'].get('managedFields')])"
    primary.run(code)
    primary.run(code)
    assert primary.saw() == [[primary.child(kind=Service)["spec"]["clusterIP"], None]] * 2


def test_a_field_that_the_code_no_longer_sets_is_removed_and_going_back_restores_it(primary):
    for keys in ("ab", "a", "ab"):
        primary.run(applying(primary, "Secret", stringData=dict.fromkeys(keys, "1")))
        assert primary.child(kind=Secret)["data"] == dict.fromkeys(keys, base64.b64encode(b"1").decode())


def test_a_scaled_deployment_is_repaired_only_where_the_code_sets_replicas(primary, operator):
    def scale():
        scaled = operator.patch(Deployment, primary.name, {"spec": {"replicas": 5}}, subresource="scale")
        catch_up_with(operator, "plain", Deployment, scaled)
        primary.reaches("ready")
        return primary.child(kind=Deployment)["spec"]["replicas"]

    primary.run(applying(primary, "Deployment"))
    assert scale() == 5
    primary.run(applying(primary, "Deployment", spec={**REWRITTEN["Deployment"]["spec"], "replicas": 2}))
    assert scale() == 2


def test_an_object_that_was_read_can_be_applied_again(primary):
    primary.run(applying(primary, "Service"))
    for _ in range(3):
        primary.run("ctx.apply(ctx.get(Service, ctx.name))")
    assert len(child_writes(primary)) == 2


def test_a_patch_that_removes_what_is_not_there_is_skipped(primary):
    primary.run("ctx.patch(obj, {'metadata': {'labels': {'a': None}}, 'absent': None})")
    assert primary.writes() == ["PATCH widgets/status"]


def test_a_patch_reaches_a_status_that_is_a_subresource(primary):
    patch = {"metadata": {"labels": {"a": "1"}}, "status": {"phase": "Done"}}
    for _ in range(2):
        primary.run(f"it = {applying(primary, 'Gadget')}ctx.patch(it, {patch})")
    assert child_writes(primary) == ["PATCH gadgets", "PATCH gadgets", "PATCH gadgets/status"]
    assert primary.child(kind=primary.rig.kinds["Gadget"])["status"] == {"phase": "Done"}


def test_after_the_loss_of_redis_only_what_has_drifted_is_written(operator):
    def make(kind):
        primary = Primary(operator)
        primary.run(applying(primary, kind))
        return primary

    intact = [make(kind) for kind in REWRITTEN]
    shared = {kind: make(kind) for kind in REWRITTEN}
    for kind, primary in shared.items():
        primary.edit_child({"metadata": {"labels": {"theirs": ""}}}, operator.kinds[kind])
    changed, removed = make("Secret"), make("Secret")
    with operator.proxy.hold_watch(lambda request: request.resource == "secrets"):
        changed.edit_child({"data": {"b": "eA=="}}, Secret)
        removed.edit_child({"data": {"b": None}}, Secret)
        operator.lose_redis_state()
    for primary in (changed, removed):
        until(lambda primary=primary: primary.child(kind=Secret)["data"].get("b") == "Yg==", "the repair")
    for primary in [*intact, *shared.values()]:
        primary.reaches("ready")
    assert [primary.writes()[2:] for primary in [*intact, *shared.values()]] == [[]] * 10
