"""Keeps one scope of a cache equal to the cluster.

    no watermark --list--> catching up --level with the server--> following
         ^                    ^    |                                  |
         |                    +----|------- any other error ----------+
         +-- 410, the server is behind the watermark, or no proof ----+

The scope counts as synced only while following (G1). A resumed watch gets there only by an event or a bookmark at the
server's current version. Silence proves nothing, because a watch cache that lags is silent too.

A method that returns `Steps` is part of a task of the source's scheduler, and must not wait except by yielding.
"""

import itertools
import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.core import names
from operator_app.core.errors import ApiError, ConfigurationError, NotFound
from operator_app.core.marks import key_of
from operator_app.core.projection import is_metadata_only
from operator_app.core.values import Manifest
from operator_app.informer.batching import Batching
from operator_app.informer.scheduler import Scheduler, Steps, call
from operator_app.informer.source import STALLED_AFTER
from operator_app.kube.failures import UnknownPath
from operator_app.kube.resending import TRIES, may_resend, resend
from operator_app.kube.resource import Resource
from operator_app.kube.versions import newer
from operator_app.kube.watch import Watch
from operator_app.manager import Manager
from operator_app.store.cache_writer import ScopeWriter
from operator_app.store.entries import pack
from operator_app.store.errors import StoreError
from operator_app.store.membership import Assignment

logger = logging.getLogger(__name__)

WATCH_SECONDS = (60, 120)
# A restored etcd that has overtaken our watermark gives no sign of it, so everything is listed now and then.
RELIST_SECONDS = (6 * 3600, 12 * 3600)
# The server sends a bookmark two seconds before a watch ends, so a shorter watch gets none.
PROOF_SECONDS = 3
# After this many such watches have brought nothing, the scope is listed. kubeadm's etcd reports progress every 5 s.
PROOF_TRIES = 2
QUIET = 0.5
# A source whose request the server has asked to hold back this often counts as failing.
REFUSALS = 3

_T = TypeVar("_T")


def list_metadata(manager: Manager, resource: Resource, scope: str, selector: str) -> Iterator[Manifest]:
    def wait(error: ApiError, refusals: int) -> None:
        time.sleep(_pause(error, refusals))

    send = partial(resend, wait=wait, is_read=True, tries=REFUSALS)
    limit = manager.settings.page_size
    pages = manager.client.pages(resource, scope, selector, limit=limit, metadata_only=True, send=send)
    return (item for page in pages for item in page.items)


def _pause(error: Exception, failures: int) -> float:
    return backoff(failures, error, first=0.125, maximum=6)


class Reflector:
    def __init__(
        self,
        manager: Manager,
        assignment: Assignment,
        resource: Resource,
        scope: str,
        scheduler: Scheduler,
        on_hangup: Callable[[], bool],
    ) -> None:
        self._manager = manager
        self._assignment = assignment
        self._resource = resource
        self._scope = scope
        self._ref = assignment.ref
        self._metadata_only = is_metadata_only(assignment.ref.only)
        self._on_hangup = on_hangup
        self._writer = ScopeWriter(manager.store, assignment, scope)
        self._problem = ProblemLog(logger, f"Source {assignment.ref.name}" + (scope and f" in {scope}"))
        self._stopped = threading.Event()
        self._scheduler = scheduler
        self._task = self._work()
        self._watermark = ""
        self._synced = False
        self._failures = self._store_failures = 0
        self._expired = self._forbidden = False
        self._progressed = time.monotonic()
        self._relist_at = time.monotonic() + random.uniform(*RELIST_SECONDS)

    def prepare(self, *, afresh: bool) -> None:
        self._writer.report("syncing")
        if afresh:
            self._writer.begin_list()

    def start(self) -> None:
        self._scheduler.start(self._task)

    def stop(self) -> None:
        self._stopped.set()
        self._writer.close()
        self._scheduler.stop(self._task)

    def stalled(self) -> bool:
        # While the API server does not answer, hundreds of scopes may be in line to ask it.
        if self._scheduler.is_waiting_for_thread(self._task):
            self._progressed = time.monotonic()
        return time.monotonic() - self._progressed > 2 * STALLED_AFTER

    def _work(self) -> Steps[None]:
        while True:
            self._progressed = time.monotonic()
            try:
                yield from self._reflect()
                pause = 0.0
            except StoreError:
                # A Redis that is nearly full may fail every list halfway, and each costs the API server.
                self._store_failures += 1
                pause = backoff(self._store_failures, first=0.25, maximum=4)
            except Exception as error:
                pause = self._recover(error)
            yield pause

    def _recover(self, error: Exception) -> float:
        """Returns the seconds until the next try."""
        status = error.status if isinstance(error, ApiError) else None
        if not isinstance(error, ApiError | ConfigurationError):
            logger.exception("The watch of %s met an unexpected error.", self._ref.name)
        if isinstance(error, NotFound | UnknownPath):
            self._on_hangup()
        self._failures += 1
        self._expired = self._expired or status == 410
        # An expired watermark and a cut connection are routine, unless they keep happening.
        routine = self._failures <= 2 and (status == 410 or (status == 0 and self._synced))
        with suppress(StoreError):
            if routine:
                self._writer.report("syncing")
            else:
                self._report_failure(error)
        return _pause(error, self._failures)

    def _note_refusal(self, error: ApiError, refusals: int) -> float:
        """Sending one request again costs a busy server less than starting over. Returns the seconds until then."""
        self._progressed = time.monotonic()
        if refusals >= REFUSALS:
            self._report_failure(error)
        return _pause(error, self._failures + refusals)

    def _report_failure(self, error: Exception) -> None:
        self._forbidden = isinstance(error, ApiError) and error.status == 403
        self._problem.report(error)
        self._report_unsynced()

    def _report_unsynced(self) -> str:
        """Returns the watermark."""
        if self._problem.message:
            return self._writer.report("failing", self._problem.message, forbidden=self._forbidden)
        return self._writer.report("syncing")

    def _send(self, request: Callable[[], _T], tries: int = REFUSALS) -> _T:
        def wait(error: ApiError, refusals: int) -> None:
            if self._stopped.wait(self._note_refusal(error, refusals)):
                raise error

        return resend(request, wait, is_read=True, tries=tries)

    def _reflect(self) -> Steps[None]:
        """Returns when the watch has to be set up again."""
        self._synced = False
        if not self._resource.watchable:
            raise ConfigurationError(
                f"{self._ref.name} cannot be watched, since the API server does not offer both list and "
                "watch for it; switch the source off, and runs will read it from the API server."
            )
        # After a call that timed out, only Redis knows how far the cache got.
        watermark = self._report_unsynced()
        self._watermark = "" if self._expired else watermark
        if not (self._watermark and (yield from self._resume())) and (yield from call(self._relist)) > QUIET:
            yield from self._take_backlog()
        while True:
            seconds, started = random.randint(*WATCH_SECONDS), time.monotonic()
            yield from self._follow(seconds, self._watermark)
            if time.monotonic() - started < seconds - 5:
                self._expired = self._on_hangup()
                self._writer.report("syncing")
                yield started + 1 - time.monotonic()
                return
            if time.monotonic() > self._relist_at:
                self._expired = True
                return
            self._writer.report("synced")  # Updates the last contact of a source that has no events.

    def _resume(self) -> Steps[bool]:
        """Watch from the watermark up to the server's version. Returns False if it takes a list to get there."""
        target = yield from call(self._server_version)
        if newer(self._watermark, target):  # etcd was restored, or the versions differ and have no order.
            return False
        tries = PROOF_TRIES
        while not self._has_reached(target):
            if not tries:
                return False
            before, started = self._watermark, time.monotonic()
            yield from self._follow(PROOF_SECONDS, target)
            if self._watermark == before:
                tries -= 1
                yield started + QUIET - time.monotonic()  # A proxy may end each watch at once.
        return True

    def _take_backlog(self) -> Steps[None]:
        """Take in what changed during a slow list. It only spares runs: the list has made the cache complete."""
        target = yield from call(self._server_version)
        while not self._has_reached(target):
            before = self._watermark
            if (yield from self._follow(1, target)) >= QUIET or self._watermark == before or not before.isdecimal():
                return

    def _server_version(self) -> str:
        request = partial(
            self._manager.client.list_page, self._resource, self._scope, None, limit=1, metadata_only=True
        )
        return self._send(request).resource_version

    def _has_reached(self, target: str) -> bool:
        return not newer(target, self._watermark)

    def _relist(self) -> float:
        """Returns how long it took."""
        started = time.monotonic()
        self._writer.begin_list()
        self._expired = False
        version, listed = "", set[str]()
        may_have_strays = self._assignment.primary and (self._ref.selector or self._ref.fields)
        for page in self._manager.client.pages(
            self._resource,
            self._scope,
            self._ref.selector,
            fields=self._ref.fields,
            limit=self._manager.settings.page_size,
            metadata_only=self._metadata_only,
            send=partial(self._send, tries=TRIES),
        ):
            version, self._progressed = page.resource_version, time.monotonic()
            listed.update(map(key_of, page.items if may_have_strays else ()))
            self._writer.add_page([pack(item, self._ref.only) for item in page.items], version)
            page.items.clear()
        if may_have_strays:
            self._report_strays(listed)
        self._writer.end_list(version)
        self._watermark = version
        self._relist_at = time.monotonic() + random.uniform(*RELIST_SECONDS)
        return time.monotonic() - started

    def _report_strays(self, listed: set[str]) -> None:
        """Primaries that left the selector while nobody watched would keep our finalizer for ever."""
        for obj in list_metadata(self._manager, self._resource, self._scope, ""):
            ours = [name for name in obj["metadata"].get("finalizers", ()) if name.startswith(names.FINALIZER_PREFIX)]
            if ours and key_of(obj) not in listed:
                self._writer.report_strays(key_of(obj), (name.removeprefix(names.FINALIZER_PREFIX) for name in ours))

    def _follow(self, seconds: int, target: str) -> Steps[float]:
        """One watch. The scope is synced once it reaches `target`. Returns how long it was silent at its end."""
        for refusals in itertools.count(1):
            with self._open(seconds) as watch:
                try:
                    yield from self._take_events(watch, target)
                    break
                except ApiError as error:
                    if watch.opened or refusals == REFUSALS or not may_resend(error, is_read=True):
                        raise
                    yield self._note_refusal(error, refusals)
        return time.monotonic() - self._progressed

    def _open(self, seconds: int) -> Watch:
        return self._manager.client.watch(
            self._resource,
            self._scope,
            self._ref.selector,
            self._watermark,
            seconds,
            fields=self._ref.fields,
            metadata_only=self._metadata_only,
            group=self._scheduler.group,
        )

    def _take_events(self, watch: Watch, target: str) -> Steps[None]:
        while not watch.opened:
            watch.read()  # Raises the refusal.
            yield watch
        opened = self._progressed = time.monotonic()
        batching = Batching()
        try:
            self._mark_synced(target)
            while (events := watch.read()) or not (watch.ended or watch.closed):
                if events:
                    self._ingest(events)
                    self._progressed = time.monotonic()
                    self._mark_synced(target)
                yield (events and batching.pause_after(len(events))) or watch
        finally:
            if self._synced and time.monotonic() - opened > 2:
                self._failures = self._store_failures = 0

    def _mark_synced(self, target: str) -> None:
        if not self._synced and self._has_reached(target):
            self._writer.report("synced")
            self._synced = True
            self._problem.clear()

    def _ingest(self, events: list[dict[str, Any]]) -> None:
        watermark = events[-1]["object"]["metadata"]["resourceVersion"]
        # A watch of metadata gives every object the kind PartialObjectMetadata.
        kind = {"apiVersion": self._ref.api_version, "kind": self._ref.kind}
        changes = [
            (pack(event["object"] | kind, self._ref.only), event["type"] == "DELETED")
            for event in events
            if event["type"] != "BOOKMARK"
        ]
        self._writer.ingest(changes, watermark)
        self._watermark = watermark
