"""The informer process: a heartbeat that holds leases, and a thread for each source that it holds.

The heartbeat waits on nothing but Redis, so neither a slow API server nor a slow database can cost a lease.
"""

import _thread
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from operator_app.common.backoff import ProblemLog, backoff
from operator_app.common.probes import serve_probes
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.sources import Polled
from operator_app.external import calls
from operator_app.informer.contact import ContactCheck
from operator_app.informer.crd_watch import CrdWatch
from operator_app.informer.kind_source import KindSource
from operator_app.informer.polled_source import PolledSource
from operator_app.informer.row_source import RowSource
from operator_app.informer.source import Source
from operator_app.manager import Manager
from operator_app.store import garbage
from operator_app.store.errors import NoState, StoreError
from operator_app.store.membership import DATABASE_TIMEOUT, LEASES, Assignment, Refused
from operator_app.store.specs import row_source_id

logger = logging.getLogger(__name__)

TICK = 0.25
STALLED_AFTER = 30.0
PUBLISHING_STALLED_AFTER = 300.0

# Brings SQL's decisions into Redis. Returns the database's identity, and whether they are in force.
Publish: TypeAlias = Callable[[], tuple[str, bool]]


class Informer:
    def __init__(self, manager: Manager, publish: Publish) -> None:
        self._manager = manager
        self._member = manager.new_member("informer")
        self._publish = publish
        self._polled = {
            ref.id: source
            for spec in manager.build.specs.values()
            for ref in spec.sources
            if not ref.has_objects and isinstance(source := manager.external_sources[ref.name], Polled)
        }
        self._rows = {row_source_id(name): one for name, one in manager.controllers.items() if one.rows}
        self._crds = CrdWatch(manager.client)
        self._contact = ContactCheck(manager.client)
        self._has_peer = False
        self._sources: dict[str, Source] = {}
        self._threads: list[threading.Thread] = []
        self._stopping = False
        self._beat_now = threading.Event()
        self._ticked = time.monotonic()
        self._published = time.monotonic()
        self._asked_database = threading.Event()
        self._joined = False
        self._failing = ""
        self._has_abandoned_format = False
        self._redis = ProblemLog(logger, "Redis")
        self._cluster = ProblemLog(logger, "The cluster")
        self._database = ProblemLog(logger, "The database")

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopping = True
        _thread.start_new_thread(self._beat_now.set, ())

    def run(self) -> None:
        self._manager.store.check()
        serve_probes(self._manager.settings.probe_address, self._liveness, self._readiness)
        threading.Thread(target=self._identify_cluster, name="identify", daemon=True).start()
        for task in (self._keep_publishing, self._keep_collecting_garbage, self._keep_checking_contact):
            self._threads.append(threading.Thread(target=task, name=task.__name__, daemon=True))
            self._threads[-1].start()
        logger.info("Informer %s started, revision %s.", self._member.id, self._manager.build.revision)
        try:
            self._keep_beating()
        finally:
            self._hold({})
            self._crds.stop()
            with suppress(StoreError):
                self._member.leave()

    def _keep_beating(self) -> None:
        self._asked_database.wait(DATABASE_TIMEOUT)
        refused_since = None
        while not self._stopping:
            self._ticked = time.monotonic()
            self._beat_now.clear()
            try:
                problem = self._cluster.message or self._contact.problem or self._database.message
                beat = self._member.beat_as_informer(
                    [*self._polled, *self._rows], problem or calls.hung_fetches(), self._contact.contact
                )
            except StoreError as error:
                self._joined = False
                refused_since = (refused_since or self._ticked) if isinstance(error, Refused) else None
                # A predecessor that was killed just now still looks alive for one lease.
                if refused_since and self._ticked - refused_since > max(LEASES.values()) + 2:
                    raise
                if refused_since:
                    self._hold({})
                self._redis.report(error)
            else:
                self._joined, self._failing, refused_since = True, beat.failing, None
                self._has_abandoned_format, self._has_peer = beat.abandoned_format, beat.has_peer
                self._redis.clear()
                self._hold(beat.assignments)
            self._beat_now.wait(TICK)

    def _hold(self, assignments: dict[str, Assignment]) -> None:
        for source, running in list(self._sources.items()):
            if source not in assignments or assignments[source].token != running.assignment.token:
                self._sources.pop(source).stop()
        for source, assignment in assignments.items():
            if source in self._sources:
                self._sources[source].update(assignment)
            elif assignment.ref.type == "kind":
                self._sources[source] = KindSource(self._manager, assignment, self._crds).start()
            elif assignment.ref.type == "rows":
                self._sources[source] = RowSource(self._manager, assignment, self._rows[source]).start()
            else:
                self._sources[source] = PolledSource(self._manager, assignment, self._polled[source]).start()

    def _identify_cluster(self) -> None:
        failures = 0
        while self._member.cluster is None:
            try:
                self._member.cluster = self._manager.client.cluster_identity()
            except (ApiError, ConfigurationError) as error:
                failures += 1
                self._cluster.report(error)
                time.sleep(backoff(failures, error, first=0.25, maximum=4))
        self._cluster.clear()
        self._beat_now.set()

    def _keep_checking_contact(self) -> None:
        while not self._stopping:
            self._contact.step(self._has_peer)

    def _keep_publishing(self) -> None:
        in_force = False
        while not self._stopping:
            was_in_force, self._published = in_force, time.monotonic()
            try:
                database, in_force = self._publish()
            except StoreError:
                in_force = False
            except Exception as error:  # Whatever SQL does, the last known switches stay in force.
                self._database.report(error)
                self._asked_database.set()
                time.sleep(1)
            else:
                self._database.clear()
                if database != self._member.database or in_force != was_in_force:
                    self._member.database = database
                    self._beat_now.set()
                self._asked_database.set()
            time.sleep(0.5 if in_force else 0.05)

    def _keep_collecting_garbage(self) -> None:
        cleaned_epoch, clean_at = None, 0.0
        while not self._stopping:
            more = False
            try:
                epoch = self._manager.store.last_epoch
                if self._has_abandoned_format:
                    self._has_abandoned_format, cleaned_epoch = False, None
                # A Redis that is full of old state refuses the heartbeat, so this cannot wait for one.
                cannot_join = not self._joined and self._redis.message and time.monotonic() > clean_at
                if cannot_join or (self._joined and epoch != cleaned_epoch):
                    clean_at = time.monotonic() + 5
                    garbage.delete_old_state(self._manager.store)
                    cleaned_epoch = epoch
                more = self._joined and garbage.collect(self._manager.store)
            except NoState:
                pass
            except StoreError as error:
                if self._joined:
                    logger.warning("Garbage collection: %s", error)
                time.sleep(1)
            # Even with more to do, the pause lets live changes through.
            time.sleep(0.01 if more else TICK)

    def _liveness(self) -> str:
        if time.monotonic() - self._ticked > STALLED_AFTER:
            return f"The heartbeat has not run for {STALLED_AFTER:g} s."
        if time.monotonic() - self._published > PUBLISHING_STALLED_AFTER:
            return f"A query of the database has hung for {PUBLISHING_STALLED_AFTER:g} s."
        if not all(task.is_alive() for task in self._threads):
            return "A thread of the informer has died."
        if hung := calls.hung_fetches(calls.RESTART_AFTER):
            return hung
        return next(filter(None, (source.stall() for source in list(self._sources.values()))), "")

    def _readiness(self) -> str:
        if not self._joined:
            return self._redis.message or "It has not reached Redis yet."
        if not self._member.cluster:
            return self._cluster.message or "It has not reached the API server yet."
        return calls.hung_fetches() or self._failing or self._contact.problem or self._member.withheld
