"""A run's writes. Each carries the version that it replaces, which is what proves it the run's own (G5)."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from operator_app.core.errors import Conflict, NotFound, Superseded, Waiting
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource
from operator_app.reconcile.interfaces import Target, Writer
from operator_app.reconcile.view import SourceView, View
from operator_app.store.claims import Guards
from operator_app.store.entries import Entry

_T = TypeVar("_T")

CONFLICT_TRIES = 4
# No object has this version, so an apply that carries it can create but never take over.
CREATE_ONLY = "1"
# No change starts from this version, so a write with this base wakes its writer.
UNKNOWN_BASE = "?"


class Write(NamedTuple):
    verb: str
    source: SourceView
    key: str
    before: Entry | None
    after: Entry | None


class Writes:
    def __init__(self, view: View, writer: Writer, primary_uid: str) -> None:
        self.made: list[Write] = []  # Those that changed something.
        self.primary_key = view.primary_key
        self.primary_uid = primary_uid
        self.controller = view.spec.name
        self._view = view
        self._writer = writer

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
        return self._take_in("apply", source, key, live, self._writer.apply(self._target(source, key), body, guards))

    def create(self, source: SourceView, key: str, desired: Manifest) -> Entry:
        answer = self._writer.create(self._target(source, key), desired, Guards(primary_uid=self.primary_uid))
        return self._take_in("create", source, key, None, answer)

    def patch(self, source: SourceView, live: Entry, patch: Manifest, verb: str = "patch") -> Entry:
        metadata, seen_version = patch.get("metadata") or {}, live.head.version
        # Always with a version. Without one, someone's change just before ours would be taken for a part of it.
        version = metadata.get("resourceVersion") or seen_version
        body = {**patch, "metadata": {**metadata, "resourceVersion": version}}
        answer = self._writer.patch(self._target(source, live.key), body, status=verb == "status")
        return self._take_in(verb, source, live.key, live, answer, proven=version == seen_version)

    def delete(self, source: SourceView, live: Entry, verb: str = "delete") -> None:
        """Only the author's own `delete` goes ahead when the object has changed since it was read."""
        target, head = self._target(source, live.key), live.head
        version = None if verb == "delete" else head.version
        self._view.keep_watching(source, live.key)
        try:
            answer = self._writer.delete(target, head.uid, version, Guards(pruning=verb == "prune"))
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
        return Target(source.ref, self.served(source), key)

    def _take_in(
        self,
        verb: str,
        source: SourceView,
        key: str,
        live: Entry | None,
        answer: tuple[Manifest, bool],
        proven: bool = True,
    ) -> Entry:
        """Put the server's answer into the view. `proven`: the write replaced the very version that the run saw."""
        obj, created = answer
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
                return live
            return self._view.remember(source, obj)
        base = live.head.version if live and source.seen.get(key) else ""
        entry = self._view.remember(source, obj, base if proven else UNKNOWN_BASE)
        self.made.append(Write(verb, source, entry.key, live, entry))
        return entry


def _is_terminating(answer: Manifest) -> bool:
    """A Pod that never ran is removed at once, yet comes back with a deletionTimestamp."""
    metadata = answer.get("metadata") or {}
    must_wait = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") != 0
    return "deletionTimestamp" in metadata and bool(must_wait)
