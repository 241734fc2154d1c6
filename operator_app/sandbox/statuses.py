"""The statuses that a kubelet and the control plane would report, as merge patches."""

from datetime import UTC, datetime

from operator_app.core.values import Manifest

_BY_THE_SANDBOX = "Marked so by the sandbox, which runs no pods."


def ready_status(obj: Manifest) -> Manifest:
    """For a Job, that is complete. Raises `ValueError` for any other kind than those below."""
    spec, seen = obj.get("spec", {}), {"observedGeneration": obj["metadata"].get("generation")}
    counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), spec.get("replicas"))
    match obj["apiVersion"], obj["kind"]:
        case "apps/v1", "Deployment":
            conditions = _conditions(Available="MinimumReplicasAvailable", Progressing="NewReplicaSetAvailable")
            conditions = [one | {"lastUpdateTime": _now()} for one in conditions]
            return seen | counts | {"unavailableReplicas": None, "conditions": conditions}
        case "apps/v1", "StatefulSet":
            revision = f"{obj['metadata']['name']}-{seen['observedGeneration']}"
            revisions = {"currentRevision": revision, "updateRevision": revision, "currentReplicas": spec["replicas"]}
            return seen | counts | revisions
        case "apps/v1", "DaemonSet":
            scheduled = ("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled")
            return seen | dict.fromkeys((*scheduled, "numberReady", "numberAvailable"), 1) | {"numberUnavailable": None}
        case "batch/v1", "Job":
            conditions = _conditions(SuccessCriteriaMet="CompletionsReached", Complete="CompletionsReached")
            done = {"succeeded": spec.get("completions", 1), "completionTime": _now(), "conditions": conditions}
            return _ended(obj) | done
        case "v1", "Pod":
            return {"phase": "Running", "conditions": _conditions(Ready="Ready", ContainersReady="Ready")}
        case "v1", "PersistentVolumeClaim":
            return {"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["resources"]["requests"]}
    raise ValueError(f"A {obj['kind']} cannot be marked ready; patch its status instead.")


def failed_status(job: Manifest, message: str) -> Manifest:
    conditions = _conditions(FailureTarget="BackoffLimitExceeded", Failed="BackoffLimitExceeded")
    failures = job["spec"].get("backoffLimit", 0) + 1
    return _ended(job) | {"failed": failures, "conditions": [one | {"message": message} for one in conditions]}


def has_ended(job: Manifest) -> bool:
    conditions = job.get("status", {}).get("conditions", ())
    return any(one["type"] in ("Complete", "Failed") and one["status"] == "True" for one in conditions)


def _ended(job: Manifest) -> Manifest:
    if has_ended(job):
        raise ValueError(f"The Job {job['metadata']['name']} has already ended, and cannot end again.")
    return {"startTime": job.get("status", {}).get("startTime") or _now(), "active": None, "ready": 0}


def _conditions(**reasons: str) -> list[Manifest]:
    common = {"status": "True", "message": _BY_THE_SANDBOX, "lastTransitionTime": _now()}
    return [{"type": type, "reason": reason, **common} for type, reason in reasons.items()]


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
