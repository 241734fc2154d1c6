"""A run's writes. Each carries the version that it replaces, which is what proves it the run's own (G5)."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from operator_app.core import any_json
from operator_app.core.errors import ApiError, Conflict, NotFound, Superseded, Waiting, WritesHeld
from operator_app.core.values import Manifest, Propagation
from operator_app.kube.resource import Resource
from operator_app.kube.written import Written
from operator_app.reconcile.field_changes import Field, changed, shown
from operator_app.reconcile.interfaces import Target, Writer
from operator_app.reconcile.refusals import as_refused, as_unchangeable, says_immutable
from operator_app.reconcile.source_view import UNKNOWN_BASE, SourceView
from operator_app.reconcile.view import View
from operator_app.reconcile.warnings import Warnings
from operator_app.store.claims import Guards
from operator_app.store.entries import Entry

_T = TypeVar("_T")

CONFLICT_TRIES = 4
# No object has this version, so an apply that carries it can create but never take over.
CREATE_ONLY = "1"


class Write(NamedTuple):
    verb: str
    source: SourceView
    key: str
    before: Entry | None
    after: Entry | None

    def fields(self) -> Iterator[Field]:
        """Those that it changed. The removal of an object has none."""
        if self.after and not self.before:
            yield from changed({}, shown(self.after.manifest(), with_status=False, with_ties=False), brief=True)
        if not (self.before and self.after) or self.after.head.part_of:
            return
        entries = self.before, self.after
        # A cached Secret has blanks for values, and compared with those every value would look changed.
        is_blanked = self.source.holds_secrets and not all(entry.revealed for entry in entries)
        before, after = (any_json.loads(entry.body) if is_blanked else entry.manifest() for entry in entries)
        before, after = (shown(obj, with_status=True, with_ties=True) for obj in (before, after))
        yield from changed(before, after, brief=True)
        if is_blanked and self.before.head.spec != self.after.head.spec:
            yield Field(("data",), "", "")


class Writes:
    def __init__(self, view: View, writer: Writer, warnings: Warnings, primary_uid: str) -> None:
        self.made: list[Write] = []  # Those that changed something.
        self.primary_key = view.primary_key
        self.primary_uid = primary_uid
        self.controller = view.spec.name
        self._view = view
        self._writer = writer
        self._warnings = warnings

    def served(self, source: SourceView) -> Resource:
        resource = self._view.resource(source)
        if resource is None:
            raise Waiting(f"the cluster does not serve {source.kind.kind} in {source.kind.api_version}")
        return resource

    def apply(
        self, source: SourceView, key: str, desired: Manifest, live: Entry | None, *, if_absent: bool = False
    ) -> Entry:
        """With `if_absent`, raises `ReadFirst` unless the cache confirms that there is no such object."""
        head = live and live.head
        precondition = {"resourceVersion": head.version, "uid": head.uid} if head else {"resourceVersion": CREATE_ONLY}
        body = {**desired, "metadata": {**desired["metadata"], **precondition}}
        # A child made for a primary that is gone might never be deleted.
        guards = Guards(primary_uid=None if live else self.primary_uid, absent=if_absent)
        send = partial(self._writer.apply, self._target(source, key), body, guards)
        return self._take_in("apply", source, key, live, self._send_for_author(send, source, key, desired, live))

    def create(self, source: SourceView, key: str, desired: Manifest) -> Entry:
        send = partial(self._writer.create, self._target(source, key), desired, Guards(primary_uid=self.primary_uid))
        return self._take_in("create", source, key, None, self._send_for_author(send, source, key, desired))

    def try_create(self, source: SourceView, key: str, desired: Manifest) -> None:
        self._writer.try_create(self._target(source, key), desired)

    def patch(
        self, source: SourceView, live: Entry, patch: Manifest, verb: str = "patch", *, by_author: bool = False
    ) -> Entry:
        metadata, seen_version = patch.get("metadata") or {}, live.head.version
        # Always with a version. Without one, someone's change just before ours would be taken for a part of it.
        version = metadata.get("resourceVersion") or seen_version
        body = {**patch, "metadata": {**metadata, "resourceVersion": version}}
        target, guards = self._target(source, live.key), Guards(deleting=_removes_finalizer(live, metadata))
        send = partial(self._writer.patch, target, body, guards, status=verb == "status", strict=by_author)
        try:
            answer = self._send_for_author(send, source, live.key, patch) if by_author else send()
        except ApiError as error:
            if by_author and verb == "patch" and says_immutable(error):
                raise as_unchangeable(
                    error, f"{source.ref.name} {live.key.lstrip('/')}", "Leave that out of the patch"
                ) from None
            raise
        return self._take_in(verb, source, live.key, live, answer, proven=version == seen_version)

    def delete(
        self, source: SourceView, live: Entry, verb: str = "delete", propagation: Propagation = "Background"
    ) -> None:
        """Only the author's own `delete` goes ahead when the object has changed since it was read."""
        target, head = self._target(source, live.key), live.head
        version = None if verb == "delete" else head.version
        self._view.keep_watching(source, live.key)
        try:
            guards = Guards(deleting=True, pruning=verb in ("prune", "replace"))
            answer = self._writer.delete(target, head.uid, version, propagation, guards)
        except NotFound:
            self._view.forget(source, live)
            return
        if _is_terminating(answer):
            # Not noted as the run's own write, so that another run follows and sees the object terminating.
            self.made.append(Write(verb, source, live.key, live, self._view.remember(source, answer)))
        else:
            self._view.forget(source, live, base=head.version)
            self.made.append(Write(verb, source, live.key, live, None))

    def retry_on_conflict(
        self, source: SourceView, key: str, live: Entry | None, attempt: Callable[[Entry | None], _T]
    ) -> _T:
        """For writes that do not depend on what the author read: on a conflict, decide again on the newer object."""
        for _ in range(CONFLICT_TRIES - 1):
            try:
                return attempt(live)
            except Conflict:
                live = self._view.refresh(source, key)
        return attempt(live)

    def change_primary(self, live: Entry | None, verb: str, patch_for: Callable[[Manifest], Manifest | None]) -> Entry:
        """Patch the primary, never a newer object of its name (G3). After a conflict, `patch_for` is called again."""
        source = self._view.sources[0]

        def attempt(live: Entry | None) -> Entry:
            if live is None or live.head.uid != self.primary_uid:
                raise Superseded("The primary is gone.")
            patch = patch_for(live.manifest())
            try:
                return self.patch(source, live, patch, verb) if patch else live
            except NotFound:
                if self._view.refresh(source, live.key):
                    raise
                raise Superseded("The primary is gone.") from None

        return self.retry_on_conflict(source, self.primary_key, live, attempt)

    def _target(self, source: SourceView, key: str) -> Target:
        if source.facts.writes_held:
            raise WritesHeld(source.ref.name, key)
        return Target(source.ref, self.served(source), key)

    def _send_for_author(
        self, send: Callable[[], Written], source: SourceView, key: str, sent: Manifest, applied_to: Entry | None = None
    ) -> Written:
        """Passes on what the server has to say of the author's fields."""
        what = f"{source.ref.name} {key.lstrip('/')}"
        try:
            answer = send()
        except ApiError as error:
            if refused := as_refused(error, what, sent, applied_to.manifest() if applied_to else None):
                self._view.ask_if_served(source)  # Subscribes, so that a change of the CRD wakes the primary.
                raise refused from None
            raise
        for warning in answer.warnings:
            self._warnings.add(f"{what}: {warning}")
        return answer

    def _take_in(
        self,
        verb: str,
        source: SourceView,
        key: str,
        live: Entry | None,
        answer: Written,
        proven: bool = True,
    ) -> Entry:
        """Put the server's answer into the view. `proven`: the write replaced the very version that the run saw."""
        obj, created, _ = answer
        metadata = obj["metadata"]
        if live and not created and metadata.get("resourceVersion") == live.head.version:
            if (
                "deletionTimestamp" in metadata
                and not metadata.get("finalizers")
                and live.manifest()["metadata"].get("finalizers")
            ):
                # The last finalizer came off, and the answer is an object that no longer exists.
                self._view.forget(source, live, base=live.head.version)
                self.made.append(Write(verb, source, key, live, None))
                return self._view.pack(obj, source.kind.only) if source.kind.only else live
            return self._view.remember(source, obj)
        base = live.head.version if live and source.seen.get(key) else ""
        entry = self._view.remember(source, obj, base if proven else UNKNOWN_BASE)
        self.made.append(Write(verb, source, entry.key, live, self._view.pack(obj) if source.kind.only else entry))
        return entry


def _removes_finalizer(live: Entry, patched_metadata: Manifest) -> bool:
    """That can let a deletion go ahead, so whatever stops deletes stops it too (G8)."""
    if "finalizers" not in patched_metadata:
        return False
    kept = patched_metadata["finalizers"]
    return any(
        not isinstance(kept, list) or name not in kept for name in live.manifest()["metadata"].get("finalizers", ())
    )


def _is_terminating(answer: Manifest) -> bool:
    """A Pod that never ran is removed at once, yet comes back with a deletionTimestamp."""
    metadata = answer.get("metadata") or {}
    must_wait = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") != 0
    return "deletionTimestamp" in metadata and bool(must_wait)
