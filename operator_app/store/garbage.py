"""Garbage collection: the work on the store that nobody waits for."""

import random

from operator_app.store import schema
from operator_app.store.connection import Store


def collect(store: Store) -> bool:
    """End the runs of dead workers and advance sweeps, by one bounded step. Returns whether more is left."""
    return bool(store.run("collect_garbage", {"jitter": random.random()}))


def delete_old_state(store: Store) -> None:
    """Delete the keys of earlier epochs, and those of other formats that no process uses any more."""
    store.run("discard_formats", {})
    cursor = None
    with store.commands() as client:
        while cursor != 0:
            cursor, keys = client.scan(cursor or 0, match=f"{store.space.prefix}:v*", count=500)
            spaces = {key: space for key in keys if (space := store.space.parse(key))}
            # Asked after the scan: an epoch that is not the current one by then never will be.
            old = {space for space in set(spaces.values()) if _is_old(space, client.hget(schema.META(space), "epoch"))}
            if garbage := [key for key, space in spaces.items() if space in old]:
                client.unlink(*garbage)


def delete_everything(store: Store) -> None:
    """Delete every key under the prefix, Celery's included. For a test's operator, once it has stopped."""
    with store.commands() as client:
        for key in client.scan_iter(f"{store.space.prefix}:*", count=1000):
            client.unlink(key)


def _is_old(space: schema.Keyspace, current_epoch: bytes | None) -> bool:
    # While another format is in use, its own informers delete its old epochs.
    return current_epoch is None or (space.format == schema.FORMAT and space.epoch != current_epoch.decode())
