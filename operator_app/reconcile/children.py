"""`ctx.apply` and `ctx.create`."""

from typing import Any

from operator_app.core import names
from operator_app.core.digests import digest
from operator_app.core.errors import ApiError, Conflict, NotOwned, ReadFirst, Terminal, Waiting, WritesHeld
from operator_app.core.marks import Mark, read_mark
from operator_app.core.values import Manifest
from operator_app.reconcile.adoption import Adoption
from operator_app.reconcile.drift import has_all_of, is_intact
from operator_app.reconcile.edits import Edits
from operator_app.reconcile.manifests import HOLDS_DATA, Manifests
from operator_app.reconcile.memo import Memo
from operator_app.reconcile.replacements import Postponed, Recreate, Replacements, check_recreate
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.ties import Ties
from operator_app.reconcile.view import View
from operator_app.reconcile.warnings import Warnings
from operator_app.reconcile.writes import Writes
from operator_app.store.entries import Entry, pack


class Children:
    def __init__(
        self,
        view: View,
        writes: Writes,
        manifests: Manifests,
        ties: Ties,
        edits: Edits,
        adoption: Adoption,
        replacements: Replacements,
        memo: Memo,
        warnings: Warnings,
    ) -> None:
        self.unapplied: dict[str, Waiting] = {}  # By uid: why a child was returned as it is, and not as it should be.
        self._view = view
        self._writes = writes
        self._manifests = manifests
        self._ties = ties
        self._edits = edits
        self._adoption = adoption
        self._replacements = replacements
        self._memo = memo
        self._warnings = warnings
        self._terminating: list[tuple[SourceView, str]] = []

    def apply(self, manifest: Any, keep: bool | None, adopt: bool, recreate: Recreate) -> Manifest:
        source, key, desired = self._manifests.desired_child(manifest, "apply")
        check_recreate(recreate, keep, source)
        if not isinstance(adopt, bool):
            raise Terminal(f"adopt must be True or False, not {adopt!r}.")
        if keep is None and source.kind.name in HOLDS_DATA:
            raise Terminal(
                f"Deleting a {source.kind.kind} destroys data, so say what you want: ctx.apply(..., keep=True) "
                "to leave it in place, or keep=False to have it pruned and deleted with its primary."
            )
        if source.has_unread_children:
            self._view.children(source)
        mark = self._ties.add_to(desired, source, key, "apply", bool(keep))
        try:
            entry = self._apply_new(source, key, desired, mark) or self._apply_known(
                source, key, desired, mark, adopt, recreate
            )
        except (WritesHeld, Postponed) as held:
            return self._left_as_it_is(source, key, mark, held, adopt)
        source.applied.add(key)
        if entry.head.deleting:
            self._terminating.append((source, key))
        if keep:
            entry = self._ties.drop_reference(source, entry)
        if source.holds_secrets:
            return self._revealed(source, entry, desired) or desired
        return entry.manifest()

    def create(self, manifest: Any, keep: bool | None) -> Manifest:
        source, key, desired = self._manifests.desired_child(manifest, "create")
        if keep is None and source.kind.name in HOLDS_DATA:
            self._warnings.add_once(
                f"A {source.kind.kind} from ctx.create is deleted with its primary, and its data with it. "
                "Pass keep=True to leave it in place, or keep=False if that is what you want."
            )
        # Even for a generated name: the read makes an on-demand source sync before it gets a child.
        before = self._view.get(source, key)
        self._ties.add_finalizer_for(key, self._ties.add_to(desired, source, key, "create", bool(keep)))
        with self._edits.noting_conflicts(source, key, before):
            entry = self._writes.create(source, key, desired)
        source.applied.add(entry.key)
        return entry.manifest()

    def require_all_applied(self) -> None:
        """Asked after the function, so that one child does not keep the others from being applied."""
        for held in self.unapplied.values():
            raise held
        for source, key in self._terminating:
            if key in source.applied:
                entry, name = source.seen.get(key), f"{source.ref.name} {key.lstrip('/')}"
                if entry is None:
                    raise Waiting(f"{name} was deleted, and is made again", retry_after=0)
                raise Waiting(f"{name} is being deleted{_held_by(entry.manifest())}; it is made again once it is gone")

    def _left_as_it_is(self, source: SourceView, key: str, mark: Mark, held: Waiting, adopt: bool) -> Manifest:
        entry = self._view.get(source, key)
        obj = self._view.manifest(source, entry)
        if entry is None or obj is None:
            raise held
        self._ties.check_is_ours(source, obj, adopt=adopt)
        source.applied.add(key)
        if entry.head.deleting:
            self._terminating.append((source, key))
        # An edit by hand is what the hold is for. But with a new manifest left undone, the primary is not ready.
        if read_mark(obj) != mark or isinstance(held, Postponed):
            self.unapplied[entry.head.uid] = held
        return obj

    def _apply_new(self, source: SourceView, key: str, desired: Manifest, mark: Mark) -> Entry | None:
        """A name that none of its children has is most likely free. The write's guard checks that, and saves a read."""
        if key in source.seen or source.off or not source.facts.complete or not self._ties.may_reference(key):
            return None
        try:
            written = self._writes.apply(source, key, desired, None, if_absent=True)
        except (ReadFirst, Conflict):
            return None
        self._memo.add(self._outcome(source, written, mark))
        return written

    def _apply_known(
        self, source: SourceView, key: str, desired: Manifest, mark: Mark, adopt: bool, recreate: Recreate
    ) -> Entry:
        def attempt(live: Entry | None) -> Entry:
            obj = live.manifest() if live else {}
            if live:
                self._ties.check_is_ours(source, obj, adopt=adopt)
            self._ties.add_finalizer_for(key, mark)
            if live and read_mark(obj) == mark and self._is_current(source, live, desired, mark):
                return live
            if live:
                self._ties.confirm_primary_for(obj, key, mark)
            try:
                if live and adopt:
                    written = self._adoption.apply(source, live, desired)
                else:
                    written = self._writes.apply(source, key, desired, live)
            except ApiError as error:
                if live is None:
                    raise
                if terminating := self._replacements.after_refusal(error, source, live, desired, mark, recreate):
                    return terminating
                written = self._writes.apply(source, key, desired, None)
            self._memo.add(self._outcome(source, written, mark))
            return written

        seen = self._view.get(source, key)
        try:
            return self._writes.retry_on_conflict(source, key, seen, attempt)
        except NotOwned:
            source.seen[key] = seen  # A newer object is for the next run (G6).
            raise

    def _outcome(self, source: SourceView, live: Entry, mark: Mark) -> str:
        head = live.head
        # Someone else's `stringData` changes a Secret's values and leaves our field set as it was.
        values = [head.spec] if source.holds_secrets else []
        return digest([head.uid, mark.desired, *values]) + head.fields

    def _is_current(self, source: SourceView, live: Entry, desired: Manifest, mark: Mark) -> bool:
        """Whether applying would change nothing.

        Whoever changes or removes a field that we applied takes it out of our field set. So an unchanged set
        means no drift, whatever the server defaults or rewrites, and whatever others add.
        """
        head = live.head
        if not head.fields:
            return False
        outcome = self._outcome(source, live, mark)
        if self._memo.recall(outcome):
            return True
        if self._memo.had_any(outcome.removesuffix(head.fields)):
            return False
        if source.holds_secrets:
            actual = (self._revealed(source, live, desired) or {}).get("data", {})
            if not desired.get("data", {}).items() <= actual.items():
                return False
        # No earlier run's memo has the field set. If nobody else has written, the only possible drift is a removal.
        if head.shared or not has_all_of(live.manifest(), desired):
            obj = self._view.fetch(source, live.key)
            same = obj is not None and obj["metadata"].get("resourceVersion") == head.version
            if not (obj and same and is_intact(obj, desired, names.field_manager(mark.controller))):
                return False
        self._memo.add(outcome)
        return True

    def _revealed(self, source: SourceView, entry: Entry, desired: Manifest) -> Manifest | None:
        """A Secret with its values. Most often they are the desired ones, which its digest confirms with no request."""
        if not entry.revealed:
            guess = entry.manifest()
            guess["metadata"]["annotations"] |= desired["metadata"]["annotations"]
            del guess["data"]
            if data := desired.get("data"):
                guess["data"] = data
            if pack(guess).head.shape == entry.head.shape:
                return {"data": {}} | guess
        return self._view.manifest(source, entry)


def _held_by(obj: Manifest) -> str:
    # A Namespace has finalizers in its spec too.
    in_spec = obj["spec"].get("finalizers", []) if (obj["apiVersion"], obj["kind"]) == ("v1", "Namespace") else []
    finalizers = [*obj["metadata"].get("finalizers", ()), *in_spec]
    return f", and waits for the finalizer {', '.join(finalizers)}" if finalizers else ""
