import base64
from pathlib import Path

import pytest

pytestmark = pytest.mark.operator("examples.replicator.operators", rbac="--read-only")

SAMPLE = Path(__file__).parents[2] / "examples/replicator/sample.yaml"
TO, RECEIVES = "replicator.example.com/to", "replicator.example.com/receives"


def namespace(name, receives=None):
    labels = {RECEIVES: receives} if receives else {}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def secret(token, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "key", **metadata},
        "stringData": {"token": token},
    }


def token_in(cluster, namespace, name="key"):
    copy = cluster.get("Secret", name, namespace)
    return copy and base64.b64decode(copy["data"]["token"]).decode()


@pytest.fixture
def replicated(cluster):
    cluster.apply([namespace("east", "shops"), namespace("west", "shops"), namespace("north", "labs")])
    cluster.apply(secret("first-token", labels={TO: "shops"}))
    return cluster.settle()


def test_the_sample_is_copied(cluster):
    cluster.apply(SAMPLE)
    cluster.settle()
    assert token_in(cluster, "shop", "payment-gateway") == "not-a-real-token"


def test_copies_go_to_matching_namespaces_only_in_one_run(cluster, replicated):
    assert [token_in(cluster, name) for name in ("east", "west", "north")] == ["first-token", "first-token", None]
    assert replicated.writes == [
        "add finalizer Secret key",
        *(f"apply Secret.secondary {n}/key" for n in ("east", "west")),
    ]
    assert len(replicated.runs) == 1


def test_an_ordinary_secret_causes_no_run(cluster):
    cluster.apply([namespace("east", "shops"), secret("private")])
    assert cluster.settle().runs == []
    assert "finalizers" not in cluster.get("Secret", "key")["metadata"]


def test_copies_follow_the_original_and_the_namespaces(cluster, replicated):
    cluster.apply(secret("second-token", labels={TO: "shops"}))
    cluster.patch("Namespace", "north", {"metadata": {"labels": {RECEIVES: "shops"}}})
    cluster.patch("Namespace", "west", {"metadata": {"labels": {RECEIVES: None}}})
    cluster.settle()
    assert [token_in(cluster, name) for name in ("east", "west", "north")] == ["second-token", None, "second-token"]
    assert "second-token" not in cluster.logs


def test_an_edited_copy_is_repaired_and_copies_go_with_the_original(cluster, replicated):
    cluster.patch("Secret", "key", {"stringData": {"token": "tampered"}}, "east")
    assert cluster.settle().writes == ["apply Secret.secondary east/key"]
    assert token_in(cluster, "east") == "first-token"

    cluster.delete("Secret", "key")
    cluster.settle()
    assert [token_in(cluster, name) for name in (cluster.namespace, "east", "west")] == [None, None, None]


def test_a_namespaces_own_secret_is_left_alone_and_holds_up_no_other(cluster):
    cluster.apply([namespace("east", "shops"), namespace("west", "shops"), secret("theirs", namespace="east")])
    cluster.apply(secret("first-token", labels={TO: "shops"}))
    cluster.settle()
    assert [token_in(cluster, name) for name in ("east", "west")] == ["theirs", "first-token"]
    assert [event["reason"] for event in cluster.list("Event")] == ["NameTaken"]
