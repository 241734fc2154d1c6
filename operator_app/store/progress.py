"""What a test needs of Redis: how far the operator has got, and a clock that it can move."""

import orjson

from operator_app.store import schema
from operator_app.store.connection import Store
from operator_app.store.entries import Head

_UNFINISHED = ("queued", "running", "blocked", "throttled", "retrying")


def cached_versions(store: Store, source: str) -> dict[str, str]:
    """The resourceVersion of each cached object, by key."""
    with store.commands() as client:
        heads = client.hgetall(schema.HEADS(store.current_space(), source))
    return {key.decode(): Head.decode(head).version for key, head in heads.items()}


def unfinished(store: Store, controller: str, due_by: float) -> list[str]:
    """The keys of the primaries that are running, are waiting to, or are due by that time."""
    space = store.current_space()
    with store.commands() as client, client.pipeline(transaction=True) as together:
        for state in _UNFINISHED:
            together.zrange(schema.BY_STATE(space, controller, state), 0, -1)
        together.zrangebyscore(schema.TIMERS(space, controller), "-inf", due_by)
        return sorted({key.decode() for keys in together.execute() for key in keys})


def is_polled_since(store: Store, source: str, since: float) -> bool:
    """Whether every value of an external source comes from a fetch that began then or later."""
    with store.commands() as client:
        return all(float(began) >= since for began in client.hvals(schema.FETCHED(store.current_space(), source)))


def failure_since(store: Store, source: str, since: float) -> str:
    """Why a fetch that began then or later failed, if one has and none has succeeded since."""
    with store.commands() as client:
        failures = map(orjson.loads, client.hvals(schema.FETCH_FAILURES(store.current_space(), source)))
    return next((failure["message"] for failure in failures if failure["began"] >= since), "")


def advance(store: Store, controllers: list[str], milliseconds: int) -> None:
    store.run("advance", {"controllers": controllers, "by": milliseconds})
