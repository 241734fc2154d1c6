"""A Celery consumer that comes back promptly after an outage of its broker."""

from functools import partial
from typing import Any

from celery.worker.consumer import Consumer


class EagerConsumer(Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        # Celery has no setting for these, and its own waits grow to 30 s.
        conn.ensure_connection = partial(conn.ensure_connection, interval_start=1, interval_step=1, interval_max=2)
        return super().ensure_connected(conn)
