"""`adopt=True`: takes over the fields of whatever made an object, so that an apply can remove them.

A forced apply takes only the values that it changes. A renamed container or a changed port would stay beside the new
one. So the maker's field set is first merged into ours, in `managedFields`, as kubectl does for its own old sets.
"""

from contextlib import suppress
from typing import Any

from operator_app.core import any_json, names
from operator_app.core.errors import ApiError, Conflict, Waiting
from operator_app.core.marks import read_mark
from operator_app.core.values import Manifest
from operator_app.reconcile.documents import with_defaults
from operator_app.reconcile.events import Events
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.view import View
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry

# The field managers that make whole objects. Those of `kubectl label`, `patch` and the like are people's additions.
MAKERS = {
    *("kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace", "kubectl-expose", "kubectl-run"),
    *("kubectl-last-applied", "before-first-apply", "helm", "kopf", "OpenAPI-Generator"),
}
# These stay their maker's, so that leaving them out of a manifest does not remove them.
_LEFT_ALONE = (
    ("f:spec", "f:replicas"),
    ("f:metadata", "f:finalizers"),
    ("f:metadata", "f:ownerReferences"),
    ("f:metadata", "f:annotations", "f:helm.sh/resource-policy"),
    ("f:status",),
)


class Adoption:
    def __init__(self, view: View, writes: Writes, events: Events) -> None:
        self._view = view
        self._writes = writes
        self._events = events
        self._manager = names.field_manager(writes.controller)

    def apply(self, source: SourceView, live: Entry, desired: Manifest) -> Entry:
        name = f"{source.ref.name} {live.key.lstrip('/')}"
        if read_mark(live.manifest()) is None:
            if live.head.deleting:
                raise Waiting(f"{name} is being deleted, so it is not adopted; it is made again once it is gone")
            written = self._take_over(source, live, desired, is_first=True)
            self._events.add("Adopted", f"{name} is now a child of this object.", False, live.head.uid)
            return written
        try:
            return self._writes.apply(source, live.key, desired, live)
        except ApiError as error:
            # It became a child with no takeover, or its maker has written it again.
            if not any(cause.get("reason") == "FieldValueDuplicate" for cause in error.details.get("causes") or ()):
                raise
        return self._take_over(source, live, desired, is_first=False)

    def _take_over(self, source: SourceView, live: Entry, desired: Manifest, *, is_first: bool) -> Entry:
        obj = self._view.fetch(source, live.key)
        if obj is None or obj["metadata"]["resourceVersion"] != live.head.version:
            raise Conflict("It has changed since it was read.", status=409, reason="Conflict")
        before = obj["metadata"].get("managedFields") or []
        after = with_fields_taken(before, self._manager, obj["apiVersion"], may_guess=is_first)
        if after == before:
            return self._writes.apply(source, live.key, desired, live)
        live = self._writes.patch(source, live, {"metadata": {"managedFields": after}}, "adopt")
        try:
            return self._writes.apply(source, live.key, desired, live)
        except ApiError:
            with suppress(ApiError):  # It is not adopted, so its maker has to be able to go on managing it.
                self._writes.patch(source, live, {"metadata": {"managedFields": before}}, "undo adopt")
            raise


def with_fields_taken(entries: list[Manifest], manager: str, api_version: str, *, may_guess: bool) -> list[Manifest]:
    """The managedFields in which `manager`'s apply holds what the object's makers did."""
    # A field set is spelled for one version of the kind.
    main = [one for one in entries if not one.get("subresource") and one.get("apiVersion") == api_version]
    ours = next((one for one in main if (one.get("manager"), one.get("operation")) == (manager, "Apply")), None)
    makers = [one for one in main if one.get("manager") in MAKERS]
    if may_guess and not makers and not ours:
        # Any other tool is known by having written the most. The control plane only ever adds to an object.
        others = [one for one in main if not str(one.get("manager")).startswith(("kube-", "kubectl-"))]
        makers = sorted(others, key=lambda one: any_json.dumps(one.get("fieldsV1")).count(b"{}"))[-1:]
    held, rest = (ours or {}).get("fieldsV1") or {}, []
    for entry in entries:
        if entry in makers:
            taken, left = _split(entry.get("fieldsV1") or {}, ())
            held = with_defaults(held, taken)
            rest += [entry | {"fieldsV1": left}] if left else []
        elif entry is not ours:
            rest.append(entry)
    if not makers or not held:
        return entries
    applied = {"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1"}
    return [(ours or applied) | {"fieldsV1": held}, *rest]


def _split(fields: dict[str, Any], path: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A field set, as the part to take and the part to leave."""
    taken: dict[str, Any] = {}
    left: dict[str, Any] = {}
    for name, inner in fields.items():
        here = (*path, name)
        if here in _LEFT_ALONE:
            left[name] = inner
        elif inner and any(one[: len(here)] == here for one in _LEFT_ALONE):
            to_take, to_leave = _split(inner, here)
            taken |= {name: to_take} if to_take else {}
            left |= {name: to_leave} if to_leave else {}
        else:
            taken[name] = inner
    return taken, left
