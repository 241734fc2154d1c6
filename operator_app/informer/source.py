"""The thread that keeps one source's cache filled for as long as this informer holds its lease."""

import logging
import threading
import time
from typing import Self

from operator_app.manager import Manager
from operator_app.store.cache_writer import SourceWriter
from operator_app.store.errors import StoreError
from operator_app.store.membership import Assignment
from operator_app.store.sources import Phase

logger = logging.getLogger(__name__)

# Longer than any one request may take.
STALLED_AFTER = 300.0


class Source:
    def __init__(self, manager: Manager, assignment: Assignment) -> None:
        self.assignment = assignment
        self._manager = manager
        self._writer = SourceWriter(manager.store, assignment)
        self._wake = threading.Event()
        self._stopped = False
        self._stepped = time.monotonic()
        self._reported: tuple[str, str | None] | None = None

    def start(self) -> Self:
        threading.Thread(target=self._work, name=self.assignment.ref.name, daemon=True).start()
        return self

    def update(self, assignment: Assignment) -> None:
        if assignment != self.assignment:
            self.assignment = assignment
            self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def stall(self) -> str:
        """What a probe should say if this source has stopped making progress."""
        stalled = time.monotonic() - self._stepped > STALLED_AFTER
        return f"The source {self.assignment.ref.name} has stopped making progress." if stalled else ""

    def _step(self, assignment: Assignment) -> float:
        """Do what is due, and return the seconds until the next step."""
        raise NotImplementedError

    def _close(self) -> None:
        self._writer.close()

    def _report(self, state: Phase, error: str | None = None) -> bool:
        """Returns whether the source is now in that state: `idle` is refused while it is wanted."""
        if (state, error) != self._reported:
            self._reported = None
            if self._writer.report(state, error).state != state:
                return False
            self._reported = (state, error)
        return True

    def _work(self) -> None:
        while not self._stopped:
            self._wake.clear()
            self._stepped = time.monotonic()
            try:
                pause = 1.0 if self.assignment.undecided else self._step(self.assignment)
            except StoreError:  # The heartbeat reports it, and ends this thread if the lease is gone.
                pause = 0.25
            except Exception:
                logger.exception("The source %s met an unexpected error.", self.assignment.ref.name)
                pause = 5.0
            self._wake.wait(pause)
        self._close()
