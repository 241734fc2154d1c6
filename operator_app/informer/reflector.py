"""Keeps one scope of a cache equal to the cluster.

    no watermark --list--> catching up --level with the server--> following
         ^                    ^    |                                  |
         |                    +----|------- any other error ----------+
         +------ 410, or the server is behind the watermark ----------+

The scope counts as synced only while following (G1).
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.core import names
from operator_app.core.errors import ApiError, ConfigurationError, NotFound
from operator_app.core.marks import key_of
from operator_app.core.selectors import parse_selector
from operator_app.core.values import Manifest
from operator_app.informer.batching import Batching
from operator_app.informer.source import STALLED_AFTER
from operator_app.kube.client import ListPage
from operator_app.kube.resource import Resource
from operator_app.kube.versions import newer
from operator_app.kube.watch import Watch
from operator_app.manager import Manager
from operator_app.store.cache_writer import BATCH, ScopeWriter
from operator_app.store.entries import pack
from operator_app.store.errors import StoreError
from operator_app.store.membership import Assignment

logger = logging.getLogger(__name__)

WATCH_SECONDS = (60, 120)
# A restored etcd that has overtaken our watermark gives no sign of it, so everything is listed now and then.
RELIST_SECONDS = (6 * 3600, 12 * 3600)
# A one-second watch that was silent for this long before it ended had nothing more to send.
QUIET = 0.5


def list_pages(
    manager: Manager, resource: Resource, scope: str, selector: str, *, metadata_only: bool = False
) -> Iterator[ListPage]:
    token = None
    while token != "":
        page = manager.client.list_page(
            resource,
            scope,
            selector,
            limit=manager.settings.page_size,
            token=token or "",
            metadata_only=metadata_only,
        )
        token = page.token
        yield page


def list_metadata(manager: Manager, resource: Resource, scope: str, selector: str) -> Iterator[Manifest]:
    return (item for page in list_pages(manager, resource, scope, selector, metadata_only=True) for item in page.items)


class Reflector:
    def __init__(
        self, manager: Manager, assignment: Assignment, resource: Resource, scope: str, on_hangup: Callable[[], bool]
    ) -> None:
        self._manager = manager
        self._assignment = assignment
        self._resource = resource
        self._scope = scope
        self._selector = assignment.ref.selector
        self._on_hangup = on_hangup
        self._writer = ScopeWriter(manager.store, assignment, scope)
        self._problem = ProblemLog(logger, f"Source {assignment.ref.name}" + (scope and f" in {scope}"))
        self._stopped = threading.Event()
        self._watch: Watch | None = None
        self._watermark = ""
        self._synced = False
        self._failures = self._store_failures = 0
        self._expired = False
        self._progressed = time.monotonic()
        self._relist_at = time.monotonic() + random.uniform(*RELIST_SECONDS)

    def prepare(self, *, afresh: bool) -> None:
        self._writer.report("syncing")
        if afresh:
            self._writer.begin_list()

    def start(self) -> None:
        threading.Thread(target=self._work, name=f"watch-{self._assignment.ref.name}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._writer.close()
        if watch := self._watch:
            watch.close()

    def stalled(self) -> bool:
        return time.monotonic() - self._progressed > 2 * STALLED_AFTER

    def _work(self) -> None:
        while not self._stopped.is_set():
            self._progressed = time.monotonic()
            try:
                self._reflect()
            except StoreError:
                # A Redis that is nearly full may fail every list halfway, and each costs the API server.
                self._store_failures += 1
                self._stopped.wait(backoff(self._store_failures, first=0.25, maximum=4))
            except Exception as error:
                self._recover(error)

    def _recover(self, error: Exception) -> None:
        status = error.status if isinstance(error, ApiError) else None
        if not isinstance(error, ApiError | ConfigurationError):
            logger.exception("The watch of %s met an unexpected error.", self._assignment.ref.name)
        if isinstance(error, NotFound):
            self._on_hangup()
        self._failures += 1
        self._expired = self._expired or status == 410
        # An expired watermark and a cut connection are routine, unless they keep happening.
        routine = self._failures <= 2 and (status == 410 or (status == 0 and self._synced))
        with suppress(StoreError):
            if routine:
                self._writer.report("syncing")
            else:
                self._problem.report(error)
                self._writer.report("failing", str(error))
        self._stopped.wait(backoff(self._failures, error, first=0.125, maximum=6))

    def _reflect(self) -> None:
        """Returns when the watch has to be set up again."""
        self._synced = False
        # After a call that timed out, only Redis knows how far the cache got.
        watermark = self._writer.report(
            "failing" if self._problem.message else "syncing", self._problem.message or None
        )
        self._watermark = "" if self._expired else watermark
        target = self._server_version() if self._watermark else ""
        if not self._watermark or (self._watermark.isdecimal() and newer(self._watermark, target)):
            started = time.monotonic()
            self._relist()
            target = self._server_version() if time.monotonic() - started > QUIET else self._watermark
        while not (self._synced or self._has_reached(target) or self._stopped.is_set()):
            before = self._watermark
            if self._follow(1, target) >= QUIET:
                break
            if self._watermark == before:  # The watch ended at once, perhaps by a proxy. Do not spin.
                self._stopped.wait(QUIET)
        while not self._stopped.is_set():
            seconds, started = random.randint(*WATCH_SECONDS), time.monotonic()
            self._follow(seconds, self._watermark)
            if self._stopped.is_set():
                return
            if time.monotonic() - started < seconds - 5:
                self._expired = self._on_hangup()
                self._writer.report("syncing")
                self._stopped.wait(max(0.0, started + 1 - time.monotonic()))
                return
            if time.monotonic() > self._relist_at:
                self._expired = True
                return
            self._writer.report("synced")  # Updates the last contact of a source that has no events.

    def _server_version(self) -> str:
        return self._manager.client.list_page(
            self._resource, self._scope, None, limit=1, metadata_only=True
        ).resource_version

    def _has_reached(self, target: str) -> bool:
        return not newer(target, self._watermark)

    def _relist(self) -> None:
        self._writer.begin_list()
        self._expired = False
        version = ""
        for page in list_pages(self._manager, self._resource, self._scope, self._selector):
            version, self._progressed = page.resource_version, time.monotonic()
            self._writer.add_page([pack(item) for item in page.items], version)
            page.items.clear()
        if self._assignment.primary and self._selector:
            self._report_strays()
        self._writer.end_list(version)
        self._watermark = version
        self._relist_at = time.monotonic() + random.uniform(*RELIST_SECONDS)

    def _report_strays(self) -> None:
        """Primaries that left the selector while nobody watched would keep our finalizer for ever."""
        selector = parse_selector(self._selector)
        for obj in list_metadata(self._manager, self._resource, self._scope, ""):
            ours = [name for name in obj["metadata"].get("finalizers", ()) if name.startswith(names.FINALIZER_PREFIX)]
            if ours and not selector.matches(obj["metadata"].get("labels")):
                self._writer.report_strays(key_of(obj), (name.removeprefix(names.FINALIZER_PREFIX) for name in ours))

    def _follow(self, seconds: int, target: str) -> float:
        """One watch. The scope is synced once it reaches `target`. Returns how long it was silent at its end."""
        with self._manager.client.watch(self._resource, self._scope, self._selector, self._watermark, seconds) as watch:
            self._watch = watch
            if self._stopped.is_set():
                return 0
            opened = self._progressed = time.monotonic()
            batching = Batching()
            try:
                self._mark_synced(target)
                for events in watch:
                    for start in range(0, len(events), BATCH):
                        self._ingest(events[start : start + BATCH])
                    self._progressed = time.monotonic()
                    self._mark_synced(target)
                    self._stopped.wait(batching.pause_after(len(events)))
            finally:
                if self._synced and time.monotonic() - opened > 2:
                    self._failures = self._store_failures = 0
        return time.monotonic() - self._progressed

    def _mark_synced(self, target: str) -> None:
        if not self._synced and self._has_reached(target):
            self._writer.report("synced")
            self._synced = True
            self._problem.clear()

    def _ingest(self, events: list[dict[str, Any]]) -> None:
        watermark = events[-1]["object"]["metadata"]["resourceVersion"]
        changes = [
            (pack(event["object"]), event["type"] == "DELETED") for event in events if event["type"] != "BOOKMARK"
        ]
        self._writer.ingest(changes, watermark)
        self._watermark = watermark
