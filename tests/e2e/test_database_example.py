from pathlib import Path

import pytest

from operator_app import ApiError
from operator_app.sandbox import find
from tests.support.shipping import call

pytestmark = pytest.mark.operator("examples.database.operators", rbac="--read-only Database")

SAMPLE = Path(__file__).parents[2] / "examples/database/sample.yaml"
LABELS = {"database.example.com/name": "orders"}


def message(cluster):
    cluster.settle()
    return cluster.condition("Database", "orders")["message"]


def kubectl(cluster, *arguments):
    where = (f"--kubeconfig={cluster.kubeconfig}", f"--namespace={cluster.namespace}")
    return call(find("kubectl"), *where, *arguments).stdout


@pytest.fixture
def running(cluster):
    cluster.apply(SAMPLE)
    assert message(cluster) == f"StatefulSet {cluster.namespace}/orders is not ready: its controller has not seen it"
    assert cluster.list("Job") == []
    cluster.mark_ready("StatefulSet", "orders")
    assert message(cluster).endswith("orders-migration is not ready: it has not completed")
    cluster.finish_job("orders-migration")
    cluster.settle()
    assert cluster.condition("Database", "orders")["status"] == "True"


def test_the_password_is_made_once_and_outlives_the_database(cluster, running):
    password = cluster.get("Secret", "orders")["data"]
    cluster.patch("Database", "orders", {"spec": {"image": "postgres:17.1"}})
    assert message(cluster).endswith("its controller has not seen the latest change")
    cluster.delete("Database", "orders")
    cluster.settle()
    assert (cluster.get("Secret", "orders")["data"], cluster.get("StatefulSet", "orders")) == (password, None)


def test_a_new_migration_replaces_the_job_and_its_failure_shows(cluster, running):
    cluster.patch("Database", "orders", {"spec": {"migration": {"image": "migrations:2"}}})
    assert cluster.settle().writes[:2] == ["replace Job.batch orders-migration", "apply Job.batch orders-migration"]
    cluster.fail_job("orders-migration", "no such column")
    assert message(cluster).endswith("orders-migration has failed: no such column")
    assert cluster.get("Database", "orders")["status"]["migratedBy"] == "postgres:17"


def test_volumes_grow_while_the_pods_go_on(cluster, running):
    before = cluster.get("StatefulSet", "orders")
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "orders", "uid": before["metadata"]["uid"]}
    metadata = {"name": "orders-0", "labels": LABELS, "ownerReferences": [owner | {"controller": True}]}
    pod = cluster.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    )
    growing = {"metadata": {"name": "growing"}, "provisioner": "example.com/disks", "allowVolumeExpansion": True}
    cluster.apply({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", **growing})
    claim = before["spec"]["volumeClaimTemplates"][0]["spec"] | {"storageClassName": "growing"}
    metadata = {"name": "data-orders-0", "labels": LABELS}
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim})
    cluster.mark_ready("PersistentVolumeClaim", "data-orders-0")

    cluster.patch("Database", "orders", {"spec": {"storageGi": 20}})
    cluster.until(lambda: (cluster.get("StatefulSet", "orders") or before)["metadata"]["uid"] != owner["uid"])
    cluster.settle()

    [template] = cluster.get("StatefulSet", "orders")["spec"]["volumeClaimTemplates"]
    for one in (template, cluster.get("PersistentVolumeClaim", "data-orders-0")):
        assert one["spec"]["resources"]["requests"] == {"storage": "20Gi"}
    survivor = cluster.get("Pod", "orders-0")["metadata"]
    assert (survivor["uid"], survivor.get("ownerReferences")) == (pod["metadata"]["uid"], None)


def test_kubectl_scales_it_and_shows_its_columns(cluster, running):
    kubectl(cluster, "scale", "database/orders", "--replicas=3")
    cluster.settle()
    cluster.mark_ready("StatefulSet", "orders")
    cluster.settle()
    headings, row = (line.split() for line in kubectl(cluster, "get", "databases").splitlines())
    assert (headings[:4], row[:4]) == (["NAME", "REPLICAS", "GI", "READY"], ["orders", "3", "10", "True"])


@pytest.mark.parametrize(
    ("change", "refusal"),
    [({"storageGi": 5}, "cannot shrink"), ({"storageClass": "fast"}, "storageClass is immutable")],
)
def test_the_api_server_enforces_its_rules(cluster, change, refusal):
    cluster.apply(SAMPLE)
    with pytest.raises(ApiError, match=refusal):
        cluster.patch("Database", "orders", {"spec": change})
