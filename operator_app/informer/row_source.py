"""Keeps the cache of a controller's rows. It follows the hints that saves send, and scans for all other changes."""

import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import suppress

import orjson
from django.db import Error, close_old_connections, connections

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.core.controller import Controller
from operator_app.core.signals import row_renamed
from operator_app.informer.source import Source
from operator_app.manager import Manager
from operator_app.rows.records import SavedRecords
from operator_app.rows.table import RowTable
from operator_app.rows.tracker import Tracker, placeholder
from operator_app.store.cache_writer import Hints, ScopeWriter
from operator_app.store.entries import Entry
from operator_app.store.errors import StoreError
from operator_app.store.membership import Assignment
from operator_app.store.rows import marks_of_strangers
from operator_app.store.sources import WHOLE_CLUSTER

logger = logging.getLogger(__name__)

TICK = 0.05
# The pause after a scan is at least this many times its length, so that a large table cannot keep the database busy.
REST = 9


class RowSource(Source):
    def __init__(self, manager: Manager, assignment: Assignment, controller: Controller) -> None:
        super().__init__(manager, assignment)
        self._table = RowTable(controller)
        self._cache = ScopeWriter(manager.store, assignment, WHOLE_CLUSTER)
        self._problem = ProblemLog(logger, f"Source {assignment.ref.name}")
        self._versions = itertools.count(1)
        self._tracker: Tracker | None = None  # None until a list begins, and after any error.
        self._is_listing = False
        self._scan: Iterator[None] | None = None
        self._wants_scan = False
        self._scan_due = self._scan_allowed = 0.0
        self._relisted = assignment.relist
        self._failures = 0

    def _step(self, assignment: Assignment) -> float:
        try:
            hints = self._writer.take_hints()
            if assignment.enabled:
                return self._advance(hints, assignment)
            self._tracker = None
            self._report("idle")
            return TICK
        except StoreError:
            self._tracker = None
            raise
        except Exception as error:  # The database's, or that of the author's queryset function.
            self._tracker, self._failures = None, self._failures + 1
            _disconnect()
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            self._problem.report(f"Its rows cannot be read, so nothing runs and nothing is deleted. {cause}")
            self._report("failing", self._problem.message)
            return backoff(self._failures, first=0.25, maximum=4)

    def _close(self) -> None:
        self._cache.close()
        _disconnect()
        super()._close()

    def _advance(self, hints: Hints, assignment: Assignment) -> float:
        tracker = self._tracker
        # The counts can differ only if an informer that had lost the source has written a record.
        is_wrong = tracker and not self._is_listing and hints.cached != tracker.cached
        if tracker is None or is_wrong or assignment.relist != self._relisted:
            tracker = self._begin_list()
            self._relisted, self._scan = assignment.relist, self._scan_steps(tracker, hints.now)
        elif self._scan is None and self._is_scan_due(hints):
            close_old_connections()
            self._wants_scan, self._scan = False, self._scan_steps(tracker, hints.now)
        else:
            self._wants_scan |= hints.wants_scan
        self._wants_scan |= tracker.follow(hints.changed, hints.deleted)
        self._store_changes(tracker)
        if self._scan and next(self._scan, "ended") == "ended":
            self._scan = None
        return 0 if self._scan else TICK

    def _is_scan_due(self, hints: Hints) -> bool:
        return time.monotonic() >= (self._scan_allowed if self._wants_scan or hints.wants_scan else self._scan_due)

    def _begin_list(self) -> Tracker:
        if not self._problem.message:
            self._report("syncing")
        self._writer.set_scopes([WHOLE_CLUSTER])
        self._cache.begin_list()
        self._is_listing = True
        self._tracker = Tracker(self._table, SavedRecords(self._table.controller, self._table.rows.name, self._on_move))
        return self._tracker

    def _scan_steps(self, tracker: Tracker, began: int) -> Iterator[None]:
        started, controller = time.monotonic(), self._table.controller
        for _ in tracker.scan():
            self._store_changes(tracker)
            yield
        uids = tracker.uids()
        for ref in (ref for ref in self._manager.build.specs[controller].sources if ref.owned):
            for marks in marks_of_strangers(self._manager.store, controller, ref, uids):
                tracker.add_unrecorded(marks)
                self._store_changes(tracker)
                yield
        self._store_changes(tracker)
        if self._is_listing:
            self._end_list()
        self._writer.set_scanned(began)
        ended = time.monotonic()
        self._scan_allowed = ended + (ended - started)
        self._scan_due = ended + max(self._table.rows.every, REST * (ended - started))

    def _end_list(self) -> None:
        self._cache.end_list(str(next(self._versions)))
        self._is_listing, self._failures = False, 0
        self._problem.clear()
        self._report("active")
        self._cache.report("synced")

    def _store_changes(self, tracker: Tracker) -> None:
        removed, stored = tracker.take_changes()
        if not (removed or stored):
            return
        version = str(next(self._versions))
        events = [(_at_version(placeholder(address), version), True) for address in removed]
        entries = [_at_version(entry, version) for entry in stored]
        if events := events + [(entry, False) for entry in entries if not self._is_listing]:
            self._cache.ingest(events, version)
        if self._is_listing:
            self._cache.add_page(entries, version)

    def _on_move(self, old: str, new: str) -> None:
        row_renamed.send(RowSource, store=self._manager.store, controller=self._table.controller, old=old, new=new)


def _at_version(entry: Entry, version: str) -> Entry:
    """The version stays out of the content, so that a new holder's list wakes only the rows that have changed."""
    return Entry(entry.key, orjson.dumps(tuple(entry.head._replace(version=version))), entry.body)


def _disconnect() -> None:
    with suppress(Error):
        connections.close_all()
