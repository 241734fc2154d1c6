"""Making, pruning and deleting a primary's children. The object itself says whose child it is."""

from collections.abc import Callable
from contextlib import suppress

from operator_app.core import names
from operator_app.core.digests import digest
from operator_app.core.errors import Conflict, NotOwned, ReadFirst, Superseded, SwitchedOff, Terminal
from operator_app.core.marks import Mark, Origin, child_address, controller_uid, may_reference, read_mark, split_key
from operator_app.core.selectors import Selector
from operator_app.core.values import Manifest
from operator_app.reconcile.drift import has_all_of, is_intact
from operator_app.reconcile.edits import Edits
from operator_app.reconcile.finalizer import Finalizer
from operator_app.reconcile.manifests import desired_state
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.view import SourceView, View
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry, pack

# Deleting one of these destroys data, so the author has to choose.
HOLDS_DATA = {
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition.apiextensions.k8s.io",
}


class Children:
    def __init__(
        self, view: View, writes: Writes, edits: Edits, finalizer: Finalizer, memo: Memo, redact: Redactor
    ) -> None:
        self._view = view
        self._writes = writes
        self._edits = edits
        self._finalizer = finalizer
        self._memo = memo
        self._redact = redact
        self._owned = [source for source in view.sources if source.ref.owned]

    def apply(self, manifest: Manifest, keep: bool | None) -> Manifest:
        desired = desired_state(manifest, "apply")
        source = self._source_for(desired)
        if keep is None and source.kind.name in HOLDS_DATA:
            raise Terminal(
                f"Deleting a {source.kind.kind} destroys data, so say what you want: ctx.apply(..., keep=True) "
                "to leave it in place, or keep=False to have it pruned and deleted with its primary."
            )
        if not desired["metadata"].get("name"):
            raise Terminal("ctx.apply needs metadata.name; for generateName use ctx.create.")
        key = self._place(source, desired, desired["metadata"]["name"])
        if source.has_unread_children:
            self._view.children(source)
        mark = self._add_mark_and_reference(source, key, desired, "apply", bool(keep))
        entry = self._apply_new(source, key, desired, mark) or self._apply_known(source, key, desired, mark)
        source.applied.add(key)
        if keep:
            entry = self._drop_reference(source, entry)
        obj = entry.manifest()
        if source.holds_secrets and not entry.revealed:
            if obj["data"].keys() != desired.get("data", {}).keys():
                return self._view.manifest(source, entry) or obj
            obj["data"] = desired.get("data", {})
        return obj

    def create(self, manifest: Manifest, keep: bool) -> Manifest:
        desired = desired_state(manifest, "create")
        source, metadata = self._source_for(desired), desired["metadata"]
        if not (metadata.get("name") or metadata.get("generateName")):
            raise Terminal("ctx.create needs metadata.name or metadata.generateName.")
        key = self._place(source, desired, metadata.get("name") or f"{metadata['generateName']}*")
        # Even for a generated name: the read makes an on-demand source sync before it gets a child.
        before = self._view.get(source, key)
        self._add_finalizer_for(key, self._add_mark_and_reference(source, key, desired, "create", keep))
        with self._edits.noting_conflicts(source, key, before):
            entry = self._writes.create(source, key, desired)
        source.applied.add(entry.key)
        return entry.manifest()

    def prune(self) -> None:
        """Delete what earlier runs applied and this one did not."""

        def is_unwanted(obj: Manifest) -> bool:
            mark = self._own_mark(obj)
            return mark is not None and mark.via == "apply"

        for source in self._owned:
            if source.off:
                continue
            with suppress(SwitchedOff):
                for key, entry in self._view.children(source).items():
                    if key not in source.applied:
                        self._delete_if(is_unwanted, source, entry, "prune")

    def update_finalizer(self, primary: Entry) -> None:
        """Add it while a child needs it in order to be deleted. Remove it once we are sure that none does."""
        sources = self._owned if self._view.namespace else ()
        if any(
            not self._may_reference(key) and self._own_mark(entry.manifest())
            for source in sources
            for key, entry in self._view.children(source).items()
        ):
            self._finalizer.add(for_children=True)
        elif not self._finalizer.for_cleanup and all(source.facts.complete and not source.off for source in sources):
            self._finalizer.remove(primary, deleting=False)

    def delete_unreferenced(self, primary: Entry) -> None:
        """Delete the children that the garbage collector cannot know about."""
        for source in self._owned if self._view.namespace else ():
            if (source.facts.complete and not source.off) or not self._finalizer.may_be_for_children(primary):
                entries = [*self._view.children(source).values()]
            else:
                entries = [pack(obj) for obj in self._view.fetch_all(source, "", Selector(), metadata_only=True)]
            for entry in entries:
                if not self._may_reference(entry.key):
                    self._delete_if(lambda obj: self._own_mark(obj) is not None, source, entry, "finalize")

    def _apply_new(self, source: SourceView, key: str, desired: Manifest, mark: Mark) -> Entry | None:
        """A name that none of its children has is most likely free. The write's guard checks that, and saves a read."""
        if key in source.seen or source.off or not source.facts.complete or not self._may_reference(key):
            return None
        try:
            written = self._writes.apply(source, key, desired, None, if_absent=True)
        except (ReadFirst, Conflict):
            return None
        self._memo.add(self._outcome(written, mark))
        return written

    def _apply_known(self, source: SourceView, key: str, desired: Manifest, mark: Mark) -> Entry:
        def attempt(live: Entry | None) -> Entry:
            obj = live.manifest() if live else {}
            if live:
                self._check_is_ours(source, obj)
            self._add_finalizer_for(key, mark)
            if live and read_mark(obj) == mark and self._is_current(source, live, desired, mark):
                return live
            if live and not mark.keep and self._may_reference(key) and controller_uid(obj) is None:
                self._confirm_primary()
            written = self._writes.apply(source, key, desired, live)
            self._memo.add(self._outcome(written, mark))
            return written

        seen = self._view.get(source, key)
        try:
            return self._writes.retry_on_conflict(source, key, seen, attempt)
        except NotOwned:
            source.seen[key] = seen  # A newer object is for the next run (G6).
            raise

    def _source_for(self, desired: Manifest) -> SourceView:
        self._redact.learn(desired)
        source = self._view.source_for(desired["apiVersion"], desired["kind"])
        if not source.ref.owned:
            raise Terminal(
                f"Controller {self._writes.controller!r} does not own {source.ref.name}; "
                f"add {source.kind!r} to its owns."
            )
        return source

    def _place(self, source: SourceView, desired: Manifest, name: str) -> str:
        metadata = desired["metadata"]
        key = self._view.key_for(self._writes.served(source), metadata.pop("namespace", None), name)
        if namespace := split_key(key)[0]:
            metadata["namespace"] = namespace
        if not source.covers(desired):
            raise Terminal(
                f"{source.ref.name} {key.lstrip('/')} would fall outside the watch; "
                f"give it labels that match '{source.kind.selector}'."
            )
        return key

    def _add_mark_and_reference(self, source: SourceView, key: str, desired: Manifest, via: Origin, keep: bool) -> Mark:
        metadata, writes = desired["metadata"], self._writes
        references = [
            reference
            for reference in metadata.pop("ownerReferences", ())
            if not reference.get("controller") and reference.get("uid") != writes.primary_uid
        ]
        if not keep and self._may_reference(key):
            primary = self._view.sources[0].kind
            references.append(
                {
                    "apiVersion": primary.api_version,
                    "kind": primary.kind,
                    "name": split_key(writes.primary_key)[1],
                    "uid": writes.primary_uid,
                    "controller": True,
                    "blockOwnerDeletion": True,
                }
            )
        if references:
            metadata["ownerReferences"] = references
        address = child_address(source.kind.kind, *split_key(key))
        state = digest(desired, keyed=source.holds_secrets)
        mark = Mark(writes.controller, writes.primary_key, writes.primary_uid, address, via, keep, state)
        metadata["annotations"][names.OWNER_ANNOTATION] = mark.annotation()
        return mark

    def _may_reference(self, key: str) -> bool:
        return may_reference(self._view.namespace, split_key(key)[0])

    def _add_finalizer_for(self, key: str, mark: Mark) -> None:
        if not mark.keep and not self._may_reference(key):
            self._finalizer.add(for_children=True)

    def _confirm_primary(self) -> None:
        """--cascade=orphan removes a child's ownerReference. Putting that back would get the child deleted."""
        primaries, writes = self._view.sources[0], self._writes
        believed = primaries.seen.get(writes.primary_key)
        metadata = (self._view.fetch(primaries, writes.primary_key) or {}).get("metadata", {})
        newly_deleted = "deletionTimestamp" in metadata and not (believed and believed.head.deleting)
        if metadata.get("uid") != writes.primary_uid or newly_deleted:
            raise Superseded("The primary is gone.")

    def _check_is_ours(self, source: SourceView, obj: Manifest) -> None:
        mark, holder, writes = read_mark(obj), controller_uid(obj), self._writes
        if mark:
            # With no ownerReference, nothing else will ever claim or remove a child of an earlier primary of this name.
            ours = (mark.controller, mark.primary) == (writes.controller, writes.primary_key) and holder in (
                None,
                writes.primary_uid,
            )
        else:
            ours = holder == writes.primary_uid
        if not ours:
            references = obj["metadata"].get("ownerReferences", ())
            owner = next((f"{one['kind']} {one['name']}" for one in references if one.get("controller")), None)
            owner = (
                owner or (mark and f"{mark.primary.lstrip('/')} of the controller {mark.controller}") or "someone else"
            )
            name = "/".join(filter(None, (obj["metadata"].get("namespace"), obj["metadata"]["name"])))
            raise NotOwned(
                f"{source.ref.name} {name} already exists and belongs to {owner}; delete it or use another name."
            )

    def _own_mark(self, obj: Manifest) -> Mark | None:
        """The mark of an object that this primary may delete. Both mark and ownerReference have to name it."""
        mark, writes, metadata = read_mark(obj), self._writes, obj["metadata"]
        if mark is None or mark.keep or "deletionTimestamp" in metadata:
            return None
        holder = writes.primary_uid if may_reference(self._view.namespace, metadata.get("namespace")) else None
        is_ours = (
            mark[:3] == (writes.controller, writes.primary_key, writes.primary_uid) and controller_uid(obj) == holder
        )
        return mark if is_ours else None

    def _delete_if(self, condition: Callable[[Manifest], bool], source: SourceView, entry: Entry, verb: str) -> None:
        def attempt(live: Entry | None) -> None:
            if live and source.covers(obj := live.manifest()) and condition(obj):
                self._writes.delete(source, live, verb)

        self._writes.retry_on_conflict(source, entry.key, entry, attempt)

    def _outcome(self, live: Entry, mark: Mark) -> str:
        head = live.head
        return digest([head.uid, mark.desired]) + head.fields

    def _is_current(self, source: SourceView, live: Entry, desired: Manifest, mark: Mark) -> bool:
        """Whether applying would change nothing.

        Whoever changes or removes a field that we applied takes it out of our field set. So an unchanged set
        means no drift, whatever the server defaults or rewrites, and whatever others add.
        """
        head = live.head
        if not head.fields:
            return False
        outcome = self._outcome(live, mark)
        if self._memo.recall(outcome):
            return True
        if self._memo.had_any(outcome.removesuffix(head.fields)):
            return False
        # No earlier run's memo has the field set. If nobody else has written, the only possible drift is a removal.
        if head.shared or not has_all_of(live.manifest(), desired):
            obj = self._view.fetch(source, live.key)
            same = obj is not None and obj["metadata"].get("resourceVersion") == head.version
            if not (obj and same and is_intact(obj, desired, names.field_manager(mark.controller))):
                return False
        self._memo.add(outcome)
        return True

    def _drop_reference(self, source: SourceView, entry: Entry) -> Entry:
        """An ownerReference that came from `create`, or from someone else, is not undone by an apply."""
        references = entry.manifest()["metadata"].get("ownerReferences", [])
        others = [reference for reference in references if reference["uid"] != self._writes.primary_uid]
        return (
            entry
            if others == references
            else self._writes.patch(source, entry, {"metadata": {"ownerReferences": others}})
        )
