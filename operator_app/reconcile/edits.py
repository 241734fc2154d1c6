"""`ctx.patch` and `ctx.delete`: changes to any object that the run has read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from operator_app.core.errors import Conflict, NotFound, Terminal
from operator_app.core.marks import key_of
from operator_app.core.projection import is_within
from operator_app.core.values import Manifest, Propagation
from operator_app.reconcile.documents import copy_of, is_model, is_same, would_change
from operator_app.reconcile.manifests import check_manifest, with_secret_data
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.source_view import SourceView
from operator_app.reconcile.view import View
from operator_app.reconcile.writes import CONFLICT_TRIES, Writes
from operator_app.store.entries import Entry


class Edits:
    def __init__(self, view: View, writes: Writes, redact: Redactor) -> None:
        # The conflict after which the cache is known to hold a newer object, so that a retry will differ.
        self.refreshed_conflict: Conflict | None = None
        self._view = view
        self._writes = writes
        self._redact = redact

    def patch(self, obj: Manifest, patch: Any) -> Manifest:
        source, key, live = self._find(obj, "patch")
        if not (isinstance(patch, dict) or is_model(patch)):
            raise Terminal(f"ctx.patch takes a merge patch as a dict, not {type(patch).__name__}.")
        patch = copy_of(patch, "The patch")
        if source.holds_secrets:
            self._redact.learn({**with_secret_data(patch), "apiVersion": "v1", "kind": "Secret"})
        current = self._view.manifest(source, live)
        live = source.seen.get(key)
        if current is None or live is None:
            raise NotFound(f"{source.ref.name} {key.lstrip('/')} is gone.", status=404, reason="NotFound")
        # Where status is a subresource, the server silently ignores it in a patch of the main resource.
        apart = "status" in patch and self._writes.served(source).has_status
        status = {"status": patch.pop("status")} if apart else {}
        for verb, part in (("patch", patch), ("status", status)):
            if would_change(current, part) or (source.kind.only and not is_within(part, source.kind.only)):
                with self.noting_conflicts(source, key, live):
                    if source.kind.only:
                        live = self._patch_partly_seen(source, live, part, verb)
                    else:
                        live = self._writes.patch(source, live, part, verb, by_author=True)
                current = live.manifest()
        return current

    def delete(self, obj: Manifest, propagation: Propagation) -> None:
        if propagation not in get_args(Propagation):
            raise Terminal(f"propagation must be 'Background', 'Foreground' or 'Orphan', not {propagation!r}.")
        source, key, live = self._find(obj, "delete")
        if live and not live.head.deleting:
            try:
                self._writes.delete(source, live, propagation=propagation)
            except Conflict:  # The uid differs: the object that was read is already gone.
                self._view.refresh(source, key)

    @contextmanager
    def noting_conflicts(self, source: SourceView, key: str, seen: Entry | None) -> Iterator[None]:
        try:
            yield
        except Conflict as conflict:
            if not key.endswith("*"):
                fresh = self._view.refresh(source, key)
                if source.seen.get(key) is fresh and (fresh and fresh.raw_head) != (seen and seen.raw_head):
                    self.refreshed_conflict = conflict
                # The newer object is for the next run. This one keeps the view that it had.
                source.seen[key] = seen
            raise

    def _patch_partly_seen(self, source: SourceView, seen: Entry, patch: Manifest, verb: str) -> Entry:
        """The patch is for the whole object. That may have changed since it was read, but not in what the run saw."""
        name, tries = f"{source.ref.name} {seen.key.lstrip('/')}", CONFLICT_TRIES
        while True:
            obj = self._view.fetch(source, seen.key)
            if obj is None or obj["metadata"]["uid"] != seen.head.uid:
                raise NotFound(f"{name} is gone.", status=404, reason="NotFound")
            if not source.covers(obj) or self._view.pack(obj, source.kind.only).head.content != seen.head.content:
                raise Conflict(f"{name} has changed since it was read.", status=409, reason="Conflict")
            if not would_change(obj, patch):
                return seen
            if path := _unseen_list(patch, obj, seen.manifest()):
                raise Terminal(
                    f"The patch of {name} would replace the list {path}, which the run cannot see in full; "
                    f"add {path!r} to its Kind's only."
                )
            try:
                return self._writes.patch(source, self._view.pack(obj), patch, verb, by_author=True)
            except Conflict:
                if not (tries := tries - 1):
                    raise

    def _find(self, obj: Manifest, call: str) -> tuple[SourceView, str, Entry | None]:
        check_manifest(obj, call)
        metadata, primaries = obj["metadata"], self._view.sources[0]
        source = self._view.source_for(obj["apiVersion"], obj["kind"])
        if source.kind.name == primaries.kind.name and "name" in metadata and primaries.seen.get(key_of(obj)):
            source = primaries
        key = self._view.key_for(self._writes.served(source), metadata.get("namespace"), metadata.get("name"))
        live = self._view.get(source, key)
        is_same = live is not None and metadata.get("uid", live.head.uid) == live.head.uid
        return source, key, live if is_same else None


def _unseen_list(patch: Any, whole: Any, seen: Any) -> str | None:
    """The path of a list that the patch would overwrite, though the run has not seen all that is in it."""
    if not (isinstance(patch, dict) and isinstance(whole, dict)):
        return None
    for key, part in patch.items():
        actual, visible = whole.get(key), seen.get(key) if isinstance(seen, dict) else None
        if isinstance(actual, list) and actual and would_change(actual, part) and not is_same(actual, visible):
            return str(key)
        if below := _unseen_list(part, actual, visible):
            return f"{key}.{below}"
    return None
