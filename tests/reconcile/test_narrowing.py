"""`Kind(only=...)` and `Kind(fields=...)`: what runs see, what wakes them, and how they write such objects."""

import base64
import time

import pytest

from operator_app import Kind
from operator_app.core.field_selectors import parse_fields
from operator_app.store import views
from tests.support.driver import Primary, catch_up_with, start, switch, writing
from tests.support.journal import ConfigMap, Secret
from tests.support.rig import until
from tests.support.scripted import manifest

Lease, Pod = Kind("coordination.k8s.io/v1", "Lease"), Kind("v1", "Pod")
OPERATOR = """
Labelled = Kind("coordination.k8s.io/v1", "Lease", only=["metadata.labels"])
Held = Kind("coordination.k8s.io/v1", "Lease", only=["spec.holderIdentity"])
Password = Kind("v1", "Secret", only=["data.password"])
Named = Kind("v1", "Secret", only=[])
Pending = Kind("v1", "Pod", fields="status.phase=Pending", only=["spec.containers.image"])
scripted("plain", Widget, globals(), status=False, uses=[Labelled, Password, Pending])
scripted("holders", Widget, globals(), status=False, uses=[Held, Named])
scripted("pods", Kind("v1", "Pod", fields="status.phase=Pending"), globals(), cleanup=True)
scripted("refused", Widget, globals(), status=False, uses=[Kind("v1", "ConfigMap", fields="data.key=1")])
"""


@pytest.fixture(scope="module")
def operator(module_rig):
    start(module_rig, OPERATOR)
    return module_rig


@pytest.fixture
def primary(operator):
    return Primary(operator)


def lease(primary, **metadata):
    metadata = {"labels": {"of": primary.name}, **metadata}
    return primary.rig.create(manifest(Lease, primary.name, metadata, spec={"holderIdentity": "first"}))


def heartbeat(primary):
    return primary.rig.patch(Lease, primary.name, {"spec": {"leaseTransitions": time.time_ns() % 10**9}})


def pod(name, **spec):
    return manifest(Pod, name, spec={"containers": [{"name": "web", "image": "web:1"}], **spec})


def identity(obj, **metadata):
    kept = {key: obj["metadata"][key] for key in ("name", "namespace", "uid")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": kept | metadata}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_two_controllers_each_see_and_are_woken_by_their_own_fields_alone(primary, operator):
    made = lease(primary)
    primary.run("saw(ctx.list(Labelled, {'of': ctx.name}))", holders="note(ctx, 'held', it=ctx.get(Held, ctx.name))")
    primary.sees([identity(made, labels={"of": primary.name})])

    def held():
        return [line["it"] for line in operator.notes(primary.name, "held") if line["it"]]

    def runs_after(change):
        counts = []
        for controller in ("plain", "holders"):
            catch_up_with(operator, controller, Lease, change)
            operator.reaches(controller, primary.name, "ready")
            counts.append(len(operator.notes(primary.name, controller)))
        return counts

    assert until(held) == [identity(made) | {"spec": {"holderIdentity": "first"}}]
    plain, holders = runs_after(made)
    assert runs_after([heartbeat(primary) for _ in range(5)][-1]) == [plain, holders]
    assert runs_after(operator.patch(Lease, primary.name, {"spec": {"holderIdentity": "b"}})) == [plain, holders + 1]
    relabelled = operator.patch(Lease, primary.name, {"metadata": {"labels": {"new": ""}}})
    assert runs_after(relabelled) == [plain + 1, holders + 1]
    operator.delete(Lease, primary.name)
    primary.sees([])


def test_a_source_of_metadata_alone_asks_the_server_for_no_more(operator):
    watches = until(lambda: len(found := [*filter(is_of_leases, operator.proxy.open_watches())]) == 2 and found)
    assert sorted("PartialObjectMetadata" in watch.accept for watch in watches) == [False, True]


def is_of_leases(request):
    return request.resource == "leases"


def test_a_source_that_is_switched_off_hands_out_the_same_part(primary, operator):
    made = lease(primary)
    switch(operator, "plain", Lease.name, enabled=False)
    try:
        primary.run("saw([ctx.get(Labelled, ctx.name), *ctx.list(Labelled, {'of': ctx.name})])")
    finally:
        switch(operator, "plain", Lease.name, enabled=True)
    assert primary.saw()[0] == [identity(made, labels={"of": primary.name})] * 2


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("ctx.list(Pending, 'app=web')", "cannot be listed by the label app, which is not cached"),
        ("ctx.list(Kind('v1', 'Pod', fields='status.phase=Failed'))", "that the controller declares; pass that one"),
        ("ctx.get(Held, 'any')", "that the controller declares; pass that one"),
    ],
)
def test_asking_for_what_is_not_cached_is_an_error_and_never_an_empty_answer(primary, code, words):
    assert words in primary.run(code, "stalled")["message"]


PATCH = """
it = ctx.get(Labelled, ctx.name)
if it:
    note(ctx, "read")
    wait_for(ctx.name)
    saw(ctx.patch(it, {patch}))
"""


def patch_after(primary, patch, meanwhile=lambda: None):
    primary.give(PATCH.format(patch=patch))
    until(lambda: primary.rig.notes(primary.name, "read"))
    meanwhile()
    primary.rig.open(primary.name)


def test_a_patch_goes_through_heartbeats_keeps_what_the_run_cannot_see_and_does_not_wake_it(primary, operator):
    made = lease(primary, annotations={"keep": "1", "drop": "2"})
    catch_up_with(operator, "plain", Lease, made)
    patch = {"metadata": {"labels": {"seen": "yes"}, "annotations": {"drop": None}}}
    patch_after(primary, patch, lambda: heartbeat(primary))
    primary.sees(identity(made, labels={"of": primary.name, "seen": "yes"}))
    catch_up_with(operator, "plain", Lease, live := heartbeat(primary))
    record = primary.reaches("ready")
    assert live["metadata"]["annotations"] == {"keep": "1"} and live["spec"]["holderIdentity"] == "first"
    assert [[*fields] for run in record["history"] for fields in run["fields"]] == [
        ["-metadata.annotations.drop", "+metadata.labels.seen"]
    ]
    assert len(primary.runs()) == 1

    since = len(operator.proxy.requests)
    primary.run(PATCH.format(patch=patch))
    assert not primary.writes(since), "A patch that would change nothing is not sent."


def test_a_heartbeat_just_before_the_patch_lands_is_no_conflict(primary, operator):
    catch_up_with(operator, "plain", Lease, lease(primary))
    with operator.proxy.hold(writing("leases", primary.name)) as held:
        patch_after(primary, {"metadata": {"labels": {"seen": "yes"}}})
        until(lambda: held.hits)
        heartbeat(primary)
    assert [run["outcome"] for run in primary.reaches("ready")["history"]] == ["returned"]
    assert operator.get(Lease, primary.name)["metadata"]["labels"]["seen"] == "yes"


def test_a_patch_is_not_sent_if_what_the_run_saw_has_changed(primary, operator):
    catch_up_with(operator, "plain", Lease, lease(primary))
    relabel = {"metadata": {"labels": {"size": "2"}}}
    copy = "{'metadata': {'labels': {'copy': it['metadata']['labels'].get('size', 'none')}}}"
    patch_after(primary, copy, lambda: operator.patch(Lease, primary.name, relabel))
    until(primary.saw)
    assert primary.reaches("ready")["history"][-1]["outcome"] == "conflict"
    assert primary.writes() == ["PATCH leases"]
    assert operator.get(Lease, primary.name)["metadata"]["labels"]["copy"] == "2"


def test_a_patch_never_overwrites_a_list_that_the_run_cannot_see(primary, operator):
    catch_up_with(operator, "plain", Lease, lease(primary, finalizers=["example.com/theirs"]))
    patch_after(primary, "{'metadata': {'finalizers': [*it['metadata'].get('finalizers', []), 'example.com/ours']}}")
    assert "add 'metadata.finalizers' to its Kind's only" in primary.reaches("stalled")["message"]
    assert not primary.writes()


@pytest.mark.parametrize("call", ["ctx.delete(it)", "ctx.patch(it, {'metadata': {'labels': {'a': 'b'}}})"])
def test_a_namesake_is_neither_deleted_nor_patched(primary, operator, call):
    old = lease(primary)
    catch_up_with(operator, "plain", Lease, old)
    primary.give(f"""
it = ctx.get(Labelled, ctx.name)
if it and it["metadata"]["uid"] == {old["metadata"]["uid"]!r}:
    note(ctx, "read")
    wait_for(ctx.name)
    {call}
saw(it and it["metadata"]["uid"])
""")
    until(lambda: operator.notes(primary.name, "read"))
    operator.delete(Lease, primary.name)
    new = lease(primary)
    operator.open(primary.name)
    primary.sees(new["metadata"]["uid"])
    assert operator.get(Lease, primary.name) == new


def test_a_delete_goes_through_and_the_run_sees_it(primary, operator):
    catch_up_with(operator, "plain", Lease, lease(primary))
    primary.run("ctx.delete(ctx.get(Labelled, ctx.name))\nsaw(ctx.list(Labelled, {'of': ctx.name}))")
    assert primary.saw() == [[]] and not operator.get(Lease, primary.name)


def test_a_secrets_value_wakes_its_readers_and_stays_out_of_redis(primary, operator):
    data = {"password": encoded("first-value"), "other": encoded("other-value")}
    operator.create(manifest(Secret, primary.name, {"annotations": {"copy": "first-value"}}, data=data))
    primary.run("it = ctx.get(Password, ctx.name)\nsaw(it and it['data'])")
    primary.sees({"password": data["password"]})
    runs = len(primary.runs())
    catch_up_with(operator, "plain", Secret, operator.patch(Secret, primary.name, {"data": {"other": ""}}))
    operator.patch(Secret, primary.name, {"data": {"password": encoded("second-value")}})
    primary.sees({"password": encoded("second-value")})
    assert len(primary.runs()) == runs + 1
    cached = views.cached(
        operator.store, operator.source_ref("plain", "Secret"), f"{operator.namespace}/{primary.name}"
    )
    assert cached["data"] == {"password": ""} and "annotations" not in cached["metadata"]


def test_a_secret_that_is_read_for_its_name_costs_no_request(operator):
    primary = Primary(operator, "holders")
    made = operator.create(manifest(Secret, primary.name, data={"password": encoded("a-value")}))
    primary.run("saw(ctx.get(Named, ctx.name))")
    primary.sees(identity(made))
    assert not primary.reads()


def test_an_object_comes_and_goes_with_the_field_selector(primary, operator):
    made = operator.create(pod(primary.name))
    primary.run("saw(ctx.get(Pending, ctx.name))")
    primary.sees(identity(made) | {"spec": {"containers": [{"image": "web:1"}]}})
    operator.patch(Pod, primary.name, {"status": {"phase": "Running"}}, subresource="status")
    primary.sees(None)
    assert all(one.query["fieldSelector"] for one in operator.proxy.open_watches() if one.resource == "pods")


def test_a_runs_own_patch_can_take_an_object_out_of_the_field_selector(primary, operator):
    catch_up_with(operator, "plain", Pod, operator.create(pod(primary.name)))
    primary.run(
        "ctx.patch(ctx.get(Pending, ctx.name), {'status': {'phase': 'Failed'}})\nsaw(ctx.get(Pending, ctx.name))"
    )
    assert primary.saw() == [None] and operator.get(Pod, primary.name)["status"]["phase"] == "Failed"


def test_a_primary_that_leaves_the_field_selector_is_released_with_no_cleanup(operator):
    primary = Primary(operator, "pods", Pod)
    operator.create(pod(primary.name))
    until(primary.finalizers)
    primary.patch({"status": {"phase": "Running"}}, subresource="status")
    until(lambda: not primary.finalizers() and not primary.record())
    assert not operator.notes(primary.name, "cleanup")


def test_a_field_selector_that_the_server_refuses_shows_on_its_source(operator):
    errors = until(lambda: operator.source("refused", ConfigMap.name).stored.errors)
    assert all("data.key" in error and "field" in error for error in errors)
    assert operator.overview().controllers["refused"].blockers() == [ConfigMap.name]


def test_field_selectors_match_here_as_on_the_server(rig):
    job = {"template": {"spec": {**pod("")["spec"], "restartPolicy": "Never"}}}
    event = {"involvedObject": {"kind": "Pod", "namespace": rig.namespace}, "reason": "a,b=c"}
    Job, Event, Node = Kind("batch/v1", "Job"), Kind("v1", "Event"), Kind("v1", "Node")
    objects = [
        pod("plain"),
        pod("placed", nodeName="one", hostNetwork=True),
        manifest(Job, "job", spec=job),
        manifest(Event, "old", source={"component": "kubelet"}, **event),
        manifest(Event, "new", reportingComponent="kubelet", **event),
        manifest(Node, f"{rig.namespace}-a"),
        manifest(Node, f"{rig.namespace}-b", spec={"unschedulable": True}),
    ]
    for obj in objects:
        rig.create(obj)
    selectors = {
        Pod: [
            "spec.nodeName=",
            "spec.nodeName=one",
            "spec.hostNetwork=false",
            "metadata.name=plain,status.phase=Pending",
        ],
        Job: ["status.successful=0", "status.successful=1"],
        Event: ["source=kubelet", r"reason=a\,b\=c", "involvedObject.kind=Node"],
        Node: ["spec.unschedulable=false", "spec.unschedulable=true"],
    }
    for kind, texts in selectors.items():
        resource = rig.resource(kind.api_version, kind.kind)
        for text in (*texts, *(text.replace("=", "!=", 1) for text in texts)):
            fields = parse_fields(text)
            selected = rig.kube.list_page(resource, rig.namespace, "", fields=str(fields), limit=0).items
            assert [obj for obj in rig.list(kind) if fields.matches(obj)] == selected, text
    for obj in objects[-2:]:
        rig.delete(Node, obj["metadata"]["name"])
