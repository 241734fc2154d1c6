"""One Celery task's work: claim and run objects, one after another, until none is due or its time is up.

The runs happen in a thread of their own. The task's thread supervises: it renews the lease, and takes over a run
that outlasts its timeout. A call that hangs can only be left behind, and this way it does not cost the pool a slot.
"""

import ctypes
import logging
import sys
import threading
import time
import traceback
from contextlib import suppress

from django.db import close_old_connections, connections

from operator_app import registry
from operator_app.reconciling.endings import Ending, TimedOut
from operator_app.reconciling.report import report
from operator_app.reconciling.run import Run, TakenOver
from operator_app.runtime import build
from operator_app.store.connection import store
from operator_app.store.errors import NoState, StoreError
from operator_app.store.membership import wait_for_bell
from operator_app.store.runs import Claim, Claimant, Idle, Session

logger = logging.getLogger(__name__)

# After this long the slot goes back to Celery, so that the project's other tasks get their turn.
TIME_SLICE = 10.0
# Changes come in bursts, and waiting for the next one here is quicker than another Celery message.
LINGER = 2.0
RENEW_EVERY = 1.0

_abandoned: list[threading.Thread] = []


def hung_runs() -> int:
    """The runs of this process that timed out and have still not returned."""
    _abandoned[:] = [thread for thread in _abandoned if thread.is_alive()]
    return len(_abandoned)


class Runner:
    def __init__(self, worker: str) -> None:
        self._claimant = Claimant(store(), worker, build().id)
        self._ends_at = time.monotonic() + TIME_SLICE
        self._run: Run | None = None
        self._thread = threading.Thread(target=self._work, name="run", daemon=True)

    def drain(self) -> bool:
        """Returns False when a run was left behind, hanging."""
        self._thread.start()
        renewed = time.monotonic()
        while self._thread.is_alive():
            self._thread.join(0.25)
            run, now = self._run, time.monotonic()
            if run is None:
                continue
            if now - max(renewed, run.started) >= RENEW_EVERY:
                renewed = now
                self._renew(run)
            if run.deadline and now > run.deadline and self._take_over(run):
                self._thread.join(0.5)
                if self._thread.is_alive():
                    _abandoned.append(self._thread)
                    return False
        return True

    def _work(self) -> None:
        try:
            self._claim_and_run()
        except (TakenOver, TimedOut, NoState):
            pass
        except StoreError as error:
            logger.warning("%s", error)
        finally:
            connections.close_all()

    def _claim_and_run(self) -> None:
        claim, busy_at = self._claimant.claim(), time.monotonic()
        while True:
            if isinstance(claim, Claim):
                name = claim.controller
                run = self._run = Run(registry.controllers()[name], build().plans[name], Session(store(), claim))
                ending = run.execute()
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
        return run.session.finish(claimant, **report(run, ending))

    def _renew(self, run: Run) -> None:
        # If Redis does not answer, neither will it to the run, which therefore cannot write.
        with suppress(StoreError):
            if not run.session.renew():
                run.gateway.interrupted.set()

    def _take_over(self, run: Run) -> bool:
        frame = sys._current_frames().get(self._thread.ident or 0)
        frames = traceback.extract_stack(frame) if frame else []
        first = next((index + 1 for index, one in enumerate(frames) if one.name == "_call"), 0)
        stack = "It was at:\n" + "".join(traceback.format_list(frames[first:]))
        ending = run.time_out(stack, self._interrupt)
        if ending is None:
            return False
        self._run = None
        with suppress(StoreError):
            self._finish(run, ending, None)
        return True

    def _interrupt(self) -> None:
        """Raise `TimedOut` in the run's thread, as soon as that next executes Python."""
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(TimedOut))
