"""Slows a busy watch down so that its events arrive in batches, which cost little more than one event does."""

import time

from operator_app.store.cache_writer import BATCH

BUSY_PER_SECOND = 80
BURST = 20
PAUSE = 0.06


class Batching:
    """A leaky bucket of events. A watch is busy while the bucket overflows."""

    def __init__(self) -> None:
        self._level = 0.0
        self._level_at = time.monotonic()

    def pause_after(self, events: int) -> float:
        now = time.monotonic()
        level = max(0.0, self._level - (now - self._level_at) * BUSY_PER_SECOND) + events
        self._level, self._level_at = min(level, BURST), now
        # After a full batch more are waiting already.
        return PAUSE if level > BURST and events < BATCH else 0
