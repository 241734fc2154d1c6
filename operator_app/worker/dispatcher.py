"""A worker's heartbeat, and the one who rings its doorbell.

The queue is in Redis. When something in it is due and this worker has a free slot, the doorman sends the worker a
Celery message, on a queue of its own. So a message never lands on a busy worker or on another revision, and one
that is lost or doubled costs nothing.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from operator_app.common.backoff import Trouble
from operator_app.common.probes import serve_probes
from operator_app.conf import settings
from operator_app.core.errors import ApiError, ConfigurationError
from operator_app.manager import kube, new_member
from operator_app.store.connection import store
from operator_app.store.errors import StoreError, Unfit
from operator_app.store.membership import DATABASE_PATIENCE
from operator_app.worker.runner import hung_runs

logger = logging.getLogger(__name__)

BEAT_EVERY = 1.0
# A message that has not arrived by then is taken for lost.
RING_LOST_AFTER = 2.0
STALLED_AFTER = 30.0
MOST_HUNG_RUNS = 8


class Load(NamedTuple):
    slots: int
    tasks: int  # Of any kind, running or reserved.
    ours: int


class Doorman:
    def __init__(self, ring: Callable[[], None], load: Callable[[], Load], identify: Callable[[], str | None]) -> None:
        """`identify` returns the identity of this process's database, or None if it cannot be read."""
        self.member = new_member("worker")
        self._ring = ring
        self._load = load
        self._identify = identify
        self._identifying: threading.Thread | None = None
        self._started = False
        self._draining = False
        self._joined = False
        self._ticked = time.monotonic()
        self._rung: list[float] = []  # When each message that is on its way was sent.
        self._unanswered_since: float | None = None
        self._trouble = Trouble(logger, "Worker")
        self._broker = Trouble(logger, "The Celery broker")
        try:
            store().check()
        except Unfit as error:
            raise ConfigurationError(str(error)) from None
        except StoreError as error:
            self._trouble.report(error)
        serve_probes(settings().probe_address, self._liveness, self._readiness)

    def start(self) -> None:
        self._ticked, self._started = time.monotonic(), True
        threading.Thread(target=self._work, name="doorman", daemon=True).start()

    def answered(self) -> None:
        self._rung, self._unanswered_since = self._rung[1:], None

    def drain(self) -> None:
        """Claim nothing more, and let the runs finish. Takes no lock, so a signal handler may call it."""
        self._draining = True

    def leave(self) -> None:
        self._draining = True
        with suppress(StoreError):
            self.member.leave()

    def _work(self) -> None:
        self._ask_database().join(DATABASE_PATIENCE)
        while not self._draining:
            self._ticked = time.monotonic()
            try:
                self._attend()
            except (StoreError, ApiError, ConfigurationError) as error:
                self._joined, self._unanswered_since = False, None
                self._trouble.report(error)
                if isinstance(error, StoreError):
                    self._ask_database()
                time.sleep(max(0.5, min(getattr(error, "retry_after", None) or 0, 10)))
        self.leave()

    def _ask_database(self) -> threading.Thread:
        """In a thread, so that a database that hangs cannot cost the lease."""

        def ask() -> None:
            self.member.database = self._identify() or self.member.database

        if not (self._identifying and self._identifying.is_alive()):
            self._identifying = threading.Thread(target=ask, name="identify", daemon=True)
            self._identifying.start()
        return self._identifying

    def _attend(self) -> None:
        """One heartbeat, then listen until the next."""
        self.member.cluster = self.member.cluster or kube().cluster_identity()
        load = self._load()
        facts = {"slots": load.slots, "busy": load.ours, "hung": hung_runs(), "problem": self._liveness()}
        reply = self.member.beat(facts)
        due = reply["due"]
        # If the database was replaced, it is this worker's old identity that keeps the informers out.
        if reply["alone"] or not self.member.database:
            self._ask_database()
        self._joined = True
        self._trouble.clear()
        until = time.monotonic() + BEAT_EVERY
        due_at = time.monotonic() + due / 1000 if due >= 0 else until
        # Only another ring tells a message that was lost from a Celery that has stopped consuming.
        if self._unanswered_since and time.monotonic() - self._unanswered_since > RING_LOST_AFTER:
            due_at = 0
        while (now := time.monotonic()) < until and not self._draining:
            if not self._has_room():
                time.sleep(0.05)
            elif now >= due_at or self.member.wait_for_bell(min(due_at, until, now + 0.5) - now):
                due_at = until
                self._ring_once()

    def _has_room(self) -> bool:
        self._rung = [sent for sent in self._rung if sent > time.monotonic() - RING_LOST_AFTER]
        slots, tasks, ours = self._load()
        # With one message always allowed, a backlog of the project's other tasks cannot shut the operator out.
        return tasks + len(self._rung) < slots or ours + len(self._rung) == 0

    def _ring_once(self) -> None:
        self._rung = [*self._rung, time.monotonic()]
        self._unanswered_since = self._unanswered_since or time.monotonic()
        try:
            self._ring()
        except Exception as error:  # Each of Celery's transports has errors of its own.
            self._broker.report(error)
        else:
            self._broker.clear()

    def _liveness(self) -> str:
        now, load = time.monotonic(), self._load()
        if now - self._ticked > STALLED_AFTER and self._started and not self._draining:
            return f"The heartbeat has not run for {STALLED_AFTER:g} s."
        if self._unanswered_since and now - self._unanswered_since > STALLED_AFTER and load.tasks < load.slots:
            return f"Celery has not consumed a message for {STALLED_AFTER:g} s."
        if (hung := hung_runs()) >= MOST_HUNG_RUNS:
            return f"{hung} runs timed out and still hang; restart the worker to be rid of their threads."
        return ""

    def _readiness(self) -> str:
        if self._draining:
            return "It is shutting down."
        return "" if self._joined else self._trouble.message or "It has not reached Redis yet."
