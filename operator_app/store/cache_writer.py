"""What the holder of a source may do to its cache. Every call is fenced by the lease's token."""

import itertools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from operator_app.store.connection import Store
from operator_app.store.entries import Entry
from operator_app.store.errors import Fenced
from operator_app.store.specs import Use

# Small enough that no script holds Redis for long.
BATCH = 100
# Numbers the calls, so that one that timed out cannot land after a later one.
_serials = itertools.count(1)


@dataclass(frozen=True)
class Assignment:
    """A source that this informer holds, and what is asked of it."""

    use: Use
    token: str
    namespaces: tuple[str, ...]
    undecided: bool  # The switches are not back from SQL yet.
    enabled: bool  # Some controller has it on.
    wanted: bool  # It is on, and in use if it is on demand.
    primary: bool
    owners: frozenset[str]
    relist: str  # Changes when someone asks for a relist.

    @classmethod
    def of(cls, held: dict[str, Any]) -> "Assignment":
        return cls(
            use=Use(**held["use"]),
            token=held["token"],
            namespaces=tuple(filter(None, held["namespaces"].split(","))),
            undecided=held["undecided"],
            enabled=held.get("enabled", False),
            wanted=held["wanted"],
            primary=held.get("primary", False),
            owners=frozenset(filter(None, held.get("owners", "").split(","))),
            relist=held.get("relist", ""),
        )


class Feed:
    """A way into one scope of a source, or into the source as a whole when `scope` is None."""

    def __init__(self, store: Store, assignment: Assignment, scope: str | None = None) -> None:
        self._store = store
        self._arguments = {"source": assignment.use.id, "token": assignment.token, "scope": scope}
        self._lock = threading.Lock()
        self._closed = False

    def close(self) -> None:
        """Once this returns, nothing more is written, even by a thread that is still in a slow request."""
        with self._lock:
            self._closed = True

    def report(self, state: str | None = None, error: str | None = None, **more: Any) -> dict[str, str]:
        return orjson.loads(self._run("report", {"state": state, "error": error, **more}))

    def ingest(self, events: Sequence[tuple[Entry, bool]], watermark: str) -> None:
        """Each event is an entry and whether it was deleted."""
        raw = (
            part for entry, deleted in events for part in (entry.key, entry.raw_head, b"" if deleted else entry.body)
        )
        self._run("ingest", {"watermark": watermark}, raw)

    def begin_list(self) -> None:
        self._run("relist", {"step": "begin"})

    def add_page(self, entries: Sequence[Entry], version: str) -> None:
        for start in range(0, len(entries) or 1, BATCH):
            raw = (part for entry in entries[start : start + BATCH] for part in entry[:3])
            self._run("relist", {"step": "page", "version": version}, raw)

    def end_list(self, version: str) -> None:
        after = None
        while after := self._run("relist", {"step": "prune", "version": version, "after": after and after.decode()}):
            pass

    def clear(self) -> None:
        """Empty the scope as a list of nothing would, but leave no watermark."""
        self.begin_list()
        self.end_list("0")

    def due_fetches(self, kind: str, room: int, flight_lease: float) -> tuple[int, list[str]]:
        began, *fetches = self._run("fetch_due", {"type": kind, "room": room, "flight_lease": flight_lease * 1000})
        return began, [fetch.decode() for fetch in fetches]

    def _run(self, name: str, arguments: dict[str, Any], raw: Iterable[Any] = ()) -> Any:
        with self._lock:
            if self._closed:
                raise Fenced("This informer has let the source go.")
            return self._store.run(name, {**self._arguments, "serial": next(_serials), **arguments}, *raw)
