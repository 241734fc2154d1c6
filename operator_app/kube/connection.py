"""Connections to the API server, and the pool that keeps them open between requests."""

import os
import select
import socket
import ssl
import time
import weakref
from contextlib import suppress

from operator_app.kube.endpoint import Endpoint
from operator_app.kube.response import Response

CONNECT_TIMEOUT = 10.0
# The server drops a connection that idled for 90 s, load balancers often after 60 s. Stay clear of both.
LONGEST_IDLE = 50.0
_READ_SIZE = 65536
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Connection:
    """Used by one thread at a time. Deadlines are on the monotonic clock and failures are `OSError`s."""

    def __init__(self, endpoint: Endpoint, deadline: float) -> None:
        self.endpoint = endpoint
        self.idle_since = 0.0  # Zero until it has served a request.
        self._socket = endpoint.connect(min(_time_left(deadline), CONNECT_TIMEOUT))
        self._socket.setblocking(False)
        self._pid = os.getpid()
        self._readable = select.poll()
        self._readable.register(self._socket, select.POLLIN)

    def ask(self, request: bytes, deadline: float) -> Response:
        """Send a request and read the head of its answer."""
        # A server may refuse a large body and hang up while we send. Its answer says why, so go on to read.
        with suppress(ConnectionError, ssl.SSLError):
            self._send(request, deadline)
        response = Response()
        self._readable.poll(_time_left(deadline) * 1000)  # Spares a read that is sure to find nothing.
        while not response.status:
            self.read(response, deadline)
        return response

    def read(self, response: Response, deadline: float) -> None:
        while not self.read_now(response):
            self._readable.poll(_time_left(deadline) * 1000)

    def read_now(self, response: Response) -> bool:
        """Feed `response` without waiting, and say whether there was anything."""
        try:
            data = self._socket.recv(_READ_SIZE)
        except _NOT_YET:
            return False
        response.feed(data)
        return True

    def is_fresh(self) -> bool:
        # An idle connection has something to read only when the other side has closed it.
        return time.monotonic() - self.idle_since < LONGEST_IDLE and not self._readable.poll(0)

    def interrupt(self) -> None:
        """Wake the thread that is reading. Unlike the rest, this is for other threads."""
        if self._pid == os.getpid():  # A forked child would end its parent's stream.
            with suppress(OSError):
                # SSLSocket's own shutdown would take the TLS state from under the reader.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()

    def _send(self, request: bytes, deadline: float) -> None:
        unsent = memoryview(request)
        while unsent:
            try:
                unsent = unsent[self._socket.send(unsent) :]
            except _NOT_YET:
                writable = select.poll()
                writable.register(self._socket, select.POLLOUT)
                writable.poll(_time_left(deadline) * 1000)


class Pool:
    """Needs no lock: a list's `append` and `pop` are atomic."""

    def __init__(self) -> None:
        self._idle: list[Connection] = []
        weakref.finalize(self, _close_all, self._idle)
        _pools.add(self)

    def take(self, endpoint: Endpoint, deadline: float) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if connection.endpoint is endpoint and connection.is_fresh():
                return connection
            connection.close()
        return Connection(endpoint, deadline)

    def give_back(self, connection: Connection) -> None:
        connection.idle_since = time.monotonic()
        self._idle.append(connection)

    def close(self) -> None:
        _close_all(self._idle)


def _close_all(connections: list[Connection]) -> None:
    with suppress(IndexError):
        while True:
            connections.pop().close()


def _time_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError("timed out")
    return min(left, 86400.0)  # `poll` overflows on long waits; callers loop.


def _after_fork() -> None:
    # Closing a copy of a socket sends nothing, so the parent's connections live on.
    for pool in _pools:
        pool.close()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)
