"""Lets the events of a busy watch gather: a batch costs Redis and this process little more than one event does."""

import time

from operator_app.store.cache_writer import BATCH

BUSY_PER_SECOND = 80
BURST = 20
PAUSE = 0.03


class Gathering:
    """A leaky bucket of events. A watch is busy while the bucket overflows."""

    def __init__(self) -> None:
        self._level = 0.0
        self._poured = time.monotonic()

    def pause_after(self, events: int) -> float:
        now = time.monotonic()
        level = max(0.0, self._level - (now - self._poured) * BUSY_PER_SECOND) + events
        self._level, self._poured = min(level, BURST), now
        # After a full batch more are waiting already.
        return PAUSE if level > BURST and events < BATCH else 0
