"""Answers a ConversionReview."""

from collections.abc import Callable
from typing import Any

from operator_app.core import any_json
from operator_app.core.hooks import Hook
from operator_app.core.kind import Kind
from operator_app.core.values import Manifest
from operator_app.reconcile.documents import copy_of
from operator_app.webhooks.review import Malformed, Review, is_object, name_of

TIMEOUT = 10.0
MAX_MESSAGE_LENGTH = 500


class ConversionReview(Review):
    def __init__(self, hook: Hook, body: Any) -> None:
        super().__init__(hook, body, "ConversionReview")
        objects, wanted = self.asked.get("objects"), self.asked.get("desiredAPIVersion")
        if not (isinstance(objects, list) and all(map(is_object, objects)) and isinstance(wanted, str)):
            raise Malformed("The request needs a list of objects, and a desiredAPIVersion.")
        self.timeout = TIMEOUT
        self._converted: list[Manifest] = []

    def run(self) -> None:
        wanted = self.asked["desiredAPIVersion"]
        for obj in self.asked["objects"]:
            self.title = f"{self.hook.kind.kind} {name_of(obj)} from {obj.get('apiVersion')} to {wanted}"
            self._converted.append(convert(self.hook.kind, obj, wanted, self._call))

    def answer(self, error: BaseException | None) -> Manifest:
        response: Manifest = {"uid": self.asked["uid"], "result": {"status": "Success"}}
        if error:
            message = self.redact(
                f"Converting {self.title} failed: {type(error).__name__}: {error}", MAX_MESSAGE_LENGTH
            )
            response["result"] = {"status": "Failure", "message": message}
        else:
            response["convertedObjects"] = self._converted
        return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": response}


def convert(kind: Kind, obj: Manifest, api_version: str, call: Callable[[Any, Manifest], Any]) -> Manifest:
    """By way of the main version. `call` calls one of the author's functions."""
    versions = {f"{kind.group}/{one.name}": one for one in kind.versions}
    for one in (obj.get("apiVersion"), api_version):
        if one != kind.api_version and one not in versions:
            raise LookupError(f"{kind.kind} declares no Version for {one}; add it back, or remove it from the CRD.")
    if obj["apiVersion"] == api_version:
        return obj
    if source := versions.get(obj["apiVersion"]):
        obj = _step(obj, kind.api_version, source.to_main, call)
    if target := versions.get(api_version):
        obj = _step(obj, api_version, target.from_main, call)
    return obj


def _step(obj: Manifest, api_version: str, function: Any, call: Callable[[Any, Manifest], Any]) -> Manifest:
    result = call(function, any_json.loads(any_json.dumps(obj)))
    if not isinstance(result, dict):
        raise TypeError(f"A conversion function must return the object as a dict, not {type(result).__name__}.")
    result = copy_of(result, "The converted object")
    # Of the metadata, only the labels and annotations may change. A result that has none keeps the original's.
    before, editable = obj.get("metadata", {}), ("labels", "annotations")
    metadata = {key: part for key, part in before.items() if key not in editable}
    metadata |= {key: part for key, part in (result.get("metadata") or before).items() if key in editable and part}
    return result | {"apiVersion": api_version, "kind": obj.get("kind"), "metadata": metadata}
