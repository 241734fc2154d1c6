"""Whether any Kubernetes object is rolled out and ready, going by its own status."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from operator_app.core.values import Manifest

# The worst first. `exists` is for an object that says nothing of its readiness, as a ConfigMap never does.
State: TypeAlias = Literal["failed", "terminating", "progressing", "ready", "exists"]


class ObjectReadiness(NamedTuple):
    state: State
    why: str = ""


_READY, _EXISTS = ObjectReadiness("ready"), ObjectReadiness("exists")


def readiness_of(obj: Manifest) -> ObjectReadiness:
    metadata, status = obj["metadata"], obj.get("status")
    if "deletionTimestamp" in metadata:
        return ObjectReadiness("terminating", "it is being deleted")
    status = status if isinstance(status, dict) else {}  # A custom kind's status may be any JSON.
    if _is_outdated(status, metadata):
        return _progressing("its controller has not seen the latest change")
    rule = _RULES.get((obj["apiVersion"].rpartition("/")[0], obj["kind"]))
    return rule(obj.get("spec") or {}, status) if rule else _by_conditions(metadata, status)


def _by_conditions(metadata: Manifest, status: Manifest) -> ObjectReadiness:
    ready = _condition(status, "Ready") or _condition(status, "Available") or _condition(status, "Established")
    if _is_outdated(ready, metadata):
        return _progressing("its controller has not seen the latest change")
    for type, state in _PROBLEMS:
        if _is_true(problem := _condition(status, type)):
            return ObjectReadiness(state, _words(problem))
    if not ready:
        return _EXISTS
    return _READY if _is_true(ready) else _progressing(_words(ready))


def _deployment(spec: Manifest, status: Manifest) -> ObjectReadiness:
    if (progress := _condition(status, "Progressing")).get("reason") == "ProgressDeadlineExceeded":
        return ObjectReadiness("failed", _words(progress))
    wanted, updated = spec.get("replicas", 1), status.get("updatedReplicas", 0)
    if updated >= wanted and (old := status.get("replicas", 0) - updated) > 0:
        return _progressing(f"old replicas are still running: {old}")
    return _counted(status, wanted, updatedReplicas="replicas updated", availableReplicas="replicas available")


def _stateful_set(spec: Manifest, status: Manifest) -> ObjectReadiness:
    wanted, strategy = spec.get("replicas", 1), spec.get("updateStrategy", {})
    # With OnDelete, and below a partition, pods stay at the old revision on purpose.
    to_update = (
        0 if strategy.get("type") == "OnDelete" else wanted - strategy.get("rollingUpdate", {}).get("partition", 0)
    )
    if status.get("updatedReplicas", 0) < to_update:
        return _counted(status, to_update, updatedReplicas="replicas updated")
    if (extra := status.get("replicas", 0) - wanted) > 0:
        return _progressing(f"surplus replicas are still running: {extra}")
    return _counted(status, wanted, readyReplicas="replicas ready")


def _daemon_set(_spec: Manifest, status: Manifest) -> ObjectReadiness:
    wanted = status.get("desiredNumberScheduled", 0)
    return _counted(status, wanted, updatedNumberScheduled="pods updated", numberAvailable="pods available")


def _replica_set(spec: Manifest, status: Manifest) -> ObjectReadiness:
    return _counted(status, spec.get("replicas", 1), availableReplicas="replicas available")


def _job(spec: Manifest, status: Manifest) -> ObjectReadiness:
    if _is_true(failure := _condition(status, "Failed")):
        return ObjectReadiness("failed", _words(failure))
    if _is_true(_condition(status, "Complete")):
        return _READY
    return _progressing("it is suspended" if spec.get("suspend") else "it has not completed")


def _pod(_spec: Manifest, status: Manifest) -> ObjectReadiness:
    phase = status.get("phase", "Pending")
    if phase == "Succeeded" or _is_true(_condition(status, "Ready")):
        return _READY
    if phase == "Failed":
        return ObjectReadiness("failed", status.get("message") or "it has failed")
    return _progressing(f"it is {phase}, and not ready")


def _claim(_spec: Manifest, status: Manifest) -> ObjectReadiness:
    phase = status.get("phase", "Pending")
    return (
        _READY
        if phase == "Bound"
        else ObjectReadiness("failed" if phase == "Lost" else "progressing", f"it is {phase}")
    )


def _service(spec: Manifest, status: Manifest) -> ObjectReadiness:
    if spec.get("type") != "LoadBalancer":
        return _EXISTS
    return _READY if status.get("loadBalancer", {}).get("ingress") else _progressing("its load balancer has no address")


def _counted(status: Manifest, wanted: int, **fields: str) -> ObjectReadiness:
    """Each of the status's `fields` has to reach `wanted`, and comes with the word for what it counts."""
    if "observedGeneration" not in status:
        return _progressing("its controller has not seen it")
    for field, word in fields.items():
        if (count := status.get(field, 0)) < wanted:
            return _progressing(f"{count} of {wanted} {word}")
    return _READY


def _is_outdated(report: Manifest, metadata: Manifest) -> bool:
    observed = str(report.get("observedGeneration"))  # Some kinds have it as text.
    return observed.removeprefix("-").isdecimal() and int(observed) < metadata.get("generation", 0)


def _condition(status: Manifest, type: str) -> Manifest:
    conditions = status.get("conditions")
    listed: list[Any] = conditions if isinstance(conditions, list) else []
    return next((one for one in listed if isinstance(one, dict) and one.get("type") == type), {})


def _is_true(condition: Manifest) -> bool:
    return condition.get("status") == "True"


def _words(condition: Manifest) -> str:
    return str(
        condition.get("message") or condition.get("reason") or f"{condition['type']} is {condition.get('status')}"
    )


def _progressing(why: str) -> ObjectReadiness:
    return ObjectReadiness("progressing", why)


_PROBLEMS: tuple[tuple[str, State], ...] = (("Stalled", "failed"), ("Reconciling", "progressing"))
# By group and kind.
_RULES: dict[tuple[str, str], Callable[[Manifest, Manifest], ObjectReadiness]] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "ReplicaSet"): _replica_set,
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Service"): _service,
}
