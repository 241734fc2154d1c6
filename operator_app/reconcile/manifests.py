"""Checks what the author hands to `ctx`, and puts it in the form that is sent."""

import base64
from typing import Any

from operator_app.core import names
from operator_app.core.errors import Terminal
from operator_app.core.secrets import LAST_APPLIED, is_secret
from operator_app.core.values import Manifest
from operator_app.reconcile.documents import copy_of, without_nulls

_SERVER_FIELDS = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
)


def check_manifest(manifest: Any, call: str) -> None:
    if not isinstance(manifest, dict):
        raise Terminal(f"ctx.{call} takes an object as a dict, not {type(manifest).__name__}.")
    for field, expected in (("apiVersion", str), ("kind", str), ("metadata", dict)):
        if not isinstance(manifest.get(field), expected):
            raise Terminal(f"The object given to ctx.{call} has no {field}; add it, spelled as in YAML.")


def desired_state(manifest: Any, call: str) -> Manifest:
    """A copy without what only the server may set, so that an object that was read can be applied again."""
    check_manifest(manifest, call)
    desired = without_nulls(copy_of(manifest, f"The {manifest['kind']} given to ctx.{call}"))
    desired.pop("status", None)
    metadata = desired["metadata"]
    for field in _SERVER_FIELDS:
        metadata.pop(field, None)
    for field in ("labels", "annotations"):
        values = metadata.get(field, {})
        if not isinstance(values, dict) or not all(isinstance(value, str) for value in values.values()):
            raise Terminal(f"metadata.{field} of the {desired['kind']} must map text to text; quote the values.")
    for field, item in (("finalizers", str), ("ownerReferences", dict)):
        values = metadata.get(field, [])
        if not isinstance(values, list) or not all(isinstance(value, item) for value in values):
            raise Terminal(f"metadata.{field} of the {desired['kind']} must be a list, spelled as in YAML.")
    if "finalizers" in metadata:
        # If a primary is copied, nobody would ever remove our finalizer from the copy.
        metadata["finalizers"] = [one for one in metadata["finalizers"] if not one.startswith(names.FINALIZER_PREFIX)]
    metadata["annotations"] = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if key not in (names.OWNER_ANNOTATION, LAST_APPLIED) and not key.startswith(names.CHILDREN_PREFIX)
    }
    return with_secret_data(desired) if is_secret(desired) else desired


def with_secret_data(secret: Manifest) -> Manifest:
    """The server forgets who wrote a `stringData` key, so it could never be removed again. `data` is sent instead."""
    for key, value in (secret.pop("stringData", None) or {}).items():
        if not isinstance(value, str | None):
            raise Terminal(f"stringData.{key} of the Secret must be text, not {type(value).__name__}.")
        secret["data"] = {**(secret.get("data") or {}), key: value and base64.b64encode(value.encode()).decode()}
    return secret
