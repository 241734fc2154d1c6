"""A run's writes. Each carries the version that it replaces, which is what proves it the run's own (G5)."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from operator_app.core import names
from operator_app.core.errors import Conflict, NotFound, Waiting
from operator_app.core.values import Manifest
from operator_app.kube.client import Written
from operator_app.kube.resource import Resource
from operator_app.manager import kube
from operator_app.reconcile.gateway import Gateway, Superseded
from operator_app.reconcile.view import Source, View, split_key
from operator_app.store import counters
from operator_app.store.entries import Entry

_T = TypeVar("_T")

CONFLICT_TRIES = 4
# No object has this version, so an apply that carries it can create but never take over.
CREATE_ONLY = "1"
# No transition starts here, so a write with this base wakes its writer.
UNKNOWN_BASE = "?"


class Write(NamedTuple):
    verb: str
    source: Source
    key: str
    before: Entry | None
    after: Entry | None


class Writer:
    def __init__(self, view: View, gateway: Gateway, key: str, uid: str) -> None:
        self.writes: list[Write] = []
        self.primary_key = key
        self.primary_uid = uid
        self.controller = view.plan.name
        self._view = view
        self._gateway = gateway
        self._manager = names.field_manager(self.controller)

    def served(self, source: Source) -> Resource:
        resource = self._view.resource(source)
        if resource is None:
            raise Waiting(f"the cluster does not serve {source.kind.kind} in {source.kind.api_version}")
        return resource

    def apply(self, source: Source, key: str, desired: Manifest, live: Entry | None, **guards: Any) -> Entry:
        resource, head = self.served(source), live and live.head
        guard = {"resourceVersion": head.version, "uid": head.uid} if head else {"resourceVersion": CREATE_ONLY}
        body = {**desired, "metadata": {**desired["metadata"], **guard}}
        return self._send(
            "apply",
            source,
            key,
            live,
            lambda: kube().apply(resource, *split_key(key), body, manager=self._manager),
            **guards,
        )

    def create(self, source: Source, key: str, desired: Manifest) -> Entry:
        resource = self.served(source)
        return self._send(
            "create",
            source,
            key,
            None,
            lambda: kube().create(resource, split_key(key)[0], desired, manager=self._manager),
        )

    def patch(self, source: Source, live: Entry, patch: Manifest, verb: str = "patch") -> Entry:
        resource, metadata = self.served(source), patch.get("metadata") or {}
        # Never unguarded: a change that came just before would pass for a part of ours.
        version = metadata.get("resourceVersion") or live.head.version
        body = {**patch, "metadata": {**metadata, "resourceVersion": version}}
        options: Any = {
            "manager": self._manager,
            "subresource": "status" if verb == "status" and resource.has_status else None,
        }
        return self._send(
            verb,
            source,
            live.key,
            live,
            lambda: kube().merge_patch(resource, *split_key(live.key), body, **options),
            proven=version == live.head.version,
        )

    def delete(self, source: Source, live: Entry, verb: str = "delete", **guards: Any) -> None:
        """Only the author's own `delete` goes ahead when the object has changed since it was read."""
        resource, head = self.served(source), live.head
        version = None if verb == "delete" else head.version
        self._view.keep_watching(source, live.key)
        try:
            answer = self._gateway.write(
                source.use.name,
                live.key,
                lambda: kube().delete(resource, *split_key(live.key), uid=head.uid, resource_version=version),
                **guards,
            )
        except NotFound:
            self._view.forget(source, live)
            return
        if _is_terminating(answer):
            # Not its own: the run that follows sees the object terminating.
            self._record(verb, source, live.key, live, self._view.remember(source, answer))
        else:
            self._view.forget(source, live, base=head.version)
            self._record(verb, source, live.key, live, None)

    def insisting(self, source: Source, key: str, live: Entry | None, attempt: Callable[[Entry | None], _T]) -> _T:
        """For writes that do not depend on what the author read: on a conflict, decide again on the newer object."""
        for _ in range(CONFLICT_TRIES - 1):
            try:
                return attempt(live)
            except Conflict:
                live = self._view.refresh(source, key)
        return attempt(live)

    def change_primary(self, live: Entry | None, verb: str, patch_for: Callable[[Manifest], Manifest | None]) -> Entry:
        """Patch the primary itself, never its namesake (G3). `patch_for` may be called again on a newer version."""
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

        return self.insisting(source, self.primary_key, live, attempt)

    def _send(
        self,
        verb: str,
        source: Source,
        key: str,
        live: Entry | None,
        send: Callable[[], Written],
        proven: bool = True,
        **guards: Any,
    ) -> Entry:
        guards |= {
            # A child made for a primary that is gone might never be deleted.
            "uid": None if live else self.primary_uid,
            "writing": None if verb == "status" else f"{source.use.id}:{key}",
        }
        obj, created = self._gateway.write(source.use.name, key, send, **guards)
        metadata = obj["metadata"]
        if live and not created and metadata.get("resourceVersion") == live.head.version:
            if (
                "deletionTimestamp" in metadata
                and not metadata.get("finalizers")
                and live.manifest()["metadata"].get("finalizers")
            ):
                # The last finalizer came off, and the answer is an object that no longer exists.
                self._view.forget(source, live, base=live.head.version)
                self._record(verb, source, key, live, None)
                return live
            return self._view.remember(source, obj)
        base = live.head.version if live and source.seen.get(key) else ""
        entry = self._view.remember(source, obj, base if proven else UNKNOWN_BASE)
        self._record(verb, source, entry.key, live, entry)
        return entry

    def _record(self, verb: str, source: Source, key: str, before: Entry | None, after: Entry | None) -> None:
        self.writes.append(Write(verb, source, key, before, after))
        counters.add(f"writes|{self.controller}")


def _is_terminating(answer: Manifest) -> bool:
    """A Pod that never ran is removed at once, yet comes back with a deletionTimestamp."""
    metadata = answer.get("metadata") or {}
    is_held = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") != 0
    return "deletionTimestamp" in metadata and bool(is_held)
