"""Work on the store that nobody waits for."""

import random
import re

from operator_app.store.connection import FORMAT, Store


def tidy(store: Store) -> bool:
    """Reclaim dead leases and advance sweeps, a bounded step. Returns whether more is left."""
    return bool(store.run("tidy", {"jitter": random.random()}))


def delete_old_state(store: Store) -> None:
    """Delete the keys of earlier epochs and formats."""
    prefix = store.root.partition(":")[0]
    state_key = re.compile(rf"{re.escape(prefix)}:v(\d+):e[0-9a-f]{{8}}:".encode())
    cursor = None
    with store.commands() as client:
        while cursor != 0:
            cursor, keys = client.scan(cursor or 0, match=f"{prefix}:v*", count=500)
            # Read after the scan: an epoch that is not the current one by then never will be.
            current = f"{store.root}e{(client.hget(f'{store.root}meta', 'epoch') or b'').decode()}:".encode()
            found = ((key, state_key.match(key)) for key in keys)
            old = [key for key, match in found if match and int(match[1]) <= FORMAT and match[0] != current]
            if old:
                client.unlink(*old)
