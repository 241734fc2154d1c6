"""One Celery task's work: claim and run objects, one after another, until none is due or its time is up.

The runs happen in a thread of their own. The task's thread supervises: it renews the lease, and takes over a run
that outlasts its timeout. A call that hangs cannot be stopped, but in its own thread it does not use up a pool slot.
"""

import ctypes
import faulthandler
import logging
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.db import Error as DatabaseError
from django.db import close_old_connections, connections

from operator_app.common.tracebacks import TimedOut
from operator_app.external.calls import hung_fetches
from operator_app.manager import Manager
from operator_app.reconcile.results import Result
from operator_app.reconcile.row_run import new_run
from operator_app.reconcile.run import Run, TakenOver
from operator_app.reconcile.state import RunState
from operator_app.store.claims import Claim
from operator_app.store.errors import NoState, StoreError
from operator_app.store.membership import wait_for_work
from operator_app.store.runs import LEASE, Claimant, Idle, Session
from operator_app.worker.gateway import Gateway
from operator_app.worker.reader import CacheReader
from operator_app.worker.report import report
from operator_app.worker.writer import ApiWriter

logger = logging.getLogger(__name__)

# After this long the slot goes back to Celery, so that the project's other tasks get their turn.
TIME_SLICE = 10.0
# Changes come in bursts, and waiting for the next one here is quicker than another Celery message.
LINGER = 2.0
RENEW_EVERY = 1.0
# A frozen process is ended after this long. Its lease is lost by then, and each retry would freeze another one.
FROZEN_AFTER = LEASE + 4

_abandoned: list[threading.Thread] = []


def hung_runs() -> int:
    """The runs of this process that timed out and have still not returned."""
    _abandoned[:] = [thread for thread in _abandoned if thread.is_alive()]
    return len(_abandoned)


class ActiveRun(NamedTuple):
    run: Run
    gateway: Gateway


def start_run(manager: Manager, claim: Claim) -> ActiveRun:
    gateway = Gateway(Session(manager.store, claim), manager.pace)
    controller, spec = manager.controllers[claim.controller], manager.build.specs[claim.controller]
    reader, writer = CacheReader(manager, gateway), ApiWriter(manager, gateway)
    return ActiveRun(new_run(RunState(controller, spec, claim, reader, writer, gateway.interrupted)), gateway)


class Runner:
    def __init__(self, manager: Manager, worker: str, *, expendable: bool = False) -> None:
        """`expendable`: this process is a pool's child, which is replaced if it ends."""
        self._manager = manager
        self._claimant = Claimant(manager.store, worker, manager.build.id)
        self._expendable = expendable
        self._ends_at = time.monotonic() + TIME_SLICE
        self._active: ActiveRun | None = None
        self._taken_over = False
        self._leased_at = 0.0
        self._thread = threading.Thread(target=self._work, name="run", daemon=True)

    def drain(self) -> bool:
        """Returns False when a run was left behind, hanging, or when too many fetches hang."""
        self._reset_watchdog()
        self._thread.start()
        try:
            self._supervise()
        finally:
            if self._expendable:
                faulthandler.cancel_dump_traceback_later()
        self._thread.join(0.5)
        if self._thread.is_alive():
            _abandoned.append(self._thread)
            return False
        return not hung_fetches()

    def _supervise(self) -> None:
        ticked, working = time.monotonic(), self._thread
        while True:
            working.join(0.25)
            if not working.is_alive():
                if working is self._thread or self._taken_over:
                    return
                working = self._thread
            active, now = self._active, time.monotonic()
            if now - ticked >= RENEW_EVERY:
                ticked = now
                self._reset_watchdog()
                if active:
                    self._renew(active)
            deadline = active and active.run.deadline
            is_late = active and deadline and now > deadline + active.gateway.held_back
            if active and is_late and working is self._thread and self._manager.may_time_out():
                # Ending the run takes API requests, and the lease has to be renewed meanwhile.
                working = threading.Thread(target=self._take_over, args=(active,), name="timeout", daemon=True)
                working.start()

    def _reset_watchdog(self) -> None:
        """C code that hangs with the GIL stops this thread too. The watchdog needs no GIL to end the process."""
        if self._expendable and sys.__stderr__:
            faulthandler.dump_traceback_later(FROZEN_AFTER, exit=True, file=sys.__stderr__)

    def _work(self) -> None:
        try:
            self._claim_and_run()
        except (TakenOver, TimedOut, NoState):
            pass
        except StoreError as error:
            logger.warning("%s", error)
        finally:
            with suppress(DatabaseError):
                connections.close_all()

    def _claim_and_run(self) -> None:
        claim, busy_at = self._claimant.claim(), time.monotonic()
        while True:
            if isinstance(claim, Claim):
                active = self._active = start_run(self._manager, claim)
                result = active.run.execute()
                if self._taken_over:
                    return
                with suppress(DatabaseError):
                    close_old_connections()
                busy_at = time.monotonic()
                claim = self._finish(active, result, self._claimant if busy_at < self._ends_at else None)
                self._active = None
                continue
            time_left = min(busy_at + LINGER, self._ends_at) - time.monotonic()
            if claim.must_stop or time_left <= 0:
                return
            if claim.due_in != 0:
                wait_for_work(self._manager.store, self._manager.build.id, min(time_left, 1.0, claim.due_in or 1.0))
            claim = self._claimant.claim()

    def _finish(self, active: ActiveRun, result: Result, claimant: Claimant | None) -> Claim | Idle:
        """A finish that never lands looks like a crash, so it is tried for as long as the lease may last."""
        finish, give_up = report(active.run, result, active.gateway.session), time.monotonic() + LEASE
        while True:
            try:
                return finish(claimant=claimant)
            except StoreError as error:
                if isinstance(error, NoState) or time.monotonic() > give_up:
                    raise
            # If it did land, so did its claim, which must not be repeated.
            claimant = None
            time.sleep(0.25)

    def _renew(self, active: ActiveRun) -> None:
        try:
            is_lost = not active.gateway.session.renew()
            self._leased_at = time.monotonic()
        except StoreError:
            # The run gets no permit either, so it cannot write. But an async one has to stop before another starts.
            is_lost = (
                bool(active.run.async_call)
                and time.monotonic() - max(self._leased_at, active.run.state.started) > LEASE
            )
        if is_lost:
            active.run.lose_lease()

    def _take_over(self, active: ActiveRun) -> None:
        if result := active.run.time_out(self._thread, partial(self._interrupt, active.run)):
            with suppress(StoreError):
                self._finish(active, result, None)

    def _interrupt(self, run: Run) -> None:
        """Raise `TimedOut` in the run's thread, as soon as that next executes Python. An async run is cancelled."""
        self._taken_over = True
        if not run.async_call:
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimedOut))
