"""What the holder of a source may do to its cache. Redis refuses every call once the holder has lost its lease."""

import itertools
import json
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import orjson

from operator_app.core.sources import Polled
from operator_app.store import fetches
from operator_app.store.connection import Store
from operator_app.store.entries import Entry
from operator_app.store.errors import Fenced
from operator_app.store.membership import Assignment
from operator_app.store.namespaces import Search
from operator_app.store.sources import WHOLE_CLUSTER, Phase, ResourceFields, ScopePhase, SourceState, encode_resource

# Small enough that no script holds Redis for long.
BATCH, BATCH_BYTES = 100, 1 << 20
# Numbers the calls, so that Redis can refuse one that timed out and arrives after a later one.
_serials = itertools.count(1)


class Hints(NamedTuple):
    """For the holder of a source of rows."""

    changed: list[str]  # Pks, as is the next.
    deleted: list[str]
    wants_scan: bool
    now: int
    cached: int  # How many rows the cache has.


class _FencedWriter:
    def __init__(self, store: Store, assignment: Assignment, scope: str | None) -> None:
        self._store = store
        self._identity = {"source": assignment.ref.id, "token": assignment.token, "scope": scope}
        self._lock = threading.Lock()
        self._closed = False

    def close(self) -> None:
        """Once this returns, nothing more is written, even by a thread that is still in a slow request."""
        with self._lock:
            self._closed = True

    def _report(self, **arguments: Any) -> SourceState:
        return SourceState.decode(orjson.loads(self._run("report", arguments)))

    def _run(self, name: str, arguments: dict[str, Any], raw: Iterable[Any] = ()) -> Any:
        with self._lock:
            if self._closed:
                raise Fenced("This informer has given the source up.")
            return self._store.run(name, {**self._identity, "serial": next(_serials), **arguments}, *raw)

    def _run_to_end(self, name: str, arguments: dict[str, Any]) -> None:
        """For a script that takes one bounded step, and returns where to go on."""
        after = self._run(name, arguments)
        while after:
            after = self._run(name, {**arguments, "after": after.decode()})


class SourceWriter(_FencedWriter):
    """Writes what concerns the whole source. A method that returns a `SourceState` gives the one after the call."""

    def __init__(self, store: Store, assignment: Assignment) -> None:
        super().__init__(store, assignment, None)
        self._assignment = assignment

    def read(self) -> SourceState:
        return self._report()

    def report(self, state: Phase, error: str | None = None) -> SourceState:
        """`idle` drops the cache, and is ignored while the source is wanted."""
        return self._report(state=state, error=error)

    def set_resource(self, resource: ResourceFields | None) -> SourceState:
        """None means that the kind is not served."""
        return self._report(resource=encode_resource(resource))

    def unprobed(self, *, reset: bool = False) -> list[str]:
        """The scopes that have yet to be searched for children. With `reset`, that is all of them."""
        return [scope.decode() for scope in self._run("probe", {"reset": reset})]

    def set_probed(self, scope: str) -> None:
        self._run("probe", {"probed": scope})

    def report_strays(self, search: Search, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), BATCH):
            self._run("report_search", {**search._asdict(), "strays": keys[start : start + BATCH]})

    def end_search(self, search: Search, error: str | None = None) -> None:
        """After an error, it stays due."""
        self._run("report_search", {**search._asdict(), "error": error, "done": error is None})

    def set_listed_for(self, *, relist: str | None = None, crd: str | None = None) -> SourceState:
        """Note the request, and the version of the CRD, that the cache is being listed for."""
        return self._report(fields={name: value for name, value in (("relisted", relist), ("crd", crd)) if value})

    def set_scopes(self, scopes: Sequence[str]) -> SourceState:
        """Stop the writers of the scopes that leave first. Their objects are dropped, which wakes nobody."""
        self._run_to_end("set_scopes", {"scopes": scopes})
        return self._report()

    def clear(self) -> None:
        """Remove every object as if it had been deleted, and leave no watermark."""
        self.set_scopes([WHOLE_CLUSTER])
        everything = ScopeWriter(self._store, self._assignment, WHOLE_CLUSTER)
        everything.begin_list()
        everything.end_list("0")

    def take_hints(self) -> Hints:
        hints, wants_scan, now, cached = self._run("take_hints", {})
        changed, deleted = ([one[1:].decode() for one in hints if one[:1] == sign] for sign in (b"+", b"-"))
        return Hints(changed, deleted, bool(wants_scan), now, cached)

    def set_scanned(self, began: int) -> None:
        self._report(state="active", fields={"scanned": str(began)})

    def start_due_fetches(self, source: Polled, limit: int) -> list[fetches.Fetch]:
        request = {"type": source.type, "every": str(source.every), "limit": limit, "lease": fetches.LEASE * 1000}
        began, *due = self._run("fetch_due", request)
        keys = (json.loads(fetch) if fetch else None for fetch in due)
        held = self._assignment
        return [fetches.Fetch(self._store, source, held.ref.id, key, began, held.token) for key in keys]


class ScopeWriter(_FencedWriter):
    """Writes the objects of one namespace, or of the whole cluster."""

    def __init__(self, store: Store, assignment: Assignment, scope: str) -> None:
        super().__init__(store, assignment, scope)
        self._scope = scope

    def report(self, state: ScopePhase, error: str | None = None, *, forbidden: bool = False) -> str:
        """Returns the scope's watermark, or "" if it has none."""
        return self._report(state=state, error=error, forbidden=forbidden).scope(self._scope).watermark or ""

    def report_strays(self, key: str, controllers: Iterable[str]) -> None:
        """The object is outside the selector, but still has the finalizers of those controllers."""
        self._report(strays=[(controller, key) for controller in controllers])

    def ingest(self, events: Sequence[tuple[Entry, bool]], watermark: str) -> None:
        """Each event is an entry and whether it was deleted."""
        rest = [(entry.key, entry.raw_head, b"" if deleted else entry.body) for entry, deleted in events]
        while True:
            batch = _first_batch(rest)
            reached = watermark if len(batch) == len(rest) else events[len(batch) - len(rest) - 1][0].head.version
            del rest[: self._run("ingest", {"watermark": reached}, itertools.chain(*batch))]
            if not rest:
                return

    def begin_list(self) -> None:
        self._run("relist", {"step": "begin"})

    def add_page(self, entries: Sequence[Entry], version: str) -> None:
        rest = [(entry.key, entry.raw_head, entry.body) for entry in entries]
        while True:
            batch = _first_batch(rest)
            del rest[: self._run("relist", {"step": "page", "version": version}, itertools.chain(*batch))]
            if not rest:
                return

    def end_list(self, version: str) -> None:
        self._run_to_end("relist", {"step": "end", "version": version})


def _first_batch(objects: list[tuple[str, bytes, bytes]]) -> list[tuple[str, bytes, bytes]]:
    """Each object is a key, a head and a body."""
    size = 0
    for count, (_, head, body) in enumerate(objects[:BATCH], 1):
        size += len(head) + len(body)
        if size >= BATCH_BYTES:
            return objects[:count]
    return objects[:BATCH]
