"""Read-only views of the store, for people. Times are milliseconds on Redis's clock."""

from collections.abc import Sequence
from typing import Any

import orjson

from operator_app.store.connection import Store
from operator_app.store.plans import Plan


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
    texts = store.run("inspect", {"controller": controller, "keys": keys, "detail": detail})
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
