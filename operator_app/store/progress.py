"""How far the operator has got, for whoever waits until it has nothing left to do."""

import orjson

from operator_app.store.connection import Store
from operator_app.store.entries import Head

_UNDER_WAY = ("queued", "running", "blocked", "throttled", "retrying")


def cached_versions(store: Store, source: str) -> dict[str, str]:
    """The resourceVersion of each cached object, by key."""
    with store.commands() as client:
        heads = client.hgetall(f"{store.state_prefix()}heads:{source}")
    return {key.decode(): Head(*orjson.loads(head)).version for key, head in heads.items()}


def unfinished(store: Store, controller: str, due_by: float) -> list[str]:
    """The keys of the primaries that have a run under way, owed, or due by that time."""
    prefix = store.state_prefix()
    with store.commands() as client, client.pipeline(transaction=True) as together:
        for state in _UNDER_WAY:
            together.zrange(f"{prefix}state:{controller}:{state}", 0, -1)
        together.zrangebyscore(f"{prefix}timers:{controller}", "-inf", due_by)
        return sorted({key.decode() for keys in together.execute() for key in keys})


def is_polled_since(store: Store, source: str, since: float) -> bool:
    """Whether every value of an external source comes from a fetch that began then or later."""
    with store.commands() as client:
        return all(float(began) >= since for began in client.hvals(f"{store.state_prefix()}fetches:{source}"))
