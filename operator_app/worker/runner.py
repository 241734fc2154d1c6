"""One Celery task's work: claim and run objects, one after another, until none is due or its time is up.

The runs happen in a thread of their own. The task's thread supervises: it renews the lease, and takes over a run
that outlasts its timeout. A call that hangs can only be left behind, and this way it does not cost the pool a slot.
"""

import ctypes
import faulthandler
import logging
import sys
import threading
import time
import traceback
from contextlib import suppress

from django.db import Error as DatabaseError
from django.db import close_old_connections, connections

from operator_app.common import registry
from operator_app.manager import build
from operator_app.reconcile.results import Ending, TimedOut
from operator_app.reconcile.run import Run, TakenOver
from operator_app.store.connection import store
from operator_app.store.errors import NoState, StoreError
from operator_app.store.membership import wait_for_bell
from operator_app.store.runs import LEASE, Claim, Claimant, Idle, Session
from operator_app.worker.report import report

logger = logging.getLogger(__name__)

# After this long the slot goes back to Celery, so that the project's other tasks get their turn.
TIME_SLICE = 10.0
# Changes come in bursts, and waiting for the next one here is quicker than another Celery message.
LINGER = 2.0
RENEW_EVERY = 1.0
# By then the lease is lost, and each retry of the object would freeze one more of the pool's processes.
FROZEN_AFTER = LEASE + 4

_abandoned: list[threading.Thread] = []


def hung_runs() -> int:
    """The runs of this process that timed out and have still not returned."""
    _abandoned[:] = [thread for thread in _abandoned if thread.is_alive()]
    return len(_abandoned)


class Runner:
    def __init__(self, worker: str, *, expendable: bool = False) -> None:
        """`expendable`: this process is a pool's child, which is replaced if it ends."""
        self._claimant = Claimant(store(), worker, build().id)
        self._expendable = expendable
        self._ends_at = time.monotonic() + TIME_SLICE
        self._run: Run | None = None
        self._taken_over = False
        self._thread = threading.Thread(target=self._work, name="run", daemon=True)

    def drain(self) -> bool:
        """Returns False when a run was left behind, hanging."""
        self._wind_watchdog()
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
        return True

    def _supervise(self) -> None:
        ticked, in_charge = time.monotonic(), self._thread
        while True:
            in_charge.join(0.25)
            if not in_charge.is_alive():
                if in_charge is self._thread or self._taken_over:
                    return
                in_charge = self._thread
            run, now = self._run, time.monotonic()
            if now - ticked >= RENEW_EVERY:
                ticked = now
                self._wind_watchdog()
                if run:
                    self._renew(run)
            if run and run.deadline and now > run.deadline and in_charge is self._thread:
                # Ending the run takes API requests, and the lease has to be renewed meanwhile.
                in_charge = threading.Thread(target=self._take_over, args=(run,), name="timeout", daemon=True)
                in_charge.start()

    def _wind_watchdog(self) -> None:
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
                name = claim.controller
                run = self._run = Run(registry.controllers()[name], build().plans[name], Session(store(), claim))
                ending = run.execute()
                if self._taken_over:
                    return
                with suppress(DatabaseError):
                    close_old_connections()
                busy_at = time.monotonic()
                claim = self._finish(run, ending, self._claimant if busy_at < self._ends_at else None)
                self._run = None
                continue
            patience = min(busy_at + LINGER, self._ends_at) - time.monotonic()
            if claim.dismissed or patience <= 0:
                return
            if claim.due != 0:
                wait_for_bell(store(), build().id, min(patience, 1.0, claim.due or 1.0))
            claim = self._claimant.claim()

    def _finish(self, run: Run, ending: Ending, claimant: Claimant | None) -> Claim | Idle:
        """A finish that never lands looks like a crash, so it is tried for as long as the lease may last."""
        arguments, give_up = report(run, ending), time.monotonic() + LEASE
        while True:
            try:
                return run.session.finish(claimant, **arguments)
            except StoreError as error:
                if isinstance(error, NoState) or time.monotonic() > give_up:
                    raise
            # If it did land, so did its claim, which must not be repeated.
            claimant = None
            time.sleep(0.25)

    def _renew(self, run: Run) -> None:
        # If Redis does not answer, neither will it to the run, which therefore cannot write.
        with suppress(StoreError):
            if not run.session.renew():
                run.gateway.interrupted.set()

    def _take_over(self, run: Run) -> None:
        frame = sys._current_frames().get(self._thread.ident or 0)
        frames = traceback.extract_stack(frame) if frame else []
        first = next((index + 1 for index, one in enumerate(frames) if one.name == "_call"), 0)
        stack = "It was at:\n" + "".join(traceback.format_list(frames[first:]))
        if ending := run.time_out(stack, self._interrupt):
            with suppress(StoreError):
                self._finish(run, ending, None)

    def _interrupt(self) -> None:
        """Raise `TimedOut` in the run's thread, as soon as that next executes Python."""
        self._taken_over = True
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(TimedOut))
