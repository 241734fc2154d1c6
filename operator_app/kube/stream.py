"""The request behind one watch: its answer, cut into events. `watch.py` decides which thread runs it, and when."""

import math
import time
from collections.abc import Callable
from typing import Any

import pycurl

from operator_app.core import any_json
from operator_app.core.errors import ApiError
from operator_app.kube import failures
from operator_app.kube.connection import Answer
from operator_app.kube.transport import Transport

BATCH_EVENTS = 200
BATCH_BYTES = 1 << 20


class Stream:
    """Holds about one batch at most. Then it pauses its transfer, and flow control makes the server wait."""

    def __init__(self, transport: Transport, target: str, accept: str, open_timeout: float, patience: float) -> None:
        self.opened = False  # The server has accepted the watch.
        self.over = False  # Nothing more will arrive.
        self.paused = False
        self.failure: ApiError | None = None
        self.deadline = math.inf  # When silence counts as a failure, on the monotonic clock.
        self._transport = transport
        self._identity = transport.credentials.current()
        self._renewed = False
        self._target = target
        self._accept = accept
        self._open_timeout = open_timeout
        self._patience = patience
        self._lines: list[bytes] = []
        self._size = 0  # Of `_lines`, in bytes.
        self._partial: list[bytes] = []

    @property
    def has_events(self) -> bool:
        return bool(self._lines)

    def start(self, on_data: Callable[[], None]) -> pycurl.Curl:
        def on_body(data: bytes) -> int | None:
            on_data()
            return self._receive(data)

        endpoint = self._identity.endpoint
        curl = endpoint.new_handle()
        curl.setopt(pycurl.URL, endpoint.base + self._target)
        curl.setopt(pycurl.HTTPHEADER, self._transport.all_headers(self._identity, [f"Accept: {self._accept}"]))
        curl.setopt(pycurl.HEADERFUNCTION, lambda _: on_data())
        curl.setopt(pycurl.WRITEFUNCTION, on_body)
        self.deadline = time.monotonic() + self._open_timeout
        return curl

    def note_data(self, curl: pycurl.Curl) -> None:
        if not self.opened and 200 <= (status := curl.getinfo(pycurl.RESPONSE_CODE)) < 300:
            self.opened = True
            self._transport.observe("GET", status)
        if self.opened:
            self.deadline = math.inf if self.paused else time.monotonic() + self._patience

    def resume(self, curl: pycurl.Curl) -> None:
        self.paused = False
        curl.pause(pycurl.PAUSE_CONT)
        self.note_data(curl)

    def finish(self, curl: pycurl.Curl, code: int, message: str) -> None:
        """Take in how the transfer ended. If the stream is then not `over`, it is to be started again."""
        if self.opened:
            if code:
                self._fail(failures.cause(curl, code, message))
            elif self._partial:
                self._fail("the watch ended in the middle of an event")
            self.over = True
            return
        status, body = curl.getinfo(pycurl.RESPONSE_CODE), b"\n".join([*self._lines, b"".join(self._partial)])
        self._lines, self._size, self._partial, self.paused = [], 0, [], False
        self._transport.observe("GET", status if status >= 300 else 0)
        if status < 300:
            self._fail(failures.cause(curl, code, message))
        elif status == 401 and not self._renewed and (other := self._transport.credentials.instead_of(self._identity)):
            self._identity, self._renewed = other, True
        else:
            answer = Answer(status, body, curl.getinfo(pycurl.RETRY_AFTER))
            self.failure, self.over = self._transport.refusal(self._identity, answer), True

    def take(self) -> list[dict[str, Any]]:
        """The next batch. It stops before an ERROR event, which becomes the `failure`."""
        if not self.opened:
            return []
        lines, self._lines = self._lines[:BATCH_EVENTS], self._lines[BATCH_EVENTS:]
        self._size = sum(map(len, self._lines))
        events = []
        for line in lines:
            try:
                event = any_json.loads(line)
                if event["type"] != "ERROR":
                    events.append(event)
                    continue
                self.failure, self.over = failures.from_status(event["object"]), True
            except (ValueError, KeyError, TypeError):
                self._fail("the watch carried something that is not an event")
            self._lines.clear()
            break
        return events

    def _receive(self, data: bytes) -> int | None:
        if len(self._lines) >= BATCH_EVENTS or self._size >= BATCH_BYTES:
            self.paused = True
            return pycurl.WRITEFUNC_PAUSE  # libcurl offers the same data again after `resume`.
        *lines, rest = data.split(b"\n")
        if lines:
            if self._partial:
                lines[0] = b"".join([*self._partial, lines[0]])
                self._partial.clear()
            self._lines += filter(None, lines)
            self._size += sum(map(len, lines))
        if rest:
            self._partial.append(rest)
        return None

    def _fail(self, cause: str) -> None:
        self.failure, self.over = failures.unreachable(self._identity.endpoint, cause), True
