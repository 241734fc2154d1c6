"""A webhook's reads: from a controller's cache if one has that source synced, and otherwise from the origin."""

import json
import threading
from contextlib import suppress
from typing import Any

from operator_app.core.errors import NotFound
from operator_app.core.kind import Kind, selects
from operator_app.core.marks import key_of
from operator_app.core.projection import has_label, project
from operator_app.core.selectors import Selector
from operator_app.core.sources import External, Polled
from operator_app.core.values import Manifest
from operator_app.external.fetching import fetch_now
from operator_app.kube.resource import Resource
from operator_app.manager import Manager
from operator_app.store.errors import StoreError
from operator_app.store.specs import source_id
from operator_app.store.webhooks import peek


class WebhookReader:
    def __init__(self, manager: Manager) -> None:
        self.namespaces = manager.settings.namespaces
        self.redis_answers = threading.Event()  # No request waits for a Redis that is known to be down.
        self._manager = manager
        self._cached = {ref.id for spec in manager.build.specs.values() for ref in spec.sources}
        self._resources: dict[Kind, Resource] = {}

    def resource(self, kind: Kind) -> Resource | None:
        if kind not in self._resources and (found := self._manager.client.resource(kind.api_version, kind.kind)):
            self._resources[kind] = found
        return self._resources.get(kind)

    def get(self, kind: Kind, resource: Resource, namespace: str, name: str) -> Manifest | None:
        key = key_of({"metadata": {"namespace": namespace, "name": name}})
        if (cached := self._peek(kind, namespace, key)) is not None:
            return cached[0] if cached else None
        obj = self._manager.client.get(resource, namespace, name)
        return _as_cached(kind, obj) if obj and selects(kind, obj) else None

    def select(self, kind: Kind, resource: Resource, namespace: str, selector: Selector) -> list[Manifest]:
        """Raises `NotFound` if the kind is no longer served."""
        has_labels = all(has_label(kind.only, one.key) for one in selector.requirements)
        if has_labels and (cached := self._peek(kind, namespace, selector)) is not None:
            return cached
        pages = self._manager.client.pages(resource, namespace, str(kind.selector & selector), fields=str(kind.fields))
        try:
            return sorted((_as_cached(kind, obj) for page in pages for obj in page.items), key=key_of)
        except NotFound:
            self._resources.pop(kind, None)
            raise

    def values(self, source: External, key: str | None) -> dict[str, Any]:
        """A `key` of None asks for all."""
        if isinstance(source, Polled):
            texts = fetch_now(source, key if source.type == "each" else None, lambda waited: None)
        else:
            from operator_app.operations.inbound import stored_values  # Here, because it loads the models.

            texts = stored_values(source, key)
        return {name: json.loads(texts[name]) for name in sorted(texts, key=json.dumps) if key in (None, name)}

    def _peek(self, kind: Kind, namespace: str, wanted: str | Selector) -> list[Manifest] | None:
        # A Secret's values are never cached.
        if kind.name != "Secret" and source_id(kind) in self._cached and self.redis_answers.is_set():
            with suppress(StoreError):
                entries = peek(self._manager.store, source_id(kind), namespace, wanted)
                return None if entries is None else [entry.manifest() for entry in entries]
        return None


def _as_cached(kind: Kind, obj: Manifest) -> Manifest:
    obj["metadata"].pop("managedFields", None)
    return project(obj, kind.only) if kind.only else obj
