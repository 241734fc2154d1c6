"""A run's only ways to the outside. A worker's are `worker/reader.py` and `worker/writer.py`.

A key is `namespace/name`. Where a namespace is taken, "" means all that the controller watches.
Any call may raise `ApiError`, `StoreError` or `LeaseLost`.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from operator_app.core.field_selectors import FieldSelector
from operator_app.core.kind import Kind
from operator_app.core.rows import Row
from operator_app.core.selectors import Selector
from operator_app.core.sources import External, Polled
from operator_app.core.values import Manifest, Propagation
from operator_app.kube.resource import Resource
from operator_app.kube.written import Written
from operator_app.store.claims import Guards, UnacknowledgedWrite
from operator_app.store.entries import Entry
from operator_app.store.namespaces import Namespaces
from operator_app.store.specs import SourceRef


class Reader(Protocol):
    def namespaces(self, namespace: str) -> Namespaces:
        """The controller's, as far as they concern that one, or with "" in full. A later change wakes the primary."""

    # Reads of a source. A later change to what was read wakes the primary.
    # They raise `Parked` if the source is not synced, and `SwitchedOff` if it is off.

    def served(self, source: SourceRef) -> Resource | None: ...

    def get(self, source: SourceRef, key: str) -> Entry | None: ...

    def select(self, source: SourceRef, namespace: str, selector: Selector) -> list[Entry]: ...

    def children(self, source: SourceRef) -> list[Entry]:
        """The objects that are marked as the primary's. They may lag, or be incomplete."""

    def values(self, source: SourceRef, external: External, key: str | None) -> dict[str, str]:
        """JSON by key, newer than the primary's last run (G2). A `key` of None asks for all."""

    # Reads of the origin: the API server, SQL, or an author's `fetch`. They wake nobody.

    def discover(self, kind: Kind) -> Resource | None: ...

    def schema(self, resource: Resource, crd: str) -> dict[str, Any] | None:
        """The kind's OpenAPI schema, if the server publishes it. It may be remembered while `crd` stays the same."""

    def fetch(self, resource: Resource, key: str) -> Manifest | None: ...

    def fetch_all(
        self, resource: Resource, namespace: str, selector: Selector, fields: FieldSelector, metadata_only: bool
    ) -> list[Manifest]:
        """Here "" is the whole cluster."""

    def fetch_row(self, primary: Entry) -> Row:
        """Raises `Superseded` if the row is no longer as the cache has it: present or deleted, and under that key."""

    def fetch_values(self, external: Polled, key: str | None) -> dict[str, str]: ...

    # What the run has learned from the API server, which later reads must not go back on (G6).
    # `base` is the version that the run's own write replaced, or None if the run only looked.

    def note_present(self, source: SourceRef, entry: Entry, *, base: str | None, outside: bool) -> None:
        """`outside`: it does not match the source's selector."""

    def note_absent(self, source: SourceRef, last_seen: Entry, *, base: str | None) -> None: ...

    def note_verified(self, write: UnacknowledgedWrite) -> None:
        """The run has found out what became of an earlier run's write."""

    def was_orphaning(self, uid: str) -> bool:
        """Whether that object was ever seen being deleted with --cascade=orphan."""


class Target(NamedTuple):
    """The object that a write is for."""

    source: SourceRef
    resource: Resource
    key: str


class Writer(Protocol):
    """Carries each write out at most once, as the controller's field manager, and only if its `guards` hold.

    The server refuses an unknown field in an apply, a create and a `strict` patch.
    """

    def apply(self, target: Target, manifest: Manifest, guards: Guards) -> Written: ...

    def create(self, target: Target, manifest: Manifest, guards: Guards) -> Written: ...

    def try_create(self, target: Target, manifest: Manifest) -> None:
        """A dry run. It raises what the create would."""

    def patch(self, target: Target, patch: Manifest, guards: Guards, *, status: bool, strict: bool) -> Written: ...

    def delete(
        self, target: Target, uid: str, version: str | None, propagation: Propagation, guards: Guards
    ) -> Manifest: ...

    def change_row_status(self, change: Callable[[Manifest], Manifest]) -> None:
        """`change` gets the primary's newest status, and nobody else can write that until the result is stored."""

    def approve_row_deletion(self) -> None: ...

    def release_row(self) -> None:
        """The deleted row is cleaned up. Like the removal of a finalizer, a stop refuses this (G8)."""

    def may_prune_unprompted(self) -> bool:
        """Whether the controller's `Prune.limit` has room for this primary, which then counts against it."""

    def post_event(self, namespace: str, event: Manifest) -> None: ...

    def is_first_to_warn(self, subjects: Iterable[str]) -> bool:
        """For a warning that should be logged once, not once by each worker."""
