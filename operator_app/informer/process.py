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

from operator_app.common import registry
from operator_app.common.backoff import Trouble, backoff
from operator_app.common.probes import serve_probes
from operator_app.conf import settings
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.core.sources import Polled
from operator_app.informer.crd_watch import Definitions
from operator_app.informer.kind_source import KindFeeder
from operator_app.informer.polled_source import Poller
from operator_app.informer.source import Holder
from operator_app.manager import kube, new_member
from operator_app.store import garbage
from operator_app.store.cache_writer import Assignment
from operator_app.store.connection import store
from operator_app.store.errors import NoState, StoreError
from operator_app.store.membership import DATABASE_PATIENCE, LEASES, Refused, new_token
from operator_app.store.specs import source_id

logger = logging.getLogger(__name__)

TICK = 0.25
STALLED_AFTER = 30.0
PUBLISHING_STALLED_AFTER = 300.0

# Brings SQL's decisions into Redis. Returns the database's identity, and whether they are in force.
Publish: TypeAlias = Callable[[], tuple[str, bool]]


class Informer:
    def __init__(self, publish: Publish) -> None:
        self._member = new_member("informer")
        self._publish = publish
        self._polled = {
            source_id(source): source for source in registry.external_sources().values() if isinstance(source, Polled)
        }
        self._definitions = Definitions()
        self._holders: dict[str, Holder] = {}
        self._chores: list[threading.Thread] = []
        self._stopping = False
        self._nudge = threading.Event()
        self._ticked = time.monotonic()
        self._published = time.monotonic()
        self._asked_database = threading.Event()
        self._joined = False
        self._failing = ""
        self._redis = Trouble(logger, "Redis")
        self._cluster = Trouble(logger, "The cluster")
        self._database = Trouble(logger, "The database")

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stopping = True
        _thread.start_new_thread(self._nudge.set, ())

    def run(self) -> None:
        store().check()
        serve_probes(settings().probe_address, self._liveness, self._readiness)
        threading.Thread(target=self._identify_cluster, name="identify", daemon=True).start()
        for chore in (self._keep_publishing, self._keep_tidying):
            self._chores.append(threading.Thread(target=chore, name=chore.__name__, daemon=True))
            self._chores[-1].start()
        logger.info("Informer %s started, revision %s.", self._member.id, registry.revision())
        try:
            self._keep_beating()
        finally:
            self._hold({})
            with suppress(StoreError):
                self._member.leave()

    def _keep_beating(self) -> None:
        self._asked_database.wait(DATABASE_PATIENCE)
        refused_since = None
        while not self._stopping:
            self._ticked = time.monotonic()
            self._nudge.clear()
            try:
                reply = self._member.beat(
                    {"problem": self._cluster.message or self._database.message},
                    lease_token=new_token(),
                    polls=dict.fromkeys(self._polled, True),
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
                self._joined, self._failing, refused_since = True, reply.get("failing", ""), None
                self._redis.clear()
                self._hold({sid: Assignment.of(held) for sid, held in reply.get("held", {}).items()})
            self._nudge.wait(TICK)

    def _hold(self, assignments: dict[str, Assignment]) -> None:
        for sid, holder in list(self._holders.items()):
            if sid not in assignments or assignments[sid].token != holder.assignment.token:
                self._holders.pop(sid).stop()
        for sid, assignment in assignments.items():
            if sid in self._holders:
                self._holders[sid].update(assignment)
            elif assignment.use.type == "kind":
                self._holders[sid] = KindFeeder(assignment, self._definitions).start()
            else:
                self._holders[sid] = Poller(assignment, self._polled[sid]).start()

    def _identify_cluster(self) -> None:
        failures = 0
        while self._member.cluster is None:
            try:
                self._member.cluster = kube().cluster_identity()
            except (ApiError, ConfigurationError) as error:
                failures += 1
                self._cluster.report(error)
                time.sleep(backoff(failures, error, first=0.25, longest=4))
        self._cluster.clear()
        self._nudge.set()

    def _keep_publishing(self) -> None:
        settled = False
        while not self._stopping:
            was_settled, self._published = settled, time.monotonic()
            try:
                database, settled = self._publish()
            except StoreError:
                settled = False
            except Exception as error:  # Whatever SQL does, the last known switches stay in force.
                self._database.report(error)
                self._asked_database.set()
                time.sleep(1)
            else:
                self._database.clear()
                if database != self._member.database or settled != was_settled:
                    self._member.database = database
                    self._nudge.set()
                self._asked_database.set()
            time.sleep(0.5 if settled else 0.05)

    def _keep_tidying(self) -> None:
        swept_epoch, sweep_at = None, 0.0
        while not self._stopping:
            more = False
            try:
                epoch = store().last_epoch
                # A Redis that is full of old state refuses the heartbeat, so this cannot wait for one.
                shut_out = not self._joined and self._redis.message and time.monotonic() > sweep_at
                if shut_out or (self._joined and epoch != swept_epoch):
                    sweep_at = time.monotonic() + 5
                    garbage.delete_old_state(store())
                    swept_epoch = epoch
                more = self._joined and garbage.tidy(store())
            except NoState:
                pass
            except StoreError as error:
                if self._joined:
                    logger.warning("Upkeep: %s", error)
                time.sleep(1)
            # Even with more to do, the pause lets live changes through.
            time.sleep(0.01 if more else TICK)

    def _liveness(self) -> str:
        if time.monotonic() - self._ticked > STALLED_AFTER:
            return f"The heartbeat has not run for {STALLED_AFTER:g} s."
        if time.monotonic() - self._published > PUBLISHING_STALLED_AFTER:
            return f"A query of the database has hung for {PUBLISHING_STALLED_AFTER:g} s."
        if not all(chore.is_alive() for chore in self._chores):
            return "A thread of the informer has died."
        return next(filter(None, (holder.stall() for holder in list(self._holders.values()))), "")

    def _readiness(self) -> str:
        if not self._joined:
            return self._redis.message or "It has not reached Redis yet."
        if not self._member.cluster:
            return self._cluster.message or "It has not reached the API server yet."
        return self._failing
