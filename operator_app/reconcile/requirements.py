"""`ctx.require_ready`."""

from collections.abc import Mapping
from typing import Any

from operator_app.core.errors import Terminal, Waiting
from operator_app.core.marks import key_of
from operator_app.core.object_readiness import readiness_of
from operator_app.kube.resource import is_builtin_group
from operator_app.reconcile.manifests import check_manifest

# Like a custom kind, these get their conditions some time after they are made.
_REPORT_LATER = ("CustomResourceDefinition", "APIService", "Node")


def require_ready(obj: Any, unapplied: Mapping[str, Waiting]) -> None:
    """`unapplied` has the children that may well be ready, but not as the run has asked for them."""
    if obj is None:
        raise Waiting("an object that it needs does not exist")
    if isinstance(obj, list | tuple):
        raise Terminal("ctx.require_ready takes objects, not a list of them; write ctx.require_ready(*objects).")
    check_manifest(obj, "require_ready")
    metadata, (state, why) = obj["metadata"], readiness_of(obj)
    if held := unapplied.get(metadata.get("uid", "")):
        raise Waiting(str(held))
    reports = obj["kind"] in _REPORT_LATER or not is_builtin_group(obj["apiVersion"].rpartition("/")[0])
    if state == "exists" and not reports:
        return
    if "resourceVersion" not in metadata:
        raise Terminal(
            f"ctx.require_ready needs the whole live {obj['kind']}; pass what ctx.apply or ctx.get returned, "
            "of a Kind that has no only=."
        )
    if state != "ready":
        verdict = "has failed" if state == "failed" else "is not ready"
        raise Waiting(f"{obj['kind']} {key_of(obj).lstrip('/')} {verdict}: {why or 'it has no Ready condition'}")
