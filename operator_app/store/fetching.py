"""Fetching from a polled source. Informers do it by the clock, and runs when they need fresher data (G2)."""

import json
import logging
import random
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from django.db import connections

from operator_app.core.sources import Polled
from operator_app.store.connection import Store
from operator_app.store.specs import source_id

logger = logging.getLogger(__name__)

FLIGHT_LEASE = 3.0
SLOW = 2.0


class FetchFailed(Exception):
    """The author's `fetch` raised, hung, or returned something that is not JSON."""


class FetchHung(FetchFailed):
    """It gave no answer within the source's timeout."""


def encode_key(key: Any, source: str) -> str:
    if not isinstance(key, str):
        raise TypeError(f"The source {source!r} has the key {key!r}; keys must be text, so pass it through str().")
    try:
        key.encode()
    except UnicodeEncodeError:
        raise ValueError(f"The source {source!r} has the key {key!r}, which is not valid Unicode.") from None
    return json.dumps(key)


def encode_value(value: Any, source: str, key: str) -> str:
    # The standard encoder is strict where orjson would quietly turn a date into text, or NaN into null.
    try:
        return json.dumps(value, allow_nan=False, sort_keys=True, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"The value of {key!r} in the source {source!r} is not JSON: {error}.") from None


def fetch_now(source: Polled, fetch: str, on_wait: Callable[[float], None]) -> dict[str, str]:
    """Call the author's function, and return encoded values by encoded key.

    `fetch` is an encoded key, or '' for the whole source. `on_wait` hears the time so far, twice a second.
    """
    future: Future[dict[str, str]] = Future()

    def work() -> None:
        try:
            future.set_result(_encoded(source, fetch))
        except BaseException as error:
            future.set_exception(error)
        finally:
            connections.close_all()

    # A thread of its own, since a call that hangs can only be left behind.
    threading.Thread(target=work, name=f"fetch-{source.name}", daemon=True).start()
    started = time.monotonic()
    what = f"Fetching {fetch + ' from ' if fetch else ''}{source.name}"
    while not wait([future], min(0.5, source.timeout)).done:
        waited = time.monotonic() - started
        if waited >= source.timeout:
            raise FetchHung(f"{what} got no answer in {source.timeout:g} s.")
        on_wait(waited)
    if error := future.exception():
        raise FetchFailed(f"{what} failed: {type(error).__name__}: {error}") from error
    return future.result()


def fetch_and_store(
    store: Store,
    source: Polled,
    fetch: str,
    began: int,
    token: str,
    on_wait: Callable[[], None] = lambda: None,
) -> None:
    """Make a fetch that a script has marked as under way, and report how it went."""
    flight = {
        "source": source_id(source),
        "type": source.type,
        "token": token,
        "fetch": fetch,
        "began": began,
        "every": source.every * 1000,
    }

    def keep_up(waited: float) -> None:
        on_wait()
        slow = f"A fetch has been running for {waited:.0f} s." if waited >= SLOW else None
        store.run("fetch_end", {**flight, "flight_lease": FLIGHT_LEASE * 1000, "slow": slow})

    try:
        values = fetch_now(source, fetch, keep_up)
    except FetchFailed as error:
        message = str(error)[:2000].encode(errors="replace").decode()
        failure = {"error": message, "hung": isinstance(error, FetchHung), "jitter": random.uniform(0.8, 1.2)}
        is_first = store.run("fetch_end", flight | failure)
        logger.warning("%s", error, exc_info=error.__cause__ if is_first else None)
    else:
        store.run("fetch_end", flight, *(part for pair in values.items() for part in pair))


def failure_since(store: Store, source: str, since: float) -> str:
    """Why a fetch that began then or later failed, if one has and none has succeeded since."""
    with store.commands() as client:
        failures = [json.loads(text) for text in client.hvals(f"{store.state_prefix()}failures:{source}")]
    return next((failure["message"] for failure in failures if failure["began"] >= since), "")


def _encoded(source: Polled, fetch: str) -> dict[str, str]:
    values = {json.loads(fetch): source.fetch(json.loads(fetch))} if fetch else source.fetch()
    if not isinstance(values, Mapping):
        raise TypeError(f"fetch must return a dict of values by key, not {type(values).__name__}.")
    return {
        encode_key(key, source.name): encode_value(value, source.name, key)
        for key, value in values.items()
        if value is not None
    }
