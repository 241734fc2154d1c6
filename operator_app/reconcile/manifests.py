"""Checks what the author hands to `ctx`, and puts it in the form that is sent."""

import base64
from typing import Any

from operator_app.core import names
from operator_app.core.errors import ApiError, Terminal, Waiting
from operator_app.core.marks import split_key
from operator_app.core.secrets import LAST_APPLIED, is_secret
from operator_app.core.values import Manifest
from operator_app.kube.resource import is_builtin_group
from operator_app.reconcile.documents import copy_of, is_model, without_nulls
from operator_app.reconcile.nulls import with_stored_nulls
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.view import View
from operator_app.reconcile.warnings import Warnings
from operator_app.reconcile.writes import Writes

# Deleting one of these destroys data, so the author has to choose.
HOLDS_DATA = {
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition.apiextensions.k8s.io",
}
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


class Manifests:
    def __init__(self, view: View, writes: Writes, warnings: Warnings, redact: Redactor) -> None:
        self._view = view
        self._writes = writes
        self._warnings = warnings
        self._redact = redact

    def desired_child(self, manifest: Any, call: str) -> tuple[SourceView, str, Manifest]:
        """Its source, its key, and a copy without what only the server may set: what was read can be applied."""
        if is_model(manifest):
            manifest = self._from_model(manifest, call)
        elif isinstance(manifest, dict) and is_model(manifest.get("metadata")):
            manifest = manifest | {"metadata": copy_of(manifest["metadata"], f"The metadata given to ctx.{call}")}
        check_manifest(manifest, call)
        given = copy_of(manifest, f"The {manifest['kind']} given to ctx.{call}")
        status = given.pop("status", None)
        desired = _cleaned(without_nulls(given))
        self._redact.learn(desired)
        source = self._owned_source(desired)
        key = self._place(source, desired, call)
        if self._writes.served(source).custom:
            desired |= self._content_with_nulls(source, given, desired)
        if uid := given["metadata"].get("uid"):
            self._leave_with_original(desired["metadata"], uid, key if call == "apply" else None)
        else:
            self._warn_of_unsent(desired, status, call)
        return source, key, desired

    def _from_model(self, model: Any, call: str) -> Any:
        """A model of the `kubernetes` package leaves its type unset. Its class is named for it, as V1Deployment is."""
        manifest = copy_of(model, f"The {type(model).__name__} given to ctx.{call}")
        names = [one.__name__ for one in type(model).__mro__]
        for kind in (source.kind for source in self._view.sources):
            group, _, version = kind.api_version.rpartition("/")
            name = version.capitalize() + kind.kind
            # Where two groups have one kind, the group comes first, as in CoreV1Event.
            if is_builtin_group(group) and {name, (group.partition(".")[0] or "core").capitalize() + name} & {*names}:
                return {"apiVersion": kind.api_version, "kind": kind.kind} | manifest
        if not (isinstance(manifest, dict) and "kind" in manifest):
            raise Terminal(
                f"Controller {self._writes.controller!r} declares no kind for the {names[0]} given to ctx.{call}; "
                "add its Kind to owns, or set the model's api_version and kind."
            )
        return manifest

    def _owned_source(self, desired: Manifest) -> SourceView:
        source = self._view.source_for(desired["apiVersion"], desired["kind"])
        if not source.ref.owned:
            raise Terminal(
                f"Controller {self._writes.controller!r} does not own {source.ref.name}; "
                f"add {source.kind!r} to its owns."
            )
        return source

    def _place(self, source: SourceView, desired: Manifest, call: str) -> str:
        metadata = desired["metadata"]
        if call == "apply" and not metadata.get("name"):
            raise Terminal("ctx.apply needs metadata.name; for generateName use ctx.create.")
        if not (metadata.get("name") or metadata.get("generateName")):
            raise Terminal("ctx.create needs metadata.name or metadata.generateName.")
        name = metadata.get("name") or f"{metadata['generateName']}*"
        key = self._view.key_for(self._writes.served(source), metadata.pop("namespace", None), name)
        if namespace := split_key(key)[0]:
            metadata["namespace"] = namespace
        if not source.covers(desired):
            raise Terminal(
                f"{source.ref.name} {key.lstrip('/')} would fall outside the watch; "
                f"give it labels that match '{source.kind.selector}'."
            )
        return key

    def _content_with_nulls(self, source: SourceView, given: Manifest, desired: Manifest) -> Manifest:
        """The schema is asked for only if there is a null, which most manifests do not have."""
        content = {key: part for key, part in given.items() if key != "metadata"}
        if content.items() <= desired.items():
            return {}
        resource = self._writes.served(source)
        try:
            schema = self._view.schema(source, resource)
        except ApiError as error:
            if error.status != 404:
                raise
            schema = None
        if schema is None and source.facts.crd:
            raise Waiting(f"the API server has yet to publish the schema of {source.ref.name}", retry_after=1)
        # An aggregated API need not publish a schema. Its kinds are like built-in ones.
        return with_stored_nulls(content, schema or {})

    def _leave_with_original(self, metadata: Manifest, uid: Any, key: str | None) -> None:
        """On a copy, the original's owners could get it collected, and nobody would remove its finalizers."""
        if not (metadata.get("ownerReferences") or metadata.get("finalizers")):
            return
        original = self._view.find_by_uid(uid)
        if original and original.key == key:
            return
        theirs = original.manifest()["metadata"] if original else dict(metadata)
        for field in ("ownerReferences", "finalizers"):
            if metadata.get(field):
                metadata[field] = [one for one in metadata[field] if one not in theirs.get(field, ())]

    def _warn_of_unsent(self, desired: Manifest, status: Any, call: str) -> None:
        what = f"ctx.{call} does not send the"
        if isinstance(status, dict) and any(status.values()):
            self._warnings.add_once(f"{what} status of a {desired['kind']}; set it with ctx.patch.")
        references = desired["metadata"].get("ownerReferences", ())
        if any(one.get("controller") and one.get("uid") != self._writes.primary_uid for one in references):
            self._warnings.add_once(
                f"{what} ownerReference of a {desired['kind']} that has controller: true, "
                "because the primary is its controller; leave that field out to keep the reference."
            )


def _cleaned(desired: Manifest) -> Manifest:
    metadata, kind = desired["metadata"], desired["kind"]
    for field in _SERVER_FIELDS:
        metadata.pop(field, None)
    for field in ("labels", "annotations"):
        if not isinstance(values := metadata.get(field, {}), dict):
            raise Terminal(f"metadata.{field} of the {kind} must map text to text, and not be {type(values).__name__}.")
        for key, value in values.items():
            if not isinstance(value, str):
                raise Terminal(
                    f"metadata.{field}.{key} of the {kind} must be text, not {type(value).__name__}; quote the value."
                )
    for field, item in (("finalizers", str), ("ownerReferences", dict)):
        values = metadata.get(field, [])
        if not isinstance(values, list) or not all(isinstance(value, item) for value in values):
            raise Terminal(f"metadata.{field} of the {kind} must be a list, spelled as in YAML.")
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
    for field in ("data", "stringData"):
        if not isinstance(secret.get(field), dict | None):
            raise Terminal(f"{field} of the Secret must map text to text, and not be {type(secret[field]).__name__}.")
    for key, value in (secret.pop("stringData", None) or {}).items():
        if not isinstance(value, str | None):
            raise Terminal(f"stringData.{key} of the Secret must be text, not {type(value).__name__}.")
        secret["data"] = {**(secret.get("data") or {}), key: value and base64.b64encode(value.encode()).decode()}
    return secret
