"""Conversion, and an operator's way from v1beta1 to v1."""

import json
import signal

import pytest

from operator_app import ApiError, Kind
from operator_app.core.names import MIGRATED_ANNOTATION, OWNER_ANNOTATION
from operator_app.sandbox import free_port
from tests.support import webhooks
from tests.support.driver import writing
from tests.support.faults import in_parallel, is_idle
from tests.support.journal import ConfigMap
from tests.support.rig import until
from tests.support.scripted import manifest
from tests.support.web import Web
from tests.support.webhooks import Crd, kubectl, serve

OPERATOR = """
import os
from typing import Any
from pydantic import BaseModel

class Old(BaseModel):
    size: str
    extra: dict[str, Any] = {}

class New(BaseModel):
    gigabytes: int
    extra: dict[str, Any] = {}

def up(obj):
    if size := obj.get("spec", {}).pop("size", None):
        obj["spec"]["gigabytes"] = int(size.removesuffix("G"))
    obj["metadata"]["name"] = "renamed"  # The API server would refuse that.
    return obj

def down(obj):
    if size := obj.get("spec", {}).pop("gigabytes", None):
        obj["spec"]["size"] = f"{size}G"
    return obj

STAGE = os.environ["OPERATOR_REVISION"]
if STAGE == "beta":
    Disk = Kind(f"{GROUP}/v1beta1", "Disk", spec=Old)
elif STAGE == "both":
    Disk = Kind(f"{GROUP}/v1", "Disk", spec=New, versions=[Version("v1beta1", Old, up, down, deprecated="Use v1.")])
else:
    Disk = Kind(f"{GROUP}/v1", "Disk", spec=New)
disks = Controller("disks", Disk, owns=[ConfigMap], prune=Prune(after_release=0))

@disks.reconcile
def reconcile(disk, ctx):
    note(ctx, stage=STAGE)
    ctx.apply(config_map(ctx.name, {"size": ctx.spec.size if STAGE == "beta" else f"{ctx.spec.gigabytes}G"}))
    if not ctx.get(ConfigMap, f"{ctx.name}-made"):
        ctx.create(config_map(f"{ctx.name}-made"))
"""


@pytest.fixture
def rig(rig):
    rig.define(OPERATOR)
    webhooks.address(rig)
    rig.old, rig.new, rig.crd = (
        Kind(f"{rig.group}/v1beta1", "Disk"),
        Kind(f"{rig.group}/v1", "Disk"),
        f"disks.{rig.group}",
    )
    yield rig
    rig.close()
    rig.patch(Crd, rig.crd, {"spec": {"conversion": None}})  # Or the API server would go on calling it.


def apply_crds(rig, stage, *options, **env):
    rig.env["OPERATOR_REVISION"] = stage
    printed = rig.manage("crds", **env)
    assert printed.returncode == 0, printed.stderr
    done = kubectl(rig, "apply", *options, "-f-", stdin=printed.stdout, check=False)
    if done.returncode == 0:
        kubectl(rig, "wait", "--for=condition=Established", f"crd/{rig.crd}")
    return done.stderr


def apply_disk(rig, kind, name, **spec):
    resource = rig.resource(kind.api_version, kind.kind)
    return rig.kube.apply(resource, rig.namespace, name, manifest(kind, name, spec=spec), manager="user")


def stored_versions(rig):
    return rig.get(Crd, rig.crd)["status"]["storedVersions"]


def converts(rig):
    """A change of the CRD takes a moment to reach the handler of its objects."""

    def check():
        try:
            return all(rig.list(kind) for kind in (rig.old, rig.new))
        except ApiError:
            return False

    until(check, "the conversion to work")


@pytest.mark.parametrize("options", [(), ("--server-side",)], ids=str)
def test_objects_go_both_ways_and_applying_the_crd_again_changes_nothing(rig, options):
    assert apply_crds(rig, "both", *options, OPERATOR_WEBHOOK_URL="") == ""
    with pytest.raises(ApiError, match="runwebhooks-has-not-started"):
        apply_disk(rig, rig.old, "early", size="1G")
    apply_disk(rig, rig.new, "first", gigabytes=1)
    server = serve(rig, REDIS_URL="unix:///absent", DATABASE_URL=f"postgres://127.0.0.1:{free_port()}/down")
    converts(rig)

    extra = {"unknown": [2**63 - 1, None]}
    assert apply_disk(rig, rig.old, "second", size="2G", extra=extra).warnings == ("Use v1.",)
    assert rig.get(rig.new, "second")["spec"] == {"gigabytes": 2, "extra": extra}
    assert [one["spec"]["size"] for one in rig.list(rig.old)] == ["1G", "2G"]
    with pytest.raises(ApiError, match=r"Converting Disk \S+/wrong from \S+ to \S+ failed: ValueError"):
        apply_disk(rig, rig.old, "wrong", size="big")

    live = rig.get(Crd, rig.crd)
    for env in ({}, {"OPERATOR_WEBHOOK_URL": ""}):
        assert apply_crds(rig, "both", *options, **env) == ""
        assert rig.get(Crd, rig.crd)["metadata"]["generation"] == live["metadata"]["generation"]
    server.stop()
    assert apply_crds(rig, "final", *options) == ""
    assert rig.get(rig.new, "second")["spec"]["gigabytes"] == 2


def test_a_conversion_cannot_be_switched_off(rig):
    apply_crds(rig, "both")
    refused = Web(rig).request("PATCH", f"webhooks/{rig.new.name}/", {"mode": "off"})
    assert (refused.status_code, "has no modes" in refused.text) == (409, True)


def test_an_operator_goes_from_v1beta1_to_v1_and_no_child_is_touched(rig):
    names, running = ["a", "b", "c"], []

    def release(stage):
        for process in running:
            process.stop()
        running[:] = rig.start()
        until(lambda: {run["name"] for run in rig.notes() if run["stage"] == stage} == {*names}, f"the runs of {stage}")
        until(lambda: is_idle(rig), "the operator to be idle")

    def children():
        found = rig.list(ConfigMap)
        for metadata in (one["metadata"] for one in found):
            del metadata["resourceVersion"], metadata["managedFields"], metadata["annotations"][OWNER_ANNOTATION]
        return found, {reference.pop("apiVersion") for one in found for reference in one["metadata"]["ownerReferences"]}

    apply_crds(rig, "beta")
    for name in names:
        apply_disk(rig, rig.old, name, size="1G")
    release("beta")
    before, owners = children()
    assert (len(before), owners) == (6, {rig.old.api_version})

    apply_crds(rig, "both")
    server = serve(rig)
    converts(rig)
    release("both")
    assert "status.storedVersions[0]: Invalid" in apply_crds(rig, "final")
    done = rig.manage("migratestorage", OPERATOR_REVISION="both")
    assert "3 of 3 objects are rewritten" in done.stdout and "v1beta1 can now be dropped" in done.stdout, done.stderr
    assert stored_versions(rig) == ["v1"]

    server.stop()
    assert apply_crds(rig, "final") == ""
    release("final")
    assert children() == (before, {rig.new.api_version})
    assert not [one for one in rig.writes() if one.method == "DELETE"]
    apply_disk(rig, rig.new, "a", gigabytes=1, extra={"applied": "again"})
    rig.becomes_ready("a", rig.new)


def test_a_migration_that_is_stopped_or_fails_trims_nothing_and_goes_on_later(rig):
    apply_crds(rig, "beta")
    in_parallel(lambda number: apply_disk(rig, rig.old, f"d{number:02}", size="1G"), range(30))
    assert "apply `manage.py crds` first" in rig.manage("migratestorage", OPERATOR_REVISION="both").stderr
    apply_crds(rig, "both")
    server = serve(rig)
    converts(rig)

    def rewritten(since):
        return [one.name for one in rig.writes(since) if one.resource == "disks"]

    with rig.proxy.hold(writing("disks", "d10")) as held:
        stopped = rig.spawn("migration", ["manage.py", "migratestorage"])
        until(lambda: held.hits, "the eleventh object")
        stopped.signal(signal.SIGINT)
    assert stopped.wait(60) == 1 and "11 of 30" in stopped.output()

    since = len(rig.proxy.requests)
    with rig.proxy.refuse(writing("disks", "d20"), 403):
        failed = rig.manage("migratestorage")
    assert (failed.returncode, f"{rig.namespace}/d20" in failed.stderr, rewritten(since)[0]) == (1, True, "d11")
    assert stored_versions(rig) == ["v1beta1", "v1"]

    since = len(rig.proxy.requests)
    assert rig.manage("migratestorage", "Disk").returncode == 0
    assert (rewritten(since)[0], stored_versions(rig)) == ("d20", ["v1"])
    assert MIGRATED_ANNOTATION not in rig.get(Crd, rig.crd)["metadata"]["annotations"]
    server.stop()
    apply_crds(rig, "final")
    listed = rig.list(rig.new)
    assert {(one["spec"]["gigabytes"], one["metadata"]["generation"]) for one in listed} == {(1, 1)} and len(
        listed
    ) == 30
    assert "v1beta1" not in json.dumps(listed)


def test_a_child_whose_managed_fields_a_dead_converter_has_wiped_is_still_repaired(rig):
    rig.define(
        OPERATOR.partition("disks = ")[0]
        + """
widgets = Controller("widgets", Widget, owns=[Disk])

@widgets.reconcile
def reconcile(widget, ctx):
    identity = {"apiVersion": Disk.api_version, "kind": "Disk", "metadata": {"name": ctx.name}}
    ctx.apply(identity | {"spec": {"gigabytes": 1}})
"""
    )
    apply_crds(rig, "both")
    server = serve(rig)
    rig.start()
    rig.widget("owner")
    rig.becomes_ready("owner")
    converts(rig)
    rig.patch(rig.old, "owner", {"spec": {"extra": {"by": "an old client"}}}, manager="old")
    server.kill()
    assert not rig.patch(rig.new, "owner", {"spec": {"gigabytes": 9}})["metadata"].get("managedFields")
    until(lambda: rig.get(rig.new, "owner")["spec"]["gigabytes"] == 1, "the repair")


def test_an_operator_on_another_version_than_the_stored_one_catches_up_after_the_converter_was_down(rig):
    apply_crds(rig, "both")
    server = serve(rig)
    apply_disk(rig, rig.new, "a", gigabytes=1)
    converts(rig)
    rig.env["OPERATOR_REVISION"] = "beta"
    rig.start()
    rig.becomes_ready("a", rig.old)
    server.kill()
    rig.patch(rig.new, "a", {"spec": {"gigabytes": 2}})
    serve(rig, OPERATOR_REVISION="both")
    until(lambda: rig.get(ConfigMap, "a")["data"] == {"size": "2G"}, "the edit to be reconciled")
    assert not [one for one in rig.writes() if one.method == "DELETE"]
