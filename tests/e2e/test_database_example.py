from pathlib import Path

import pytest

from operator_app import ApiError
from operator_app.sandbox import find
from tests.support.shipping import call

pytestmark = pytest.mark.operator("examples.database.operators", rbac="--read-only Database")

SAMPLE = Path(__file__).parents[2] / "examples/database/sample.yaml"
LABELS = {"database.example.com/name": "ledger"}


def message(cluster):
    cluster.settle()
    return cluster.condition("Database", "ledger")["message"]


def kubectl(cluster, *arguments):
    where = (f"--kubeconfig={cluster.kubeconfig}", f"--namespace={cluster.namespace}")
    return call(find("kubectl"), *where, *arguments).stdout


@pytest.fixture
def running(cluster):
    cluster.apply(SAMPLE)
    assert message(cluster) == f"StatefulSet {cluster.namespace}/ledger is not ready: its controller has not seen it"
    assert cluster.list("Job") == []
    cluster.mark_ready("StatefulSet", "ledger")
    assert message(cluster).endswith("ledger-migration is not ready: it has not completed")
    cluster.finish_job("ledger-migration")
    cluster.settle()
    assert cluster.condition("Database", "ledger")["status"] == "True"


def test_the_password_is_made_once_and_outlives_the_database(cluster, running):
    password = cluster.get("Secret", "ledger")["data"]
    cluster.patch("Database", "ledger", {"spec": {"image": "postgres:17.1"}})
    assert message(cluster).endswith("its controller has not seen the latest change")
    cluster.delete("Database", "ledger")
    cluster.settle()
    assert (cluster.get("Secret", "ledger")["data"], cluster.get("StatefulSet", "ledger")) == (password, None)


def test_a_new_migration_replaces_the_job_and_its_failure_shows(cluster, running):
    cluster.patch("Database", "ledger", {"spec": {"migration": {"image": "migrations:2"}}})
    assert cluster.settle().writes[:2] == ["replace Job.batch ledger-migration", "apply Job.batch ledger-migration"]
    cluster.fail_job("ledger-migration", "no such column")
    assert message(cluster).endswith("ledger-migration has failed: no such column")
    assert cluster.get("Database", "ledger")["status"]["migratedBy"] == "postgres:17"


def test_volumes_grow_while_the_pods_go_on(cluster, running):
    before = cluster.get("StatefulSet", "ledger")
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "ledger", "uid": before["metadata"]["uid"]}
    metadata = {"name": "ledger-0", "labels": LABELS, "ownerReferences": [owner | {"controller": True}]}
    pod = cluster.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    )
    growing = {"metadata": {"name": "growing"}, "provisioner": "example.com/disks", "allowVolumeExpansion": True}
    cluster.apply({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", **growing})
    claim = before["spec"]["volumeClaimTemplates"][0]["spec"] | {"storageClassName": "growing"}
    metadata = {"name": "data-ledger-0", "labels": LABELS}
    cluster.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim})
    cluster.mark_ready("PersistentVolumeClaim", "data-ledger-0")

    cluster.patch("Database", "ledger", {"spec": {"storageGi": 20}})
    cluster.until(lambda: (cluster.get("StatefulSet", "ledger") or before)["metadata"]["uid"] != owner["uid"])
    cluster.settle()

    [template] = cluster.get("StatefulSet", "ledger")["spec"]["volumeClaimTemplates"]
    for one in (template, cluster.get("PersistentVolumeClaim", "data-ledger-0")):
        assert one["spec"]["resources"]["requests"] == {"storage": "20Gi"}
    survivor = cluster.get("Pod", "ledger-0")["metadata"]
    assert (survivor["uid"], survivor.get("ownerReferences")) == (pod["metadata"]["uid"], None)


def test_kubectl_scales_it_and_shows_its_columns(cluster, running):
    kubectl(cluster, "scale", "database/ledger", "--replicas=3")
    cluster.settle()
    cluster.mark_ready("StatefulSet", "ledger")
    cluster.settle()
    headings, row = (line.split() for line in kubectl(cluster, "get", "databases").splitlines())
    assert (headings[:4], row[:4]) == (["NAME", "REPLICAS", "GI", "READY"], ["ledger", "3", "10", "True"])


@pytest.mark.parametrize(
    ("change", "refusal"),
    [({"storageGi": 5}, "cannot shrink"), ({"storageClass": "fast"}, "storageClass is immutable")],
)
def test_the_api_server_enforces_its_rules(cluster, change, refusal):
    cluster.apply(SAMPLE)
    with pytest.raises(ApiError, match=refusal):
        cluster.patch("Database", "ledger", {"spec": change})
