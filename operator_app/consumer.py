"""A Celery consumer that starts promptly, and comes back promptly after an outage of its broker."""

from functools import partial
from typing import Any

from celery.worker.consumer import Consumer


class EagerConsumer(Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Workers know of each other through Redis. Celery's own search for neighbours takes a second at each connect.
        super().__init__(*args, **{**kwargs, "without_mingle": True, "without_gossip": True})

    def ensure_connected(self, conn: Any) -> Any:
        # Celery has no setting for these, and its own waits grow to 30 s.
        conn.ensure_connection = partial(conn.ensure_connection, interval_start=1, interval_step=1, interval_max=2)
        return super().ensure_connected(conn)
