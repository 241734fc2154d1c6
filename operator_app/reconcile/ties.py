"""What ties a child to its primary: the mark, and an ownerReference or else the primary's finalizer."""

from functools import partial

from operator_app.core import names
from operator_app.core.digests import digest
from operator_app.core.errors import NotOwned, Superseded
from operator_app.core.marks import Mark, Origin, child_address, controller_uid, read_mark, split_key
from operator_app.core.values import Manifest
from operator_app.reconcile.events import Events
from operator_app.reconcile.finalizer import Finalizer
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.view import View
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry


class Ties:
    def __init__(self, view: View, writes: Writes, finalizer: Finalizer, events: Events) -> None:
        self._view = view
        self._writes = writes
        self._finalizer = finalizer
        self._events = events

    def add_to(self, desired: Manifest, source: SourceView, key: str, via: Origin, keep: bool) -> Mark:
        metadata, writes = desired["metadata"], self._writes
        if references := self._references(metadata.pop("ownerReferences", []), key, keep):
            metadata["ownerReferences"] = references
        address = child_address(source.kind.kind, *split_key(key))
        state = digest(desired, keyed=source.holds_secrets)
        mark = Mark(writes.controller, writes.primary_key, writes.primary_uid, address, via, keep, state)
        metadata["annotations"][names.OWNER_ANNOTATION] = mark.annotation()
        return mark

    def may_reference(self, key: str) -> bool:
        return self._view.may_reference(split_key(key)[0])

    def add_finalizer_for(self, key: str, mark: Mark) -> None:
        """A row's record does the work of a finalizer."""
        if not (mark.keep or self.may_reference(key) or self._view.has_row):
            self._finalizer.add(for_children=True)

    def confirm_primary_for(self, obj: Manifest, key: str, mark: Mark) -> None:
        """--cascade=orphan removes a child's ownerReference. Putting that back would get the child deleted."""
        if mark.keep or not self.may_reference(key) or controller_uid(obj) is not None:
            return
        primaries, writes = self._view.sources[0], self._writes
        believed = primaries.seen.get(writes.primary_key)
        metadata = (self._view.fetch(primaries, writes.primary_key) or {}).get("metadata", {})
        newly_deleted = "deletionTimestamp" in metadata and not (believed and believed.head.deleting)
        if metadata.get("uid") != writes.primary_uid or newly_deleted:
            raise Superseded("The primary is gone.")

    def check_is_ours(self, source: SourceView, obj: Manifest, *, adopt: bool = False) -> None:
        """With `adopt`, it is enough that the object is nobody's."""
        mark, controller = read_mark(obj), controller_uid(obj)
        if self._may_tie(obj, mark) if mark else controller == self._writes.primary_uid or (adopt and not controller):
            return
        name = "/".join(filter(None, (obj["metadata"].get("namespace"), obj["metadata"]["name"])))
        raise NotOwned(f"{source.ref.name} {name} already exists and belongs to {self._describe_owner(obj, mark)}.")

    def own_mark(self, obj: Manifest) -> Mark | None:
        """The mark of an object that this primary may delete. Both mark and ownerReference have to name it."""
        mark, writes, metadata = read_mark(obj), self._writes, obj["metadata"]
        if mark is None or mark.keep or "deletionTimestamp" in metadata:
            return None
        holder = writes.primary_uid if self._view.may_reference(metadata.get("namespace")) else None
        is_ours = self._names_primary(mark) and mark.uid == writes.primary_uid and controller_uid(obj) == holder
        return mark if is_ours else None

    def drop_reference(self, source: SourceView, entry: Entry) -> Entry:
        """An ownerReference that came from `create`, or from someone else, is not undone by an apply."""
        references = entry.manifest()["metadata"].get("ownerReferences", [])
        others = [reference for reference in references if reference["uid"] != self._writes.primary_uid]
        if others == references:
            return entry
        return self._writes.patch(source, entry, {"metadata": {"ownerReferences": others}})

    def repair_created(self) -> None:
        """An apply repairs its child's tie. Nothing else would for a created child, as after a restored backup."""
        for source in self._view.sources:
            if source.ref.owned and not source.off and not source.facts.writes_held:
                for key, entry in self._view.children(source).items():
                    if key not in source.applied:
                        self._writes.retry_on_conflict(source, key, entry, partial(self._repair, source))

    def _repair(self, source: SourceView, live: Entry | None) -> None:
        if live is None or live.head.deleting:
            return
        obj = live.manifest()
        mark = read_mark(obj)
        if not (mark and mark.via == "create" and self._may_tie(obj, mark) and source.covers(obj)):
            return
        self.add_finalizer_for(live.key, mark)
        present = obj["metadata"].get("ownerReferences", [])
        wanted = self._references(present, live.key, mark.keep)
        if mark.uid == self._writes.primary_uid and (mark.keep or all(one in present for one in wanted)):
            return
        self.confirm_primary_for(obj, live.key, mark)
        annotations = {names.OWNER_ANNOTATION: mark._replace(uid=self._writes.primary_uid).annotation()}
        self._writes.patch(source, live, {"metadata": {"annotations": annotations, "ownerReferences": wanted}})
        self._events.add("Adopted", f"{source.ref.name} {live.key.lstrip('/')} is tied to this object again.", False)

    def _may_tie(self, obj: Manifest, mark: Mark) -> bool:
        """With no ownerReference, nothing else will ever claim or remove a child of an earlier primary of this name."""
        return self._names_primary(mark) and controller_uid(obj) in (None, self._writes.primary_uid)

    def _names_primary(self, mark: Mark) -> bool:
        """A row's children still name it after its key has changed."""
        writes = self._writes
        is_row = self._view.has_row and mark.uid == writes.primary_uid
        return mark.controller == writes.controller and (mark.primary == writes.primary_key or is_row)

    def _references(self, given: list[Manifest], key: str, keep: bool) -> list[Manifest]:
        writes, kind = self._writes, self._view.sources[0].kind
        others = [one for one in given if not one.get("controller") and one.get("uid") != writes.primary_uid]
        if keep or not self.may_reference(key):
            return others
        ours = {
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "name": split_key(writes.primary_key)[1],
            "uid": writes.primary_uid,
            "controller": True,
            "blockOwnerDeletion": True,
        }
        return [*others, ours]

    def _describe_owner(self, obj: Manifest, mark: Mark | None) -> str:
        """With advice, which is never to delete the object: it may hold data."""
        references = obj["metadata"].get("ownerReferences", ())
        owner = next((f"{one['kind']} {one['name']}" for one in references if one.get("controller")), None)
        if owner and mark and self._names_primary(mark):
            return (
                f"an earlier {owner}, so Kubernetes may be about to delete it; "
                "to keep it, remove its ownerReference, and this object adopts it"
            )
        owner = owner or (mark and f"{mark.primary.lstrip('/')} of the controller {mark.controller}")
        if owner:
            return f"{owner}; use another name, since adopt=True takes nothing from a controller"
        return "someone else; use another name, or pass adopt=True to ctx.apply to take it over"
