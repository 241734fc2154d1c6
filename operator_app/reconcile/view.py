"""What one run sees of the cluster. Each thing is read once, and then changes only by the run's own writes (G6)."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from operator_app.core.errors import ApiError, SwitchedOff, Terminal
from operator_app.core.kind import Kind
from operator_app.core.marks import may_reference, read_mark, split_key
from operator_app.core.projection import Paths
from operator_app.core.selectors import Selector
from operator_app.core.values import Manifest
from operator_app.kube.resource import Resource
from operator_app.reconcile.interfaces import Reader
from operator_app.reconcile.namespaces import RunNamespaces
from operator_app.reconcile.redaction import Redactor
from operator_app.reconcile.source_view import SourceView
from operator_app.store.claims import UnacknowledgedWrite
from operator_app.store.entries import Entry, pack
from operator_app.store.specs import ControllerSpec

_T = TypeVar("_T")


class View:
    def __init__(
        self, reader: Reader, spec: ControllerSpec, primary_key: str, sources: list[SourceView], redact: Redactor
    ) -> None:
        self.spec = spec
        self.sources = sources
        self.primary_key = primary_key
        self.namespace = split_key(primary_key)[0]
        self.has_row = sources[0].ref.type == "rows"
        self.namespaces = RunNamespaces(reader, spec, self.namespace)
        self._reader = reader
        self._redact = redact

    def may_reference(self, namespace: str | None) -> bool:
        """Whether a child there can have the primary in an ownerReference."""
        return not self.has_row and may_reference(self.namespace, namespace)

    def source_for(self, api_version: Any, kind: Any, exactly: Kind | None = None) -> SourceView:
        matching = self._sources_of(api_version, kind)
        if not matching:
            raise Terminal(
                f"Controller {self.spec.name!r} does not declare {kind} of {api_version}; add "
                f"Kind({api_version!r}, {kind!r}) to its owns to create it, or to its uses to read or patch it."
            )
        return next((source for source in matching if source.kind == exactly), matching[-1])

    def resource(self, source: SourceView) -> Resource | None:
        """How the kind is served, or None when it is not; in that case its arrival wakes this primary."""
        return source.resource or self.ask_if_served(source)

    def ask_if_served(self, source: SourceView) -> Resource | None:
        if not source.asked_if_served:
            try:
                source.resource = self._read(source, self._reader.served)
            except SwitchedOff:
                source.resource = self._reader.discover(source.kind)
            source.asked_if_served = True
        return source.resource

    def schema(self, source: SourceView, resource: Resource) -> dict[str, Any] | None:
        return self._reader.schema(resource, source.facts.crd)

    def find_by_uid(self, uid: Any) -> Entry | None:
        """Among the objects that the run has seen."""
        entries = (entry for source in self.sources for entry in source.seen.values())
        return next((entry for entry in entries if entry and entry.head.uid == uid), None)

    def namespace_for(self, resource: Resource, namespace: Any) -> str:
        if not resource.namespaced:
            return ""
        namespace = namespace or self.namespace
        if not namespace:
            raise Terminal(f"{resource.kind} is namespaced and the primary is not; give a namespace.")
        self.namespaces.require(checked := _checked(namespace, "a namespace"))
        return checked

    def key_for(self, resource: Resource, namespace: Any, name: Any) -> str:
        return f"{self.namespace_for(resource, namespace)}/{_checked(name, 'a name')}"

    def get(self, source: SourceView, key: str) -> Entry | None:
        if key in source.seen:
            return source.seen[key]
        namespace = split_key(key)[0]
        if (namespace, Selector()) in source.lists or (
            ("", Selector()) in source.lists and (not namespace or namespace not in self.namespaces.all().new)
        ):
            entry = None  # The run has listed everything there, and this was not among it.
        else:
            try:
                entry = self._read(source, self._reader.get, key)
            except SwitchedOff:
                entry = self._fetch_entry(source, key)
        source.seen[key] = entry
        return entry

    def keep_watching(self, source: SourceView, key: str) -> None:
        """Call before a delete. A child wakes its owner through its mark, and the next object of that name has none."""
        source.applied.discard(key)
        if key in source.requested and (key in source.children or key in source.written):
            with suppress(SwitchedOff):
                self._read(source, self._reader.get, key)

    def select(self, source: SourceView, namespace: str, selector: Selector) -> list[Entry]:
        if (namespace, selector) not in source.lists:
            if not namespace and (source.resource is None or source.resource.namespaced):
                self.namespaces.all()  # So that one that joins or leaves wakes the primary.
            source.lists[namespace, selector] = self._list_keys(source, namespace, selector)
        keys = {*source.lists[namespace, selector], *source.written}
        entries = (source.seen[key] for key in sorted(keys) if not namespace or key.startswith(f"{namespace}/"))
        return [entry for entry in entries if entry and (not selector or selector.matches(entry.head.label_values()))]

    def manifest(self, source: SourceView, entry: Entry | None) -> Manifest | None:
        """The author's copy. A Secret's values are not cached, so they are fetched now (G10)."""
        if entry and source.lacks_values and not entry.revealed:
            key = entry.key
            entry = source.seen[key] = self._fetch_entry(source, key)
        return entry.manifest() if entry else None

    def children(self, source: SourceView) -> dict[str, Entry]:
        """The objects marked as this primary's children, as the run now sees them."""
        if source.has_unread_children:
            with suppress(SwitchedOff):
                source.add_children(self._read(source, self._reader.children))
            source.has_unread_children = False
        current = ((key, source.seen.get(key, source.children.get(key))) for key in {*source.children, *source.applied})
        return {key: entry for key, entry in current if entry}

    def refresh(self, source: SourceView, key: str) -> Entry | None:
        """Ask the API server, because the cache was shown to lag. The answer may be outside the selector."""
        obj = self.fetch(source, key)
        if obj is not None:
            return self.remember(source, obj)
        if before := source.seen.get(key) or source.children.get(key):
            self.forget(source, before)
        return None

    def remember(self, source: SourceView, obj: Manifest, base: str | None = None) -> Entry:
        """Take in an object from the API server. `base` is the version that this run's write replaced."""
        entries: dict[Paths, Entry] = {}
        for one in self._affected(source, base):
            entry = entries[one.kind.only] = entries.get(one.kind.only) or self.pack(obj, one.kind.only)
            covered = one.covers(obj)
            self._reader.note_present(one.ref, entry, base=one.base_for(entry.key, base), outside=not covered)
            one.seen[entry.key] = entry if covered else None
            if base is not None:
                one.written.add(entry.key)
        return entries[source.kind.only]

    def forget(self, source: SourceView, entry: Entry, base: str | None = None) -> None:
        for one in self._affected(source, base):
            self._reader.note_absent(one.ref, entry, base=one.base_for(entry.key, base))
            one.seen[entry.key] = None

    def pack(self, obj: Manifest, only: Paths = ()) -> Entry:
        self._redact.learn(obj)
        return pack(obj, only)

    def fetch(self, source: SourceView, key: str) -> Manifest | None:
        """As the API server has it, managedFields included. The view does not change."""
        resource = self.resource(source)
        return self._reader.fetch(resource, key) if resource else None

    def fetch_all(
        self, source: SourceView, namespace: str, selector: Selector, *, metadata_only: bool = False
    ) -> list[Manifest]:
        """List at the API server, in every watched namespace when `namespace` is ""."""
        resource = self.resource(source)
        if resource is None:
            return []
        list_in = partial(
            self._reader.fetch_all,
            resource,
            selector=selector & source.kind.selector,
            fields=source.kind.fields,
            metadata_only=metadata_only,
        )
        if namespace or not resource.namespaced:
            return list_in(namespace)
        namespaces, found = self.namespaces.all(), []
        for scope in namespaces.scopes(namespaced=True):
            try:
                found += list_in(scope)
            except ApiError as error:
                if error.status != 403 or scope not in namespaces.new:
                    raise
        return [obj for obj in found if namespaces.has(obj["metadata"]["namespace"])]

    def verify_unacknowledged_writes(self, writes: Iterable[UnacknowledgedWrite]) -> None:
        """An earlier run never learned how these ended. The watch may lag, so the API server is asked (G6)."""
        for write in writes:
            source = next((source for source in self.sources if source.ref.name == write.source), None)
            # A namespace that comes back is listed afresh, or its watch has never stopped.
            if source and not source.off and self.namespaces.has(split_key(write.key)[0]) and self.resource(source):
                self._verify(source, write.key)
            self._reader.note_verified(write)

    def _verify(self, source: SourceView, key: str) -> None:
        if key.endswith("*"):
            for obj in self.fetch_all(source, split_key(key)[0], Selector()):
                if (mark := read_mark(obj)) and mark.primary == self.primary_key:
                    entry = self.remember(source, obj)
                    source.children[entry.key] = entry
        else:
            self.get(source, key)  # So that, if it is gone, the cache is told which object that was.
            if found := self.refresh(source, key):
                source.children[key] = found

    def _sources_of(self, api_version: Any, kind: Any) -> list[SourceView]:
        return [source for source in self.sources if (source.kind.api_version, source.kind.kind) == (api_version, kind)]

    def _affected(self, source: SourceView, base: str | None) -> list[SourceView]:
        """The primary's kind may be declared again with another selector. A write has to show in both caches."""
        return [source] if base is None else self._sources_of(source.kind.api_version, source.kind.kind)

    def _list_keys(self, source: SourceView, namespace: str, selector: Selector) -> list[str]:
        try:
            entries = self._read(source, self._reader.select, namespace, selector)
        except SwitchedOff:
            entries = None
        if entries is None or (entries and source.lacks_values):
            entries = [self.pack(obj, source.kind.only) for obj in self.fetch_all(source, namespace, selector)]
        for entry in entries:
            known = source.seen.setdefault(entry.key, entry)
            if known and entry.revealed and not known.revealed:
                source.seen[entry.key] = entry
        listed = {entry.key for entry in entries}
        # What the run has already seen stays as it was, even if it has changed or gone since.
        return [*listed, *(key for key, entry in source.seen.items() if entry and key not in listed)]

    def _read(self, source: SourceView, read: Callable[..., _T], *arguments: Any) -> _T:
        """A source that was found to be off stays so for the rest of the run (G8)."""
        if source.off:
            raise SwitchedOff
        try:
            return read(source.ref, *arguments)
        except SwitchedOff:
            source.off = True
            raise

    def _fetch_entry(self, source: SourceView, key: str) -> Entry | None:
        obj = self.fetch(source, key)
        return self.pack(obj, source.kind.only) if obj and source.covers(obj) else None


def _checked(text: Any, what: str) -> str:
    if not isinstance(text, str) or text in ("", ".", "..") or "/" in text or not text.isprintable():
        raise Terminal(f"{text!r} cannot be {what}; give printable text with no '/'.")
    return text
