import pytest

from operator_app.core.object_readiness import readiness_of

SEEN = {"observedGeneration": 2}
ROLLED_OUT = {**SEEN, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "readyReplicas": 2}
TWO = {"replicas": 2}


def conditions(type, status="True", **fields):
    return {"conditions": [{"type": type, "status": status, **fields}]}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "state", "why"),
    [
        ("v1 ConfigMap", None, None, "exists", ""),
        ("apps/v1 Deployment", TWO, ROLLED_OUT, "ready", ""),
        ("apps/v1 Deployment", {"replicas": 0}, {}, "progressing", "has not seen it"),
        ("apps/v1 Deployment", TWO, ROLLED_OUT | {"observedGeneration": 1}, "progressing", "the latest change"),
        ("apps/v1 Deployment", TWO, ROLLED_OUT | {"replicas": 3}, "progressing", "old replicas"),
        ("apps/v1 Deployment", TWO, ROLLED_OUT | {"availableReplicas": 1}, "progressing", "1 of 2 replicas available"),
        (
            "apps/v1 Deployment",
            TWO,
            ROLLED_OUT | conditions("Progressing", "False", reason="ProgressDeadlineExceeded"),
            "failed",
            "ProgressDeadlineExceeded",
        ),
        ("apps/v1 StatefulSet", TWO, ROLLED_OUT | {"updatedReplicas": 1}, "progressing", "1 of 2 replicas updated"),
        ("apps/v1 StatefulSet", TWO, ROLLED_OUT | {"readyReplicas": 0}, "progressing", "0 of 2 replicas ready"),
        ("apps/v1 StatefulSet", TWO, ROLLED_OUT | {"replicas": 3}, "progressing", "surplus replicas"),
        (
            "apps/v1 StatefulSet",
            TWO | {"updateStrategy": {"rollingUpdate": {"partition": 1}}},
            ROLLED_OUT | {"updatedReplicas": 1},
            "ready",
            "",
        ),
        (
            "apps/v1 StatefulSet",
            TWO | {"updateStrategy": {"type": "OnDelete"}},
            SEEN | {"readyReplicas": 2},
            "ready",
            "",
        ),
        ("apps/v1 DaemonSet", {}, SEEN | {"desiredNumberScheduled": 3}, "progressing", "0 of 3 pods updated"),
        ("apps/v1 ReplicaSet", TWO, SEEN, "progressing", "0 of 2 replicas available"),
        ("batch/v1 Job", {}, {"active": 1}, "progressing", "not completed"),
        ("batch/v1 Job", {}, conditions("Complete"), "ready", ""),
        ("batch/v1 Job", {}, conditions("Failed", message="too many tries"), "failed", "too many tries"),
        ("v1 Pod", {}, {"phase": "Running"} | conditions("Ready", "False"), "progressing", "Running"),
        ("v1 Pod", {}, {"phase": "Running"} | conditions("Ready"), "ready", ""),
        ("v1 Pod", {}, {"phase": "Failed"}, "failed", "failed"),
        ("v1 PersistentVolumeClaim", {}, {"phase": "Pending"}, "progressing", "Pending"),
        ("v1 PersistentVolumeClaim", {}, {"phase": "Bound"}, "ready", ""),
        ("v1 Service", {"type": "ClusterIP"}, {"loadBalancer": {}}, "exists", ""),
        ("v1 Service", {"type": "LoadBalancer"}, {"loadBalancer": {}}, "progressing", "no address"),
        ("x.io/v1 Service", {"type": "LoadBalancer"}, conditions("Ready"), "ready", ""),
        ("x.io/v1 Thing", {}, {"observedGeneration": -1}, "progressing", "the latest change"),
        ("x.io/v1 Thing", {}, conditions("Ready", observedGeneration=1), "progressing", "the latest change"),
        ("x.io/v1 Thing", {}, conditions("Ready", "Unknown"), "progressing", "Ready is Unknown"),
        ("x.io/v1 Thing", {}, conditions("Stalled", message="no such size"), "failed", "no such size"),
        ("x.io/v1 Thing", "text", "fine", "exists", ""),
        ("x.io/v1 Thing", {}, {"conditions": {"Ready": True}, "observedGeneration": "abc"}, "exists", ""),
        ("x.io/v1 Thing", {}, {"conditions": [None, {"type": "Ready", "message": 7}]}, "progressing", "7"),
    ],
)
def test_an_object_is_ready_only_on_its_own_current_word(kind, spec, status, state, why):
    api_version, kind = kind.split()
    obj = {"apiVersion": api_version, "kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status}
    found = readiness_of(obj)
    assert (found.state, bool(found.why)) == (state, bool(why)) and why in found.why
    obj["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert readiness_of(obj).state == "terminating"
