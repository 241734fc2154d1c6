"""Polls one external source. Each fetch has a thread of its own, so a slow one holds nothing else up."""

import threading

from operator_app.core.sources import Polled
from operator_app.informer.source import Holder
from operator_app.store.cache_writer import Assignment
from operator_app.store.connection import store
from operator_app.store.errors import StoreError
from operator_app.store.fetching import FLIGHT_LEASE, fetch_and_store

MOST_AT_ONCE = 8
TICK = 0.1


class Poller(Holder):
    def __init__(self, assignment: Assignment, source: Polled) -> None:
        super().__init__(assignment)
        self._source = source
        self._under_way: set[tuple[str, int]] = set()

    def _step(self, assignment: Assignment) -> float:
        if not assignment.wanted:
            self._report("idle")
            return 1.0
        self._report("active")
        began, due = self._feed.due_fetches(self._source.type, MOST_AT_ONCE - len(self._under_way), FLIGHT_LEASE)
        for fetch in due:
            self._under_way.add((fetch, began))
            threading.Thread(target=self._fetch, args=(fetch, began), daemon=True).start()
        return TICK

    def _fetch(self, fetch: str, began: int) -> None:
        try:
            fetch_and_store(store(), self._source, fetch, began, self.assignment.token)
        except StoreError:
            pass  # The fetch stays due, and is made again.
        finally:
            self._under_way.discard((fetch, began))
        if fetch:
            self._wake.set()  # Other keys may be waiting for the room.
