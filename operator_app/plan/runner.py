"""Carries out a plan's runs one at a time, each in a transaction that is rolled back, and within its timeout.

The runs share a thread, and so a connection to SQL. One that hangs is left behind, and a new thread takes the rest.
"""

import threading
import time
from collections.abc import Generator
from concurrent.futures import Future, wait

from django.db import connections

from operator_app.plan.rollback import Rollback
from operator_app.reconcile.results import Result
from operator_app.reconcile.run import Run, TakenOver

TICK = 0.1

Runs = Generator[Run, Result, None]  # It is sent the result of each run that it yields.


class Runner:
    def __init__(self, runs: Runs, rollback: Rollback) -> None:
        self._runs = runs
        self._rollback = rollback
        self._active: Run | None = None
        self._ended: Future[None] = Future()

    def drain(self) -> None:
        thread = self._start(None)
        while not wait([self._ended], TICK).done:
            run = self._active
            is_late = run and (deadline := run.deadline) and time.monotonic() > deadline
            if run and is_late and (result := run.time_out(thread, lambda: None)):
                self._active = None
                thread = self._start(result)
        self._ended.result()

    def _start(self, result: Result | None) -> threading.Thread:
        thread = threading.Thread(target=self._work, args=(result,), name="run", daemon=True)
        thread.start()
        return thread

    def _work(self, result: Result | None) -> None:
        try:
            while True:
                run = self._active = self._runs.send(result) if result else next(self._runs)
                with self._rollback.transaction():
                    result = run.execute()
        except TakenOver:
            pass
        except StopIteration:
            self._ended.set_result(None)
        except BaseException as error:
            self._ended.set_exception(error)
        finally:
            connections.close_all()
