"""A plan's Reader: the inventory, which has the API server's own answers."""

from typing import Any

from operator_app.core.field_selectors import FieldSelector, parse_fields
from operator_app.core.kind import Kind
from operator_app.core.marks import split_key
from operator_app.core.rows import Row
from operator_app.core.selectors import Selector, parse_selector
from operator_app.core.sources import External, Polled
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource
from operator_app.plan.externals import ExternalValues
from operator_app.plan.inventory import Inventory, Version
from operator_app.plan.namespaces import NAMESPACE, PlannedNamespaces
from operator_app.plan.rows import PlannedRows
from operator_app.plan.wakes import Primary, Wakes
from operator_app.store.claims import UnacknowledgedWrite
from operator_app.store.entries import Entry
from operator_app.store.namespaces import Namespaces
from operator_app.store.specs import ControllerSpec, SourceRef


class PlanReader:
    """`reconcile.interfaces.Reader` says what each method does."""

    def __init__(
        self,
        inventory: Inventory,
        externals: ExternalValues,
        wakes: Wakes,
        namespaces: PlannedNamespaces,
        spec: ControllerSpec,
        key: str,
        rows: PlannedRows | None,
    ) -> None:
        self._rows = rows
        self._namespaces = namespaces
        self._inventory = inventory
        self._externals = externals
        self._wakes = wakes
        self._spec = spec
        self._primary = Primary(spec.name, key)

    def primary(self) -> Entry | None:
        """None unless the controller's primary source has it."""
        source, key = self._spec.sources[0], self._primary.key
        if self._rows:
            return self._rows.entries.get(key) if self._namespaces.current().has(split_key(key)[0]) else None
        resource = self.served(source)
        found = self._inventory.of(resource).known(key) if resource else None
        return found.entry() if found and self._covers(source, key, found) else None

    def namespaces(self, namespace: str) -> Namespaces:
        if selector := self._namespaces.selector:
            self._wakes.read_list(self._primary, NAMESPACE, "", selector)
        return self._namespaces.current()

    def served(self, source: SourceRef) -> Resource | None:
        return self._inventory.resource(source.api_version, source.kind)

    def get(self, source: SourceRef, key: str) -> Entry | None:
        if (resource := self.served(source)) is None:
            return None
        self._wakes.read_object(self._primary, resource, key)
        found = self._inventory.of(resource).known(key)
        return found.entry(source.only) if found and self._covers(source, key, found) else None

    def select(self, source: SourceRef, namespace: str, selector: Selector) -> list[Entry]:
        if (resource := self.served(source)) is None:
            return []
        objects, wanted = self._inventory.of(resource), selector & parse_selector(source.selector)
        self._wakes.read_list(self._primary, resource, namespace, wanted)
        scopes = [namespace] if namespace else self._namespaces.current().scopes(namespaced=resource.namespaced)
        found = (one for scope in scopes for one in objects.select(scope, wanted))
        return [version.entry(source.only) for key, version in found if self._covers(source, key, version)]

    def children(self, source: SourceRef) -> list[Entry]:
        if (resource := self.served(source)) is None:
            return []
        controller, key = self._primary
        marked = self._inventory.of(resource).children(
            controller, self._rows.entries[key].head.uid if self._rows else key
        )
        return [found.entry() for key, found in marked if self._covers(source, key, found)]

    def values(self, source: SourceRef, external: External, key: str | None) -> dict[str, str]:
        return self._externals.read(external, key)

    def discover(self, kind: Kind) -> Resource | None:
        return self._inventory.resource(kind.api_version, kind.kind)

    def schema(self, resource: Resource, crd: str) -> dict[str, Any] | None:
        return self._inventory.schema(resource)

    def fetch(self, resource: Resource, key: str) -> Manifest | None:
        found = self._inventory.of(resource).get(key)
        return found.manifest() if found else None

    def fetch_all(
        self, resource: Resource, namespace: str, selector: Selector, fields: FieldSelector, metadata_only: bool
    ) -> list[Manifest]:
        found = self._inventory.of(resource).select(namespace, selector)
        return [obj for _, version in found if fields.matches(obj := version.manifest())]

    def fetch_row(self, primary: Entry) -> Row:
        assert self._rows
        return self._rows.read(primary)

    def fetch_values(self, external: Polled, key: str | None) -> dict[str, str]:
        return self._externals.read(external, key)

    # The Writer has already put each write into the inventory.

    def note_present(self, source: SourceRef, entry: Entry, *, base: str | None, outside: bool) -> None:
        pass

    def note_absent(self, source: SourceRef, last_seen: Entry, *, base: str | None) -> None:
        pass

    def note_verified(self, write: UnacknowledgedWrite) -> None:
        pass

    def was_orphaning(self, uid: str) -> bool:
        return False  # Only a watch can tell. So the plan lists deletes that a release might spare.

    def _covers(self, source: SourceRef, key: str, version: Version) -> bool:
        return (
            self._namespaces.current().has(split_key(key)[0])
            and parse_selector(source.selector).matches(version.labels)
            and (not source.fields or parse_fields(source.fields).matches(version.manifest()))
        )
