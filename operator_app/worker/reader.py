"""A worker's Reader: the cache in Redis under the run's lease, and the API server behind the gateway."""

import time
from functools import partial
from typing import Any

from operator_app.core.errors import NotFound, Superseded
from operator_app.core.field_selectors import FieldSelector
from operator_app.core.kind import Kind
from operator_app.core.marks import split_key
from operator_app.core.rows import Row
from operator_app.core.selectors import Selector
from operator_app.core.sources import External, Polled
from operator_app.core.values import Manifest
from operator_app.external.fetching import FetchFailed, fetch_and_report, fetch_now
from operator_app.kube.openapi import published_schema
from operator_app.kube.resource import Resource, resource_from
from operator_app.manager import Manager
from operator_app.rows.records import SavedRecords
from operator_app.rows.runs import pk_of, read_row
from operator_app.rows.table import RowTable
from operator_app.store import rows
from operator_app.store.claims import UnacknowledgedWrite
from operator_app.store.entries import Entry
from operator_app.store.namespaces import Namespaces
from operator_app.store.specs import SourceRef
from operator_app.worker.gateway import Gateway

SCHEMA_GOOD_FOR = 300  # Seconds, where the informers cannot watch the CRD.


class CacheReader:
    """`reconcile.interfaces.Reader` says what each method does."""

    def __init__(self, manager: Manager, gateway: Gateway) -> None:
        self._manager = manager
        self._gateway = gateway
        self._session = gateway.session

    def namespaces(self, namespace: str) -> Namespaces:
        return self._session.namespaces(namespace)

    def served(self, source: SourceRef) -> Resource | None:
        return resource_from(self._session.served(source))

    def get(self, source: SourceRef, key: str) -> Entry | None:
        return self._session.get(source, key)

    def select(self, source: SourceRef, namespace: str, selector: Selector) -> list[Entry]:
        return self._session.select(source, namespace, selector)

    def children(self, source: SourceRef) -> list[Entry]:
        return self._session.children(source)

    def values(self, source: SourceRef, external: External, key: str | None) -> dict[str, str]:
        started = time.monotonic()
        while True:
            read = self._session.read_values(source, external, key)
            if read.values is not None:
                return read.values
            if read.error is not None:
                raise FetchFailed(read.error)
            if read.fetch:
                fetch_and_report(read.fetch, self._gateway.wait, may_time_out=self._manager.may_time_out)
            else:
                # Another process is fetching. Most fetches are quick, so ask often at first.
                self._gateway.wait(min(0.002 + (time.monotonic() - started) / 10, 0.1))

    def discover(self, kind: Kind) -> Resource | None:
        resource = self._manager.built_in_resources.get(kind)
        if resource is None:
            resource = self._gateway.read(partial(self._manager.client.resource, kind.api_version, kind.kind))
            if resource and not resource.custom:
                self._manager.built_in_resources[kind] = resource
        return resource

    def schema(self, resource: Resource, crd: str) -> dict[str, Any] | None:
        stamp = crd or str(time.time() // SCHEMA_GOOD_FOR)
        known_at, schema = self._manager.schemas.get(resource, ("", None))
        if known_at != stamp:
            schema = self._gateway.read(partial(published_schema, self._manager.client, resource))
            if schema:
                self._manager.schemas[resource] = stamp, schema
        return schema

    def fetch(self, resource: Resource, key: str) -> Manifest | None:
        return self._gateway.read(partial(self._manager.client.get, resource, *split_key(key)), resource)

    def fetch_all(
        self, resource: Resource, namespace: str, selector: Selector, fields: FieldSelector, metadata_only: bool
    ) -> list[Manifest]:
        pages = self._manager.client.pages(
            resource, namespace, str(selector), fields=str(fields), metadata_only=metadata_only, send=self._gateway.read
        )
        try:
            return [obj for page in pages for obj in page.items]
        except NotFound:  # Discovery has confirmed that the kind is not served.
            return []

    def fetch_row(self, primary: Entry) -> Row:
        name, store = self._session.claim.controller, self._manager.store
        table = RowTable(self._manager.controllers[name])
        try:
            return read_row(table, SavedRecords(name, table.rows.name), primary)
        except Superseded:
            rows.hint(store, name, [pk_of(primary)])
            raise

    def fetch_values(self, external: Polled, key: str | None) -> dict[str, str]:
        return fetch_now(external, key, lambda _: self._gateway.wait(), may_time_out=self._manager.may_time_out)

    def note_present(self, source: SourceRef, entry: Entry, *, base: str | None, outside: bool) -> None:
        self._session.note_present(source, entry, base=base, outside=outside)

    def note_absent(self, source: SourceRef, last_seen: Entry, *, base: str | None) -> None:
        self._session.note_absent(source, last_seen, base=base)

    def note_verified(self, write: UnacknowledgedWrite) -> None:
        self._session.unacknowledged.remove(write)

    def was_orphaning(self, uid: str) -> bool:
        return self._session.was_orphaning(uid)
