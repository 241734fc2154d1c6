"""A controller that selects namespaces, under exactly the roles that `manage.py rbac` prints."""

import json

from operator_app.kube.manifests import load_manifests
from operator_app.sandbox import free_port
from tests.support import tenants
from tests.support.faults import probe_passes
from tests.support.rig import until
from tests.support.scripted import Kind, Namespace, manifest
from tests.support.tenants import CHILD, Tenant

RBAC = "rbac.authorization.k8s.io"


def bind(tenant):
    name = tenant.rig.namespace
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": f"{name}:namespace"}
    subjects = [{"kind": "ServiceAccount", "namespace": name, "name": "operator"}]
    binding = manifest(
        Kind(f"{RBAC}/v1", "RoleBinding"), name, {"namespace": tenant.name}, roleRef=role, subjects=subjects
    )
    tenant.rig.create(binding)


def test_a_role_may_come_after_its_label_and_may_go_before_the_finalizers(rig):
    rig.define(tenants.OPERATOR)
    rig.env["OPERATOR_NAMESPACES"] = ""
    printed = rig.manage("rbac", f"--name={rig.namespace}", f"--service-account={rig.namespace}:operator")
    assert f"--clusterrole={rig.namespace}:namespace" in printed.stderr
    rig.install(manifest(Kind("v1", "ServiceAccount"), "operator"), *load_manifests(printed.stdout))
    path = f"/api/v1/namespaces/{rig.namespace}/serviceaccounts/operator/token"
    token = json.loads(rig.kube.request("POST", path, body={"spec": {}}))["status"]["token"]
    rig.sandbox.write_kubeconfig(rig.directory / "kubeconfig", token=token, server=rig.proxy.url)
    port = free_port()
    rig.informer(OPERATOR_PROBE_ADDRESS=f"127.0.0.1:{port}")
    rig.worker()

    late, leaves, *deleted = (Tenant(rig) for _ in range(4))
    for tenant in (leaves, *deleted):
        bind(tenant)
    waiting = late.primary()
    waiting.give(CHILD)
    released = leaves.served()
    # Each has a child in the other, so its deletion has to look there.
    doomed = [
        tenant.served(f"ctx.apply(config_map(ctx.name, namespace={other.name!r}))")
        for tenant, other in zip(deleted, reversed(deleted), strict=True)
    ]
    assert "forbidden" in until(lambda: rig.source("plain", "ConfigMap").stored.scope(late.name).error)
    assert not waiting.runs() and not waiting.finalizers()
    probe_passes(port, "/readyz")
    bind(late)
    rig.becomes_ready(waiting.name, namespace=late.name)

    for tenant in (leaves, *deleted):
        rig.delete(Kind(f"{RBAC}/v1", "RoleBinding"), rig.namespace, tenant.name)
    leaves.leave()
    leaves.is_forgotten()
    assert not released.finalizers() and leaves.child_of(released)

    def have_lost_their_roles():
        rig.proxy.cut_watches(lambda request: request.resource == "configmaps")
        scopes = rig.source("plain", "ConfigMap").stored
        return all(scopes.scope(tenant.name).forbidden for tenant in deleted)

    until(have_lost_their_roles)
    for tenant in deleted:
        rig.delete(Namespace, tenant.name)
    for tenant, primary in zip(deleted, doomed, strict=True):
        primary.is_deleted()
        tenant.is_forgotten()
        assert rig.notes(primary.name, "cleanup")
