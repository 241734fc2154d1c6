"""One open watch, read in batches."""

import threading
import time
from collections.abc import Iterator
from typing import Any, Self

import orjson

from operator_app.core.errors import ApiError
from operator_app.kube import failures
from operator_app.kube.connection import Connection
from operator_app.kube.response import Response

BATCH_EVENTS = 200
BATCH_BYTES = 1 << 20


class Watch:
    """Yields lists of events: all that have arrived, waiting only while there is none.

    Iteration ends when the server ends the stream, or on `close()`. A cut connection or an ERROR event
    raises `ApiError`, once the events before it have been yielded.
    """

    def __init__(self, connection: Connection, response: Response, patience: float) -> None:
        self.closed = False
        self._connection = connection
        self._response = response
        self._patience = patience
        self._lines: list[bytes] = []
        self._partial: list[bytes] = []
        self._failure: ApiError | None = None
        self._reading = False
        self._lock = threading.RLock()  # Reentrant, so that a signal handler may call `close`.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        while batch := self._next_batch():
            yield batch
        self._release()
        if self._failure and not self.closed:
            raise self._failure

    def close(self) -> None:
        """End the watch, from any thread."""
        with self._lock:
            self.closed = True
            self._connection.interrupt()
            if not self._reading:  # Otherwise the reader does it: the descriptor must not be reused under it.
                self._connection.close()

    def _release(self) -> None:
        with self._lock:
            self._connection.close()

    def _next_batch(self) -> list[dict[str, Any]]:
        with self._lock:
            if self.closed:
                return []
            self._reading = True
        try:
            self._receive()
        except OSError as error:
            self._failure = failures.unreachable(self._connection.endpoint, error)
        finally:
            with self._lock:
                self._reading = False
                if self.closed:
                    self._connection.close()
        return [] if self.closed else self._decode()

    def _receive(self) -> None:
        if self._failure:
            return
        size = sum(map(len, self._lines)) + self._split()
        while not self._response.complete:
            if not self._lines:
                self._connection.read(self._response, time.monotonic() + self._patience)
            else:
                full = len(self._lines) >= BATCH_EVENTS or size >= BATCH_BYTES
                if full or not self._connection.read_now(self._response):
                    return
            size += self._split()
        if self._partial:
            raise ConnectionError("the watch ended in the middle of an event")

    def _split(self) -> int:
        data = self._response.take()
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join([*self._partial, lines[0]])
            self._partial.clear()
        self._lines += filter(None, lines)
        if rest:
            self._partial.append(rest)
        return len(data)

    def _decode(self) -> list[dict[str, Any]]:
        lines, self._lines = self._lines[:BATCH_EVENTS], self._lines[BATCH_EVENTS:]
        events = []
        for line in lines:
            try:
                event = orjson.loads(line)
                if event["type"] != "ERROR":
                    events.append(event)
                    continue
                self._failure = failures.from_status(event["object"])
            except (ValueError, KeyError, TypeError):
                cause = ConnectionError("the watch carried something that is not an event")
                self._failure = failures.unreachable(self._connection.endpoint, cause)
            self._lines.clear()
            break
        return events
