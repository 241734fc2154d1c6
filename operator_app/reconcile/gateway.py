"""A run's only way to the API server. Each request first shows the lease (G3) and pays the budget (G7)."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import orjson

from operator_app.conf import settings
from operator_app.core.errors import ApiError, LeaseLost
from operator_app.store.runs import Session

_T = TypeVar("_T")
LONGEST_PAUSE = 30.0


class Superseded(LeaseLost):
    """The primary was deleted or replaced, so there is nothing left for this run to do."""


class SwitchedOff(Exception):
    """The source was switched off during the run."""


class ReadFirst(Exception):
    """The cache does not confirm that the object is absent."""


class Gateway:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.interrupted = threading.Event()  # Set to end any wait of the run.
        # Writes that may have landed without the cache knowing: [source name, key]. A key that ends in `*` is a prefix.
        self.unsure: list[list[str]] = orjson.loads(session.claim.unsure or "[]")

    def wait(self, seconds: float) -> None:
        if self.interrupted.wait(seconds):
            raise LeaseLost("The run was ended.")

    def encoded_unsure(self) -> str | None:
        return orjson.dumps(self.unsure).decode() if self.unsure else None

    def request(self, send: Callable[[], _T], **guards: Any) -> _T:
        self._await_turn(guards)
        try:
            return send()
        except ApiError as error:
            if error.retry_after and error.status in (429, 503):
                pause = round(min(error.retry_after, LONGEST_PAUSE) * 1000)
                self._session.permit(pause=pause, unsure=self.encoded_unsure())
            raise

    def write(self, source: str, key: str, send: Callable[[], _T], **guards: Any) -> _T:
        """The caller has to note the result before the run's next call to Redis."""
        doubt = [source, key]
        self.unsure.append(doubt)
        try:
            result = self.request(send, **guards)
        except (ApiError, ReadFirst, SwitchedOff, Superseded) as error:
            # With no answer, or a 5xx, the write may have landed all the same.
            if not isinstance(error, ApiError) or 400 <= error.status < 500:
                self.unsure.remove(doubt)
            raise
        self.unsure.remove(doubt)
        return result

    def _await_turn(self, guards: dict[str, Any]) -> None:
        qps = settings().api_qps
        while True:
            asked = time.monotonic()
            answer = self._session.permit(qps=qps, unsure=self.encoded_unsure(), **guards)
            if answer == "gone":
                raise Superseded("The primary is gone.")
            if isinstance(answer, str):
                raise SwitchedOff if answer == "off" else ReadFirst
            if answer:
                self.wait(answer)
            # After a long wait, or a process that was frozen, the permit no longer proves the lease.
            if time.monotonic() - asked < 1:
                return
            qps = 0
