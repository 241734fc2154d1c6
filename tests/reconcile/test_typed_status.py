"""`Kind(status=Model)`, and pydantic models as manifests."""

import pytest

from tests.support.driver import Primary, start
from tests.support.journal import ConfigMap
from tests.support.scripted import Deployment, Service

OPERATOR = """
    from datetime import datetime

    from kubernetes import client as k8s
    from pydantic import BaseModel, Field

    class Server(BaseModel):
        host: str
        port: int | None = None

    class Status(BaseModel):
        phase: str
        ready_count: int = Field(0, alias="readyCount")
        since: datetime | None = None
        servers: list[Server] = []
        labels: dict[str, str] = {}

    owns = [ConfigMap, Deployment, Service]
    scripted("plain", Kind(Widget.api_version, "Widget", status=Status), globals(), owns=owns)
"""


@pytest.fixture(scope="module")
def operator(module_rig):
    start(module_rig, OPERATOR)
    return module_rig


@pytest.fixture
def primary(operator):
    return Primary(operator)


def status(primary):
    return {
        key: part for key, part in primary.get()["status"].items() if key not in ("conditions", "observedGeneration")
    }


def test_it_is_written_as_json_and_read_back_as_the_model(primary):
    primary.run("""
        ctx.status.phase, ctx.status.ready_count, ctx.status.since = "up", 2, datetime(2030, 1, 2)
        ctx.status.servers.append(Server(host="a"))
    """)
    written = {"phase": "up", "readyCount": 2, "since": "2030-01-02T00:00:00", "servers": [{"host": "a"}], "labels": {}}
    assert status(primary) == written
    primary.run("saw([ctx.status.since.year, ctx.status.servers[0].host, ctx.status.ready_count])")
    assert (primary.saw(), status(primary)) == ([[2030, "a", 2]], written)


def test_a_run_that_changes_nothing_writes_nothing(primary):
    primary.run("ctx.status.phase = ctx.get(ConfigMap, ctx.name + '-input') and 'up' or 'up'")
    since = len(primary.rig.proxy.requests)
    primary.rig.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"{primary.name}-input"}})
    primary.catch_up()
    assert (len(primary.runs()), primary.writes(since)) == (2, [])


def test_none_and_a_deleted_key_remove_their_fields(primary):
    primary.run("ctx.status.since, ctx.status.labels = datetime.now(), {'a': '1', 'b': '2'}")
    primary.run("ctx.status.since = None\ndel ctx.status.labels['a']")
    assert status(primary) == {"readyCount": 0, "servers": [], "labels": {"b": "2"}}


def test_what_the_model_does_not_know_or_cannot_read_is_not_lost(primary):
    primary.run()
    stored = {"readyCount": "many", "other": {"tool": 1}, "labels": {"a": "1"}}
    primary.patch({"status": stored}, subresource="status")
    primary.run("ctx.status.phase = ctx.status.labels['a']")
    assert status(primary) == stored | {"phase": "1", "servers": []}
    assert "readyCount" in primary.rig.logs()
    primary.run("ctx.status = Status(phase='new', readyCount=0)")
    assert status(primary) == {"phase": "new", "readyCount": 0, "other": {"tool": 1}, "servers": [], "labels": {}}


def test_it_is_written_when_the_run_fails_and_keeps_the_conditions(primary):
    primary.run("ctx.condition('Seen', True, 'Yes')\nctx.status.phase = 'half'\nraise Terminal('no')", "stalled")
    assert (status(primary)["phase"], primary.condition("Seen")["status"]) == ("half", "True")
    assert primary.condition()["status"] == "False"


def test_a_status_of_another_type_is_an_error_that_says_so(primary):
    assert "ctx.status must be a Status, not dict" in primary.run("ctx.status = {'phase': 'up'}", "stalled")["message"]
    assert primary.condition()["status"] == "False"


def test_a_model_of_the_kubernetes_package_sends_only_the_fields_that_were_set(primary):
    primary.run("""
        container = k8s.V1Container(name="app", image="app", image_pull_policy="Never", tty=False)
        pod = k8s.V1PodSpec(containers=[container])
        template = k8s.V1PodTemplateSpec(metadata=k8s.V1ObjectMeta(labels={"a": "b"}), spec=pod)
        spec = k8s.V1DeploymentSpec(selector=k8s.V1LabelSelector(match_labels={"a": "b"}), template=template)
        ctx.apply(k8s.V1Deployment(metadata=k8s.V1ObjectMeta(name=ctx.name), spec=spec))
        ctx.apply(manifest(Service, ctx.name, spec={"ports": [k8s.V1ServicePort(port=80, target_port="web")]}))
    """)
    deployment = primary.child(kind=Deployment)
    [ours] = (one["fieldsV1"] for one in deployment["metadata"]["managedFields"] if one["operation"] == "Apply")
    assert ours["f:spec"].keys() == {"f:selector", "f:template"}
    [container] = ours["f:spec"]["f:template"]["f:spec"]["f:containers"].values()
    assert container.keys() == {".", "f:name", "f:image", "f:imagePullPolicy", "f:tty"}
    assert primary.child(kind=Service)["spec"]["ports"][0]["targetPort"] == "web"


def test_a_model_can_be_created_and_be_a_patch(primary):
    primary.run("""
        made = ctx.create(k8s.V1ConfigMap(metadata=k8s.V1ObjectMeta(name=ctx.name), data={"a": "1"}))
        ctx.patch(made, k8s.V1ConfigMap(data={"b": "2"}))
    """)
    assert primary.child(kind=ConfigMap)["data"] == {"a": "1", "b": "2"}


def test_a_model_of_a_kind_that_is_not_declared_is_named(primary):
    record = primary.run("ctx.apply(k8s.V1Pod(metadata=k8s.V1ObjectMeta(name='a')))", "stalled")
    assert "declares no kind for the V1Pod" in record["message"]
