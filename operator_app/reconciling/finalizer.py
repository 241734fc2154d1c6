"""This controller's finalizer on the primary. The patches are guarded, so others' finalizers are never touched."""

from operator_app.authoring import names
from operator_app.authoring.values import Manifest
from operator_app.reconciling.gateway import Superseded
from operator_app.reconciling.view import View
from operator_app.reconciling.writer import Writer
from operator_app.store.entries import Entry


class Finalizer:
    def __init__(self, view: View, writer: Writer) -> None:
        self._seen = view.sources[0].seen
        self._writer = writer
        self._name = names.finalizer(writer.controller)

    def is_on(self, primary: Entry | None) -> bool:
        return primary is not None and f",{self._writer.controller}," in primary.head.finalizers

    def add(self) -> None:
        def patch(obj: Manifest) -> Manifest | None:
            finalizers = obj["metadata"].get("finalizers", [])
            if self._name in finalizers:
                return None
            if "deletionTimestamp" in obj["metadata"]:
                raise Superseded("The primary is being deleted.")
            return {"metadata": {"finalizers": [*finalizers, self._name]}}

        primary = self._seen.get(self._writer.primary_key)
        if not self.is_on(primary):
            self._writer.change_primary(primary, "add finalizer", patch)

    def remove(self, primary: Entry | None, *, deleting: bool) -> None:
        """`deleting` is what the caller believed when it decided that nothing is left to clean up."""

        def patch(obj: Manifest) -> Manifest | None:
            if "deletionTimestamp" in obj["metadata"] and not deleting:
                raise Superseded("The primary is being deleted.")
            finalizers = obj["metadata"].get("finalizers", [])
            others = [name for name in finalizers if name != self._name]
            return None if others == finalizers else {"metadata": {"finalizers": others}}

        if self.is_on(primary):
            self._writer.change_primary(primary, "remove finalizer", patch)
