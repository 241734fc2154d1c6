"""A run's only way to the API server. Before each request it checks the lease (G3) and waits for the budget (G7)."""

import threading
import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

from operator_app.common.backoff import backoff
from operator_app.core.errors import ApiError, LeaseLost, ReadFirst, Stopped, Superseded, SwitchedOff, WritesHeld
from operator_app.kube.resending import resend
from operator_app.store.budget import Pace, Turn, push_back
from operator_app.store.claims import Guards, UnacknowledgedWrite
from operator_app.store.runs import Session
from operator_app.store.specs import SourceRef

_T = TypeVar("_T")

MAX_PAUSE = 30.0
PERMIT_GOOD_FOR = 1.0


class Gateway:
    def __init__(self, session: Session, pace: Pace) -> None:
        self.session = session
        self.interrupted = threading.Event()  # Set to end any wait of the run.
        self.held_back = 0.0  # Seconds that the server has made the run wait. They do not count towards its timeout.
        self._pace = pace
        self._permit = partial(session.permit, pace)

    def wait(self, seconds: float = 0) -> None:
        if self.interrupted.wait(seconds):
            raise LeaseLost("The run was ended.")

    def read(self, send: Callable[[], _T], sort: Hashable = None) -> _T:
        """Requests of one `sort` usually take equally long. With none, the latency is not judged."""
        return self._request(send, self._permit, sort, is_read=True)

    def post_event(self, send: Callable[[], object]) -> None:
        self._request(send, self._permit, "event")

    def write(self, send: Callable[[], _T], source: SourceRef, key: str, guards: Guards, *, announce: bool) -> _T:
        """The caller has to note the result before the run's next call to Redis, which marks the write as done."""
        write, unacknowledged = UnacknowledgedWrite(source.name, key), self.session.unacknowledged
        unacknowledged.append(write)
        permit = partial(self._permit, source, key, guards, announce)
        try:
            result = self._request(send, permit, (source.id, announce, guards.deleting), deleting=guards.deleting)
        except (ApiError, ReadFirst, Stopped, SwitchedOff, Superseded, WritesHeld) as error:
            # With no answer, or a 5xx, the write may have landed all the same.
            if not isinstance(error, ApiError) or 400 <= error.status < 500:
                unacknowledged.remove(write)
            raise
        unacknowledged.remove(write)
        return result

    def require_lease(self) -> None:
        """Before a write to SQL, which takes no turn in the API budget."""
        if not self.session.renew():
            raise LeaseLost("The run lost its lease.")

    def require_no_stop(self, source: SourceRef, key: str) -> None:
        self._await_turn(partial(self._permit, source, key, Guards(deleting=True)), deleting=True)

    def _request(
        self,
        send: Callable[[], _T],
        permit: Callable[..., Turn],
        sort: Hashable,
        *,
        is_read: bool = False,
        deleting: bool = False,
    ) -> _T:
        was_refused = False

        def attempt() -> _T:
            nonlocal was_refused
            self._await_turn(permit, deleting)
            started = time.monotonic()
            try:
                answer = send()
            except ApiError as error:
                if error.status == 429 or (error.status == 503 and error.retry_after):
                    # Only once, because a webhook may refuse this one request for ever.
                    shrink, was_refused = error.status == 429 and not was_refused, True
                    pause = min(error.retry_after or 0, MAX_PAUSE)
                    push_back(self.session.store, self._pace, pause=pause, shrink=shrink)
                raise
            self._pace.note_answer(sort, time.monotonic() - started)
            return answer

        return resend(attempt, self._await_retry, is_read=is_read)

    def _await_retry(self, error: ApiError, refusals: int) -> None:
        seconds = min(backoff(refusals, error, first=0.25, maximum=2), MAX_PAUSE)
        self.held_back += seconds
        self.wait(seconds)

    def _await_turn(self, permit: Callable[..., Turn], deleting: bool) -> None:
        has_turn = False
        while True:
            asked = time.monotonic()
            wait, pushed_back = permit(has_turn=has_turn)
            if wait:
                self.held_back += wait if pushed_back else 0
                self.wait(wait)
            # A stop may have come during even the shortest wait, and so may a pause from a server that is refusing.
            if time.monotonic() - asked < PERMIT_GOOD_FOR and not (wait and (deleting or pushed_back)):
                return
            has_turn = True  # After a long wait, or a frozen process, the lease may be gone.
