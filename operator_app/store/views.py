"""Read-only views of the store, for people. Times are milliseconds on Redis's clock."""

import heapq
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from operator_app.store.connection import Store
from operator_app.store.specs import Plan, Use

# Small enough that a long page does not hold Redis up.
BATCH = 200


class Window(NamedTuple):
    """Which part of an ordered set of keys to show."""

    limit: int
    after: str = ""
    prefix: str = ""
    search: str = ""


def overview(store: Store) -> dict[str, Any]:
    """See lua/overview.lua."""
    state = orjson.loads(store.run("overview", {}))
    state["processes"] = {name: orjson.loads(text) for name, text in state["processes"].items()}
    for entry in state["controllers"].values():
        entry["plan"] = Plan.decode(entry["plan"])
        # Lua encodes an empty list as an empty object.
        entry["blockers"] = {scope: list(names) for scope, names in entry["blockers"].items()}
    return state


def records(store: Store, controller: str, keys: Sequence[str], *, detail: bool = False) -> dict[str, dict[str, Any]]:
    """See lua/inspect.lua. Keys without a record are left out."""
    batches = (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))
    question = {"controller": controller, "detail": detail}
    texts = [text for batch in batches for text in store.run("inspect", {**question, "keys": batch})]
    found = {key: orjson.loads(text) for key, text in zip(keys, texts, strict=True) if text}
    if detail:
        for record in found.values():
            record["history"] = [orjson.loads(entry) for entry in record["history"]]
    return found


def counters(store: Store) -> dict[str, int]:
    """See counters.py."""
    with store.commands() as client:
        fields = client.hgetall(f"{store.state_prefix()}counters")
    return {field.decode(): int(amount) for field, amount in fields.items()}


def activity(store: Store, minutes: Sequence[int]) -> list[dict[str, int]]:
    """For each minute since 1970, the counts `<controller>|runs` (that did not fail) and `<controller>|errors`."""
    prefix = store.state_prefix()
    with store.commands() as client, client.pipeline(transaction=False) as pipeline:
        for minute in minutes:
            pipeline.hgetall(f"{prefix}minute:{minute}")
        return [{field.decode(): int(amount) for field, amount in counts.items()} for counts in pipeline.execute()]


def primary_keys(
    store: Store, controller: str, states: Sequence[str], window: Window, *, gated: bool | None = None
) -> list[str]:
    """`gated` keeps only those of the queued primaries that the gate does, or does not, hold back."""
    indexes = [f"state:{controller}:{state}" for state in states]
    return _scan(store, indexes, window, controller=controller, gated=gated)


def cached_keys(store: Store, use: Use, window: Window) -> list[str]:
    if use.type == "kind":
        return _scan(store, [f"keys:{use.id}"], window)
    with store.commands() as client:
        keys = (json.loads(key) for key, _ in client.hscan_iter(_values(store, use), count=5000))
        search = window.search.lower()
        return heapq.nsmallest(window.limit, {key for key in keys if key > window.after and search in key.lower()})


def cached(store: Store, use: Use, key: str) -> Any:
    """An object or an external value, or None."""
    with store.commands() as client:
        if use.type == "kind":
            text = client.hget(f"{store.state_prefix()}bodies:{use.id}", key)
        else:
            text = client.hget(_values(store, use), json.dumps(key))
    return json.loads(text) if text else None


def _values(store: Store, use: Use) -> str:
    return f"{store.state_prefix()}values:{use.id}"


def _scan(store: Store, indexes: list[str], window: Window, **filters: Any) -> list[str]:
    found: list[bytes] = []
    after = window.after if window.after > window.prefix else None
    question = {"indexes": indexes, "prefix": window.prefix, "search": window.search.lower(), "limit": window.limit}
    while len(found) < window.limit:
        parts = store.run("scan", {**question, **filters, "after": after})
        # Up to here, every index has been looked through.
        horizon = min((part[0] for part in parts if part[0]), default=None)
        found += sorted(key for part in parts for key in part[1:] if horizon is None or key <= horizon)
        if horizon is None:
            break
        after = horizon.decode()
    return [key.decode() for key in found[: window.limit]]
