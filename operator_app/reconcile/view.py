"""What one run sees of the cluster: read once, then steady but for the run's own writes (G6)."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson

from operator_app.core.errors import NotFound, Parked, Terminal
from operator_app.core.kind import Kind
from operator_app.core.marks import read_mark
from operator_app.core.selectors import Selector
from operator_app.core.values import Manifest
from operator_app.kube.client import ListPage
from operator_app.kube.resource import Resource
from operator_app.manager import kube
from operator_app.reconcile.gateway import Gateway
from operator_app.reconcile.redaction import Redactor
from operator_app.store.entries import Entry, pack
from operator_app.store.runs import Reading, Session
from operator_app.store.specs import Plan, Use

# For sources that are off. A built-in kind, unlike a CRD, does not go away.
_built_in: dict[Kind, Resource] = {}


@dataclass
class Source:
    """A Kubernetes source, and what this run has seen of it."""

    use: Use
    kind: Kind
    off: bool = False
    resource: str | None = None  # As the informer found it; "" when it is not served.
    dropped: str = ""  # Status fields that the CRD's schema is known to drop.
    schema: str = ""  # Differs whenever the CRD's schema may have.
    complete: bool = False  # Whether the cache holds all of the primary's children.
    many: bool = False  # Whether those were too many to come with the claim.
    served: Resource | None = None
    asked_if_served: bool = False
    seen: dict[str, Entry | None] = field(default_factory=dict)
    lists: dict[tuple[str, Selector], list[str]] = field(default_factory=dict)
    children: dict[str, Entry] = field(default_factory=dict)
    gotten: set[str] = field(default_factory=set)  # The keys that the author has asked for.
    written: set[str] = field(default_factory=set)
    applied: set[str] = field(default_factory=set)

    @property
    def holds_secrets(self) -> bool:
        return self.kind.kind == "Secret" and self.kind.api_version == "v1"

    def covers(self, obj: Manifest) -> bool:
        return self.kind.selector.matches(obj["metadata"].get("labels"))


def split_key(key: str) -> tuple[str, str]:
    namespace, _, name = key.partition("/")
    return namespace, name


class View:
    def __init__(self, session: Session, gateway: Gateway, plan: Plan, sources: list[Source], redact: Redactor) -> None:
        self.plan = plan
        self.sources = sources
        self.namespace = split_key(session.claim.key)[0]
        self.subscriptions: set[str] = set()
        self._session = session
        self._gateway = gateway
        self._redact = redact

    def source_for(self, api_version: Any, kind: Any, exactly: Kind | None = None) -> Source:
        matching = [
            source for source in self.sources if (source.kind.api_version, source.kind.kind) == (api_version, kind)
        ]
        if not matching:
            raise Terminal(
                f"Controller {self.plan.name!r} does not declare {kind} of {api_version}; add "
                f"Kind({api_version!r}, {kind!r}) to its owns to create it, or to its uses to read or patch it."
            )
        return next((source for source in matching if source.kind == exactly), matching[-1])

    def resource(self, source: Source) -> Resource | None:
        """How the kind is served, or None when it is not; in that case its arrival wakes this primary."""
        if source.served is None and source.resource and not source.off:
            source.served = _resource(source.resource)
        return source.served or self.ask_if_served(source)

    def ask_if_served(self, source: Source) -> Resource | None:
        if not source.asked_if_served:
            reading = self._read(source, serves=True)
            source.asked_if_served = True
            source.resource = None
            source.served = self._discover(source.kind) if reading is None else _resource(reading.resource)
        return source.served

    def namespace_for(self, resource: Resource, namespace: Any) -> str:
        if not resource.namespaced:
            return ""
        namespace = namespace or self.namespace
        if not namespace:
            raise Terminal(f"{resource.kind} is namespaced and the primary is not; give a namespace.")
        if self.plan.namespaces and namespace not in self.plan.namespaces:
            raise Terminal(f"The namespace {namespace!r} is not watched; add it to OPERATOR_NAMESPACES.")
        return _checked(namespace, "a namespace")

    def key_for(self, resource: Resource, namespace: Any, name: Any) -> str:
        return f"{self.namespace_for(resource, namespace)}/{_checked(name, 'a name')}"

    def get(self, source: Source, key: str) -> Entry | None:
        if key not in source.seen:
            namespace = split_key(key)[0]
            if (namespace, Selector()) in source.lists or ("", Selector()) in source.lists:
                source.seen[key] = None
            elif (reading := self._read(source, namespace=namespace, object=key)) is None:
                obj = self.fetch(source, key)
                source.seen[key] = self._packed(obj) if obj and source.covers(obj) else None
            else:
                source.seen[key] = next(iter(reading.entries), None)
        return source.seen[key]

    def keep_watching(self, source: Source, key: str) -> None:
        """Before a delete. A child wakes its owner by its mark, which whatever takes its name next will lack."""
        source.applied.discard(key)
        if key in source.gotten and (key in source.children or key in source.written):
            self._read(source, namespace=split_key(key)[0], object=key)

    def select(self, source: Source, namespace: str, selector: Selector) -> list[Entry]:
        if (namespace, selector) not in source.lists:
            source.lists[namespace, selector] = self._list_keys(source, namespace, selector)
        keys = {*source.lists[namespace, selector], *source.written}
        entries = (source.seen[key] for key in sorted(keys) if not namespace or key.startswith(f"{namespace}/"))
        return [entry for entry in entries if entry and _matches(selector, entry)]

    def manifest(self, source: Source, entry: Entry | None) -> Manifest | None:
        """The author's copy. A Secret's values are not cached, so they are fetched now (G10)."""
        if entry and source.holds_secrets and not entry.revealed:
            key, obj = entry.key, self.fetch(source, entry.key)
            entry = source.seen[key] = self._packed(obj) if obj and source.covers(obj) else None
        return entry.manifest() if entry else None

    def children(self, source: Source) -> dict[str, Entry]:
        """The objects marked as this primary's children, as the run now sees them."""
        if source.many:
            reading = self._read(source, children=True)
            source.children |= {entry.key: entry for entry in (reading.entries if reading else ())}
            source.many = False
            if source.complete:
                source.seen |= {key: entry for key, entry in source.children.items() if key not in source.seen}
        current = ((key, source.seen.get(key, source.children.get(key))) for key in {*source.children, *source.applied})
        return {key: entry for key, entry in current if entry}

    def refresh(self, source: Source, key: str) -> Entry | None:
        """Ask the API server, because the cache was shown to lag. The answer may be outside the selector."""
        obj = self.fetch(source, key)
        if obj is not None:
            return self.remember(source, obj)
        if before := source.seen.get(key) or source.children.get(key):
            self.forget(source, before)
        return None

    def remember(self, source: Source, obj: Manifest, base: str | None = None) -> Entry:
        """Take in an object from the API server. `base` is the version that this run's write replaced."""
        entry = self._packed(obj)
        for one in [source] if base is None else self._same_kind(source):
            covered = one.covers(obj)
            one.seen[entry.key] = entry if covered else None
            if base is not None:
                one.written.add(entry.key)
            self._note(one, entry.key, entry, base=base, outside=not covered or None)
        return entry

    def forget(self, source: Source, entry: Entry, base: str | None = None) -> None:
        for one in [source] if base is None else self._same_kind(source):
            one.seen[entry.key] = None
            self._note(one, entry.key, None, base=base, uid=entry.head.uid, version=entry.head.version)

    def fetch(self, source: Source, key: str) -> Manifest | None:
        """As the API server has it, managedFields included. The view does not change."""
        resource = self.resource(source)
        return self._gateway.request(lambda: kube().get(resource, *split_key(key))) if resource else None

    def fetch_all(self, source: Source, namespace: str, selector: Selector, **options: bool) -> list[Manifest]:
        """List at the API server, in every watched namespace when `namespace` is ""."""
        resource = self.resource(source)
        if resource is None:
            return []
        everywhere = self.plan.namespaces if resource.namespaced and self.plan.namespaces else [""]
        objects = []
        for scope in [namespace] if namespace else everywhere:
            page = None
            while page is None or page.token:
                page = self._fetch_page(resource, scope, selector & source.kind.selector, page, options)
                objects += page.items
        return objects

    def settle_doubts(self) -> None:
        """An earlier run never learned how some writes ended. The watch may lag, so the server is asked (G6)."""
        for doubt in [*self._gateway.unsure]:
            name, key = doubt
            source = next((source for source in self.sources if source.use.name == name), None)
            if source and not source.off and self.resource(source):
                if key.endswith("*"):
                    for obj in self.fetch_all(source, split_key(key)[0], Selector()):
                        if (mark := read_mark(obj)) and mark.primary == self._session.claim.key:
                            entry = self.remember(source, obj)
                            source.children[entry.key] = entry
                else:
                    self.get(source, key)  # So that, if it is gone, the cache is told which object that was.
                    if found := self.refresh(source, key):
                        source.children[key] = found
            self._gateway.unsure.remove(doubt)

    def _same_kind(self, source: Source) -> list[Source]:
        """The primary's kind may be declared again with another selector. A write has to show in both caches."""
        kind = source.kind
        return [one for one in self.sources if one.kind.kind == kind.kind and one.kind.api_version == kind.api_version]

    def _list_keys(self, source: Source, namespace: str, selector: Selector) -> list[str]:
        reading = self._read(
            source, namespace=namespace, selector=orjson.dumps([[*one] for one in selector.requirements]).decode()
        )
        if reading is None or (reading.entries and source.holds_secrets):
            entries = [self._packed(obj) for obj in self.fetch_all(source, namespace, selector)]
        else:
            entries = reading.entries
        for entry in entries:
            known = source.seen.setdefault(entry.key, entry)
            if known and entry.revealed and not known.revealed:
                source.seen[entry.key] = entry
        listed = {entry.key for entry in entries}
        # What the run has already seen stays as it was, even if it has changed or gone since.
        return [*listed, *(key for key, entry in source.seen.items() if entry and key not in listed)]

    def _read(self, source: Source, **question: Any) -> Reading | None:
        """None when the source is off, so that the origin has to be asked (G8)."""
        if source.off:
            return None
        reading = self._session.read(source.use.id, **question)
        if reading.status == "parked":
            raise Parked(f"it needs {source.use.name}, which is not synced")
        if reading.status == "off":
            source.off = True
            return None
        if reading.subscription:
            self.subscriptions.add(reading.subscription)
        return reading

    def _fetch_page(
        self, resource: Resource, scope: str, selector: Selector, last: ListPage | None, options: Any
    ) -> ListPage:
        token = last.token if last else ""
        try:
            return self._gateway.request(
                lambda: kube().list_page(resource, scope, str(selector), limit=500, token=token, **options)
            )
        except NotFound:
            return ListPage([], "", "")

    def _discover(self, kind: Kind) -> Resource | None:
        resource = _built_in.get(kind)
        if resource is None:
            resource = self._gateway.request(lambda: kube().resource(kind.api_version, kind.kind))
            if resource and not resource.custom:
                _built_in[kind] = resource
        return resource

    def _packed(self, obj: Manifest) -> Entry:
        self._redact.learn(obj)
        return pack(obj)

    def _note(self, source: Source, key: str, entry: Entry | None, **result: Any) -> None:
        scope = split_key(key)[0] if self.plan.namespaces else ""
        self._session.note(entry, source=source.use.id, scope=scope, key=key, **result)


@lru_cache(maxsize=256)
def _resource(encoded: str | bytes) -> Resource | None:
    return Resource(*orjson.loads(encoded)) if encoded else None


def _matches(selector: Selector, entry: Entry) -> bool:
    return not selector or selector.matches(
        dict(label.split("=", 1) for label in entry.head.labels.split(",") if label)
    )


def _checked(text: Any, what: str) -> str:
    if not isinstance(text, str) or text in ("", ".", "..") or "/" in text or not text.isprintable():
        raise Terminal(f"{text!r} cannot be {what}; give printable text with no '/'.")
    return text
