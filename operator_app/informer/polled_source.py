"""Polls one external source. Each fetch has a thread of its own, so a slow one holds nothing else up."""

import threading

from operator_app.core.sources import Polled
from operator_app.external.fetching import fetch_and_report
from operator_app.informer.source import Source
from operator_app.manager import Manager
from operator_app.store.errors import StoreError
from operator_app.store.fetches import Fetch
from operator_app.store.membership import Assignment

TICK = 0.1


class PolledSource(Source):
    def __init__(self, manager: Manager, assignment: Assignment, source: Polled) -> None:
        super().__init__(manager, assignment)
        self._source = source
        self._under_way: set[Fetch] = set()

    def _step(self, assignment: Assignment) -> float:
        if not assignment.wanted:
            self._report("idle")
            return 1.0
        self._report("active")
        for fetch in self._writer.start_due_fetches(self._source, self._source.concurrency - len(self._under_way)):
            self._under_way.add(fetch)
            threading.Thread(target=self._fetch, args=(fetch,), daemon=True).start()
        return TICK

    def _fetch(self, fetch: Fetch) -> None:
        try:
            fetch_and_report(fetch, may_time_out=self._manager.may_time_out)
        except StoreError:
            pass  # The fetch stays due, and is made again.
        finally:
            self._under_way.discard(fetch)
        if fetch.key is not None:
            self._wake.set()  # Other keys may be waiting for their turn.
