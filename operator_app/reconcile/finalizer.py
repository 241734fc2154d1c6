"""This controller's finalizer on the primary. The patches are guarded, so others' finalizers are never touched."""

from operator_app.core import names
from operator_app.core.errors import Superseded
from operator_app.core.values import Manifest
from operator_app.reconcile.view import View
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry, awaited_by_deletion


def is_held_up(primary: Entry, controller: str, inherited: tuple[str, ...]) -> bool:
    has_inherited = inherited and not {*inherited}.isdisjoint(primary.manifest()["metadata"].get("finalizers", ()))
    return bool(has_inherited) or primary.head.is_finalized_by(controller)


class Finalizer:
    """It is on for `cleanup`, for children that cannot have an ownerReference, or for both.

    With `cleanup`, an annotation tells whether there are such children, so that a primary without any
    can go while its other sources are down (G1).
    """

    def __init__(self, view: View, writes: Writes, *, for_cleanup: bool) -> None:
        self.for_cleanup = for_cleanup
        self._is_row = view.has_row
        self._inherited = view.spec.release_finalizers
        self._seen = view.sources[0].seen
        self._writes = writes
        self._name = names.finalizer(writes.controller)
        self._annotation = names.CHILDREN_PREFIX + writes.controller

    def is_on(self, primary: Entry | None) -> bool:
        return primary is not None and primary.head.is_finalized_by(self._writes.controller)

    def holds_up(self, primary: Entry | None) -> bool:
        """Whether its deletion waits for this controller, which also answers for its predecessor."""
        return primary is not None and is_held_up(primary, self._writes.controller, self._inherited)

    def remove_inherited(self) -> None:
        """Call once ours is on, if there is a `cleanup`. A terminating primary keeps them until that has run."""

        def patch(obj: Manifest) -> Manifest | None:
            finalizers = obj["metadata"].get("finalizers", [])
            others = [name for name in finalizers if name not in self._inherited]
            is_left = others == finalizers or "deletionTimestamp" in obj["metadata"]
            return None if is_left else {"metadata": {"finalizers": others}}

        if self._inherited:
            self._writes.change_primary(self._seen.get(self._writes.primary_key), "remove finalizer", patch)

    def may_be_for_children(self, primary: Entry) -> bool:
        return self._is_row or not self.for_cleanup or self._is_annotated(primary.manifest())

    def add(self, *, for_children: bool) -> None:
        annotate = for_children and self.for_cleanup

        def patch(obj: Manifest) -> Manifest | None:
            changes: Manifest = {}
            if self._name not in (finalizers := obj["metadata"].get("finalizers", [])):
                if "deletionTimestamp" in obj["metadata"]:
                    raise Superseded("The primary is being deleted.")
                changes["finalizers"] = [*finalizers, self._name]
            if annotate and not self._is_annotated(obj):
                changes["annotations"] = {self._annotation: "elsewhere"}
            return {"metadata": changes} if changes else None

        primary = self._seen.get(self._writes.primary_key)
        if annotate or not self.is_on(primary):
            self._writes.change_primary(primary, "add finalizer", patch)

    def remove(self, primary: Entry | None, *, deleting: bool) -> str:
        """`deleting` is what the caller believed when it decided that nothing is left to clean up.

        Returns what a deletion of the primary still waits for.
        """

        def patch(obj: Manifest) -> Manifest | None:
            if "deletionTimestamp" in obj["metadata"] and not deleting:
                raise Superseded("The primary is being deleted.")
            finalizers = obj["metadata"].get("finalizers", [])
            others = [name for name in finalizers if name != self._name and not (deleting and name in self._inherited)]
            unmark = {"annotations": {self._annotation: None}} if self._is_annotated(obj) else {}
            return None if others == finalizers else {"metadata": {"finalizers": others, **unmark}}

        if self.holds_up(primary) if deleting else self.is_on(primary):
            primary = self._writes.change_primary(primary, "remove finalizer", patch)
        return (
            awaited_by_deletion(primary.manifest(), without=(self._name, *self._inherited))
            if primary and deleting
            else ""
        )

    def _is_annotated(self, obj: Manifest) -> bool:
        return self._annotation in obj["metadata"].get("annotations", {})
