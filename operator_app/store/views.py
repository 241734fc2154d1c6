"""Read-only views of primaries, caches and counts, for people. Times are milliseconds on Redis's clock."""

import heapq
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from operator_app.core import any_json
from operator_app.core.values import Manifest
from operator_app.store import schema
from operator_app.store.connection import Store
from operator_app.store.counters import Counts
from operator_app.store.entries import Entry
from operator_app.store.records import HistoryEntry, Record, Rival, State
from operator_app.store.specs import ControllerSpec, SourceRef
from operator_app.store.subscriptions import Subscription, decode_subscription

# Small enough that a long page does not hold Redis up.
BATCH, BODIES_BATCH = 200, 20


class Window(NamedTuple):
    """Which part of an ordered set of keys to show."""

    limit: int
    after: str = ""
    prefix: str = ""
    search: str = ""


@dataclass(frozen=True)
class PrimaryState:
    record: Record
    now: float
    gated: bool  # It is queued, but the gate holds it back.
    annotated: bool  # It is paused by its annotation.
    moved: bool  # It belongs to the candidate of a rollout.
    holds_up_deletion: bool  # It is being deleted, and still has this controller's finalizer.
    rival: Rival | None  # Set on both sides of a fight.
    # These are empty unless the detail was asked for.
    history: Sequence[HistoryEntry]  # The newest first.
    reads: Sequence[Subscription]
    children: Mapping[str, Sequence[str]]  # Keys, by the name of their source.


class Activity(NamedTuple):
    """The runs that ended in one minute."""

    succeeded: int
    failed: int


def primaries(
    store: Store, spec: ControllerSpec, keys: Sequence[str], *, detail: bool = False
) -> dict[str, PrimaryState]:
    """Keys that have no record are left out."""
    batches = (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))
    question = {"controller": spec.name, "detail": detail}
    texts = [text for batch in batches for text in store.run("inspect", {**question, "keys": batch})]
    return {key: _primary(spec, orjson.loads(text)) for key, text in zip(keys, texts, strict=True) if text}


def counts(store: Store) -> Counts:
    with store.commands() as client:
        fields = client.hgetall(schema.COUNTERS(store.current_space()))
    return Counts({field.decode(): int(amount) for field, amount in fields.items()})


def activity(store: Store, minutes: Sequence[int]) -> list[Activity]:
    """`minutes` count from 1970."""
    space = store.current_space()
    with store.commands() as client, client.pipeline(transaction=False) as pipeline:
        for minute in minutes:
            pipeline.hmget(schema.ACTIVITY(space, minute), Activity._fields)
        return [Activity(*(int(amount or 0) for amount in amounts)) for amounts in pipeline.execute()]


def primary_keys(
    store: Store, controller: str, states: Sequence[State], window: Window, *, gated: bool | None = None
) -> list[str]:
    """`gated` keeps only those of the queued primaries that the gate does, or does not, hold back."""
    return _scan(store, window, controller=controller, states=states, gated=gated)


def cached_keys(store: Store, source: SourceRef, window: Window) -> list[str]:
    if source.has_objects:
        return _scan(store, window, source=source.id)
    with store.commands() as client:
        values = client.hscan_iter(schema.VALUES(store.current_space(), source.id), count=5000)
        keys, search = (json.loads(key) for key, _ in values), window.search.lower()
        return heapq.nsmallest(window.limit, {key for key in keys if key > window.after and search in key.lower()})


def cached_namespaces(store: Store, source: SourceRef) -> list[str]:
    """Those in which it has objects."""
    found: list[str] = []
    while page := store.run(
        "cached_namespaces", {"source": source.id, "after": found[-1] if found else None, "limit": BATCH}
    ):
        found += (name.decode() for name in page)
    return found


def cached(store: Store, source: SourceRef, key: str) -> Any:
    """An object or an external value, or None."""
    if source.has_objects:
        found = store.run("cached_object", {"source": source.id, "key": key})
        return Entry(key, *found).manifest() if found else None
    with store.commands() as client:
        return json.loads(client.hget(schema.VALUES(store.current_space(), source.id), json.dumps(key)) or "null")


def cached_objects(store: Store, source: SourceRef, keys: Sequence[str]) -> Iterator[tuple[str, Manifest]]:
    """A few at a time, since each may be large. Those that have gone are left out."""
    for start in range(0, len(keys), BODIES_BATCH):
        batch = keys[start : start + BODIES_BATCH]
        with store.commands() as client:
            bodies = client.hmget(schema.BODIES(store.current_space(), source.id), batch)
        yield from ((key, any_json.loads(body)) for key, body in zip(batch, bodies, strict=True) if body)


def _primary(spec: ControllerSpec, fields: dict[str, Any]) -> PrimaryState:
    if "spec" in fields:
        spec = ControllerSpec.decode(fields["spec"])
    return PrimaryState(
        record=Record.decode(fields["record"]),
        now=fields["now"],
        gated=fields["gated"],
        annotated=fields["annotated"],
        moved=fields["moved"],
        holds_up_deletion=fields["holds_up_deletion"],
        rival=Rival(**fields["rival"]) if "rival" in fields else None,
        history=[HistoryEntry.decode(text) for text in fields.get("history", ())],
        reads=[read for text in fields.get("reads", ()) if (read := decode_subscription(spec, text))],
        children={source: list(keys) for source, keys in fields.get("children", {}).items()},
    )


def _scan(store: Store, window: Window, **indexes: Any) -> list[str]:
    found: list[bytes] = []
    after = window.after if window.after > window.prefix else None
    question = {**indexes, "prefix": window.prefix, "search": window.search.lower(), "limit": window.limit}
    while len(found) < window.limit:
        parts = store.run("scan", {**question, "after": after})
        # Up to this key, every index has been looked through.
        reached = min((part[0] for part in parts if part[0]), default=None)
        found += sorted(key for part in parts for key in part[1:] if reached is None or key <= reached)
        if reached is None:
            break
        after = reached.decode()
    return [key.decode() for key in found[: window.limit]]
