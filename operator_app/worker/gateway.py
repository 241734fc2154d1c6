"""A run's only way to the API server. Before each request it checks the lease (G3) and waits for the budget (G7)."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from operator_app.core.errors import ApiError, LeaseLost, ReadFirst, Superseded, SwitchedOff
from operator_app.store.claims import Guards, UnacknowledgedWrite
from operator_app.store.runs import Session
from operator_app.store.specs import SourceRef

_T = TypeVar("_T")

MAX_PAUSE = 30.0
PERMIT_GOOD_FOR = 1.0


class Gateway:
    def __init__(self, session: Session, qps: float) -> None:
        self.session = session
        self.interrupted = threading.Event()  # Set to end any wait of the run.
        self._qps = qps

    def wait(self, seconds: float = 0) -> None:
        if self.interrupted.wait(seconds):
            raise LeaseLost("The run was ended.")

    def request(self, send: Callable[[], _T], *permit: Any) -> _T:
        """`permit` holds the further arguments of `Session.permit`."""
        self._await_turn(permit)
        try:
            return send()
        except ApiError as error:
            if error.retry_after and error.status in (429, 503):
                self.session.pause_requests(min(error.retry_after, MAX_PAUSE))
            raise

    def write(self, send: Callable[[], _T], source: SourceRef, key: str, guards: Guards, *, announce: bool) -> _T:
        """The caller has to note the result before the run's next call to Redis, which marks the write as done."""
        write, unacknowledged = UnacknowledgedWrite(source.name, key), self.session.unacknowledged
        unacknowledged.append(write)
        try:
            result = self.request(send, source, key, guards, announce)
        except (ApiError, ReadFirst, SwitchedOff, Superseded) as error:
            # With no answer, or a 5xx, the write may have landed all the same.
            if not isinstance(error, ApiError) or 400 <= error.status < 500:
                unacknowledged.remove(write)
            raise
        unacknowledged.remove(write)
        return result

    def _await_turn(self, permit: tuple[Any, ...]) -> None:
        qps = self._qps
        while True:
            asked = time.monotonic()
            if wait := self.session.permit(qps, *permit):
                self.wait(wait)
            if time.monotonic() - asked < PERMIT_GOOD_FOR:
                return
            # After a long wait, or a frozen process, the lease may be gone. Ask again, but do not queue again.
            qps = 0
