"""The work that every contender does: for each primary, one ConfigMap and a status."""

import time
from typing import Any

GROUP, VERSION, KIND, PLURAL = "bench.example.com", "v1", "Job", "jobs"
API_VERSION = f"{GROUP}/{VERSION}"
NAMESPACE = "bench"

DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": f"{PLURAL}.{GROUP}"},
    "spec": {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": KIND, "plural": PLURAL},
        "versions": [
            {
                "name": VERSION,
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


def name_of(index: int) -> str:
    return f"job-{index:06}"


def payload(stamp: object) -> str:
    return f"{stamp} ".ljust(1024, "x")


def primary(index: int) -> dict[str, Any]:
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": {"name": name_of(index)},
        "spec": {"text": payload(index)},
    }


def child(name: str, spec: Any) -> dict[str, Any]:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": spec["text"]}}


def owned_child(name: str, uid: str, spec: Any) -> dict[str, Any]:
    """For the contenders that have to add the ownerReference themselves."""
    manifest = child(name, spec)
    reference = {"apiVersion": API_VERSION, "kind": KIND, "name": name, "uid": uid, "controller": True}
    manifest["metadata"]["ownerReferences"] = [{**reference, "blockOwnerDeletion": True}]
    return manifest


def status(name: str, generation: int) -> dict[str, Any]:
    """What the framework writes by itself, for the contenders that have to spell it out."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    ready = {"type": "Ready", "status": "True", "reason": "Reconciled", "message": "", "lastTransitionTime": now}
    return {
        "child": name,
        "observedGeneration": generation,
        "conditions": [{**ready, "observedGeneration": generation}],
    }
