"""The cluster as a plan sees it: each source listed once, with the plan's own writes on top."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar

from operator_app.core import any_json
from operator_app.core.errors import ApiError
from operator_app.core.marks import key_of, read_mark, split_key
from operator_app.core.projection import Paths
from operator_app.core.selectors import Selector
from operator_app.core.values import Manifest
from operator_app.kube.dry_run import DryRunClient
from operator_app.kube.openapi import published_schema
from operator_app.kube.resource import Resource
from operator_app.store.entries import Entry, pack

_T = TypeVar("_T")

# Answers that say nothing of the code under test. A 500 may: the server gives it for a field of the wrong type.
_OUTAGES = (0, 401, 429, 502, 503, 504)


@dataclass(frozen=True)
class Version:
    """One version of one object."""

    json: bytes  # With its managedFields, and a Secret's values.
    labels: dict[str, str]
    owner: tuple[str, str] | None  # The controller and `owner` in its mark.
    _entries: dict[Paths, Entry] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, obj: Manifest) -> "Version":
        mark = read_mark(obj)
        return cls(any_json.dumps(obj), obj["metadata"].get("labels") or {}, mark and (mark.controller, mark.owner))

    def manifest(self) -> Manifest:
        return any_json.loads(self.json)

    def entry(self, only: Paths = ()) -> Entry:
        """As the cache would hold it. A run has to fetch a Secret's values, and so learns to redact them."""
        if only not in self._entries:
            self._entries[only] = replace(pack(self.manifest(), only), revealed=None)
        return self._entries[only]


class Objects:
    """Those of one kind."""

    def __init__(self, inventory: "Inventory", resource: Resource) -> None:
        self.resource = resource
        self.live: dict[str, Version | None] = {}
        self.planned: dict[str, Version | None] = {}
        self._inventory = inventory
        self._listed: defaultdict[str, list[Selector]] = defaultdict(list)  # By namespace.
        # Keys by namespace, by label and by owner. None is ever removed, so readers check what they find.
        self._index: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)

    def known(self, key: str) -> Version | None:
        return self.planned[key] if key in self.planned else self.live.get(key)

    def get(self, key: str) -> Version | None:
        """Asks the API server about an object that no list has covered."""
        if key not in self.planned and key not in self.live and not self._is_listed(split_key(key)[0], Selector()):
            self.reload(key)
        return self.known(key)

    def select(self, namespace: str, selector: Selector) -> list[tuple[str, Version]]:
        """In the order of their keys. A `namespace` of "" is the whole cluster."""
        self.ensure_listed(namespace, selector)
        groups = [self._index["namespace", namespace]]
        for label, operator, values in selector.requirements:
            if operator == "in":
                groups.append(set().union(*(self._index["label", namespace, label, value] for value in values)))
        fewest = min(groups, key=len)
        return [(key, one) for key, one in self._found(fewest) if selector.matches(one.labels)]

    def children(self, controller: str, owner: str) -> list[tuple[str, Version]]:
        found = self._found(self._index.get(("owner", controller, owner), ()))
        return [(key, one) for key, one in found if one.owner == (controller, owner)]

    def live_in(self, namespace: str) -> Iterator[Version]:
        return filter(None, map(self.live.get, self._index["namespace", namespace]))

    def ensure_listed(self, namespace: str, selector: Selector) -> None:
        if not self._is_listed(namespace, selector):
            inventory = self._inventory
            for page in inventory.client.pages(
                self.resource, namespace, str(selector), limit=inventory.page_size, send=inventory.request
            ):
                for obj in page.items:
                    if (key := key_of(obj)) not in self.live:  # What a run has seen stays as it was.
                        self._put(self.live, key, obj)
            self._listed[namespace].append(selector)

    def reload(self, key: str) -> None:
        """The object has changed since it was listed."""
        self._put(
            self.live, key, self._inventory.request(partial(self._inventory.client.get, self.resource, *split_key(key)))
        )

    def plan(self, key: str, obj: Manifest | None) -> None:
        self._put(self.planned, key, obj)

    def _put(self, versions: dict[str, Version | None], key: str, obj: Manifest | None) -> None:
        versions[key] = version = Version.of(obj) if obj else None
        if version:
            for namespace in {"", split_key(key)[0]}:
                self._index["namespace", namespace].add(key)
                for label in version.labels.items():
                    self._index["label", namespace, *label].add(key)
            if version.owner:
                self._index["owner", *version.owner].add(key)

    def _found(self, keys: Iterable[str]) -> Iterator[tuple[str, Version]]:
        return ((key, version) for key in sorted(keys) if (version := self.known(key)))

    def _is_listed(self, namespace: str, selector: Selector) -> bool:
        wider = (*self._listed[""], *self._listed[namespace])
        return any({*one.requirements} <= {*selector.requirements} for one in wider)


class Inventory:
    def __init__(self, client: DryRunClient, page_size: int) -> None:
        self.client = client
        self.page_size = page_size
        # A run takes it for its own failure, or its author catches it. Either way the plan would be wrong.
        self.outage: ApiError | None = None
        self._kinds: dict[Resource, Objects] = {}
        self.resource = cache(self._resource)
        self.schema = cache(self._schema)

    def of(self, resource: Resource) -> Objects:
        if resource not in self._kinds:
            self._kinds[resource] = Objects(self, resource)
        return self._kinds[resource]

    def request(self, send: Callable[[], _T]) -> _T:
        try:
            return send()
        except ApiError as error:
            if error.status in _OUTAGES:
                self.outage = error
            raise

    def check_fields(self, resource: Resource, namespace: str, fields: str) -> None:
        """Raises if the server refuses a field selector. The plan lists without it, and matches it by itself."""
        self.request(
            partial(self.client.list_page, resource, namespace, None, fields=fields, limit=1, metadata_only=True)
        )

    def is_new_namespace(self, name: str) -> bool:
        """Whether it exists only in the plan."""
        namespaces, key = self._built_in("Namespace"), f"/{name}"
        return bool(namespaces and namespaces.planned.get(key) and not namespaces.live.get(key))

    def secrets_in(self, namespace: str) -> Iterator[Version]:
        """Those that the plan has come across."""
        secrets = self._built_in("Secret")
        return secrets.live_in(namespace) if secrets and namespace else iter(())

    def _built_in(self, kind: str) -> Objects | None:
        return next((one for of, one in self._kinds.items() if (of.api_version, of.kind) == ("v1", kind)), None)

    def _resource(self, api_version: str, kind: str) -> Resource | None:
        return self.request(partial(self.client.resource, api_version, kind))

    def _schema(self, resource: Resource) -> dict[str, Any] | None:
        return self.request(partial(published_schema, self.client, resource))
