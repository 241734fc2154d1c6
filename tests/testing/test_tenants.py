"""The `cluster` fixture with an operator that narrows what it watches."""

import pytest


@pytest.mark.operator("tenants_operator.py", rbac="--read-only")
def test_settle_waits_for_a_namespace_to_join_and_to_leave(cluster):
    accounts = [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": one}} for one in ("tenant", "other")
    ]
    cluster.apply([*accounts, {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "a"}}])
    assert cluster.settle().runs == []

    cluster.patch("Namespace", cluster.namespace, {"metadata": {"labels": {"kit": "tenant"}}})
    assert [run.name for run in cluster.settle().runs] == ["tenant"]
    assert cluster.get("ConfigMap", "tenant")["data"] == {"leases": "1"}
    cluster.patch("Lease", "a", {"spec": {"holderIdentity": "someone"}})
    assert cluster.settle().runs == []

    cluster.patch("Namespace", cluster.namespace, {"metadata": {"labels": {"kit": None}}})
    assert cluster.settle().writes == ["remove finalizer ServiceAccount tenant"]
