"""`adopt=True`, on what the real kubectl and Helm have made."""

import pytest
import yaml

from operator_app.core.names import OWNER_ANNOTATION
from operator_app.sandbox import find
from tests.plan.planning import of_primary, plan
from tests.support.driver import Primary, start
from tests.support.journal import ConfigMap, config_map
from tests.support.rig import until
from tests.support.scripted import Deployment, Service, manifest
from tests.support.shipping import call, environment

OPERATOR = """
    from tests.reconcile.test_adopting import deployment, service

    scripted("plain", Widget, globals(), owns=[ConfigMap, Deployment, Service], plannable=True)
"""
TAKE = """
    ctx.apply(service(ctx.name, 8080), adopt=True)
    ctx.apply(deployment(ctx.name, "new"), adopt=True)
"""


def service(name, port):
    return manifest(Service, name, spec={"selector": {"app": name}, "ports": [{"name": "web", "port": port}]})


def deployment(name, container, **spec):
    pods = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": container, "image": "app"}]}}
    return manifest(Deployment, name, spec={"selector": {"matchLabels": {"app": name}}, "template": pods, **spec})


@pytest.fixture(scope="module")
def operator(module_rig):
    start(module_rig, OPERATOR)
    return module_rig


@pytest.fixture
def primary(operator):
    yield (made := Primary(operator))
    made.delete()


@pytest.fixture
def tool(operator, tmp_path):
    def run(command, stdin=""):
        program, *arguments = command.split()
        env = environment(KUBECONFIG=operator.sandbox.kubeconfig, HOME=tmp_path)
        return call(find(program), *arguments, f"--namespace={operator.namespace}", env=env, cwd=tmp_path, stdin=stdin)

    return run


@pytest.fixture
def install(primary, tool, tmp_path):
    """Makes a Service and a Deployment of the primary's name, and returns their uids."""

    def run(command):
        text = yaml.safe_dump_all([service(primary.name, 80), deployment(primary.name, "old", replicas=5)])
        (tmp_path / "chart/templates").mkdir(parents=True)
        (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.0.0}")
        (tmp_path / "chart/templates/all.yaml").write_text(text)
        tool(command.format(primary.name), text)
        return uids(primary)

    return run


def uids(primary):
    return [primary.child(kind=kind)["metadata"]["uid"] for kind in (Service, Deployment)]


def assert_taken(primary, before):
    assert uids(primary) == before
    assert [port["port"] for port in primary.child(kind=Service)["spec"]["ports"]] == [8080]
    spec = primary.child(kind=Deployment)["spec"]
    assert ([one["name"] for one in spec["template"]["spec"]["containers"]], spec["replicas"]) == (["new"], 5)


@pytest.mark.parametrize(
    "command",
    ["kubectl apply -f -", "kubectl apply --server-side -f -", "kubectl create -f -", "helm install {} chart"],
)
def test_it_takes_over_the_object_and_its_makers_fields_but_not_the_replicas(primary, install, tool, command):
    before = install(command)
    address = primary.child(kind=Service)["spec"]["clusterIP"]
    tool(f"kubectl label service/{primary.name} added=by-hand")
    primary.run(TAKE)
    assert_taken(primary, before)
    taken = primary.child(kind=Service)
    assert (taken["spec"]["clusterIP"], taken["metadata"]["labels"]["added"]) == (address, "by-hand")
    assert taken["metadata"]["ownerReferences"][0]["uid"] == primary.get()["metadata"]["uid"]

    since = len(primary.rig.proxy.requests)
    primary.run(TAKE.replace(", adopt=True", ""))
    assert_taken(primary, before)
    assert primary.writes(since) == ["PATCH widgets/status"]


def test_the_manuals_way_out_of_a_helm_release_deletes_nothing(primary, install, tool):
    before = install("helm install {} chart")
    primary.run(TAKE)
    tool(f"kubectl delete secret --selector owner=helm,name={primary.name}")
    assert primary.name not in tool("helm list").stdout
    assert_taken(primary, before)


def test_a_plan_shows_the_takeover_and_does_not_do_it(primary, install):
    install("kubectl apply -f -")
    before = primary.child(kind=Service)
    primary.run("if ctx.dry_run:" + TAKE.replace("\n    ", "\n "))
    changes = of_primary(plan(primary.rig)["changes"], primary.name)
    assert {(one["action"], one["kind"]) for one in changes} == {("update", "Service"), ("update", "Deployment")}
    assert "8080" in str(changes)
    assert primary.child(kind=Service) == before


def test_without_adopt_the_error_names_it_and_has_no_traceback(primary, install):
    install("kubectl create -f -")
    since = len(primary.rig.logs())
    record = primary.run("ctx.apply(service(ctx.name, 8080))", "retrying")
    assert "adopt=True" in record["message"] and not record["history"][0].get("traceback")
    assert "Traceback" not in primary.rig.logs()[since:]


def test_it_never_takes_what_has_another_controller(primary):
    rig = primary.rig
    boss = rig.create(config_map(f"{primary.name}-boss"))["metadata"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": boss["name"], "uid": boss["uid"], "controller": True}
    before = rig.create(config_map(primary.name, ownerReferences=[owner]))
    record = primary.run("ctx.apply(config_map(ctx.name, {'k': 'v'}), adopt=True)", "retrying")
    assert (boss["name"] in record["message"], primary.condition()["reason"]) == (True, "NotOwned")
    assert primary.child() == before


@pytest.mark.parametrize("keep", [False, True])
def test_it_never_takes_another_primarys_child(primary, keep):
    other = Primary(primary.rig)
    other.run(f"ctx.apply(config_map({primary.name!r}), keep={keep})")
    before = primary.child()
    primary.run("ctx.apply(config_map(ctx.name, {'k': 'v'}), adopt=True)", "retrying")
    assert primary.child() == before


def test_a_manifest_that_is_refused_leaves_the_object_to_its_maker(primary, install):
    install("kubectl apply --server-side -f -")
    before = primary.child(kind=Service)["metadata"]
    primary.run("ctx.apply(service(ctx.name, 99999), adopt=True)", "retrying")
    primary.run()
    after = primary.child(kind=Service)["metadata"]
    assert (after["managedFields"], after.get("ownerReferences")) == (before["managedFields"], None)


def test_an_object_that_is_being_deleted_is_waited_for(primary):
    primary.rig.create(config_map(primary.name, finalizers=["example.com/slow"]))
    primary.rig.delete(ConfigMap, primary.name)
    assert "being deleted" in primary.run("ctx.apply(config_map(ctx.name), adopt=True)", "waiting")["message"]
    primary.edit_child({"metadata": {"finalizers": None}})
    until(lambda: OWNER_ANNOTATION in (primary.child() or {}).get("metadata", {}).get("annotations", {}), "a new one")
