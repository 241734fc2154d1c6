"""Runs libcurl's transfers, and does their waiting in Python.

libcurl could wait by itself, but that would stop every other greenlet under gevent, and hold up signal handlers.
"""

import ctypes
import os
import select
import weakref

import pycurl

_POLL_FOR = {
    pycurl.POLL_NONE: 0,
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}
MAX_WAIT = 86400.0  # `poll` overflows on long waits.


class Multi:
    """A libcurl multi handle, which owns the connections of its transfers. For one thread at a time."""

    def __init__(self, wake_pipe: int | None = None) -> None:
        """A byte in `wake_pipe` ends the wait of `step`."""
        self.inherited = False  # True in a forked child, which must leave it alone.
        self._wake_pipe = wake_pipe
        self._transfers: set[pycurl.Curl] = set()
        self._running = 0  # As libcurl last counted them.
        self._poll = poll = select.poll()
        if wake_pipe is not None:
            poll.register(wake_pipe, select.POLLIN)

        # It must not refer to `self`: a cycle would keep the connections of a dropped client open.
        def on_socket(what: int, descriptor: int, *_: object) -> None:
            if what == pycurl.POLL_REMOVE:
                poll.unregister(descriptor)
            else:
                poll.register(descriptor, _POLL_FOR[what])

        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, on_socket)
        _instances.add(self)

    def add(self, curl: pycurl.Curl) -> None:
        self._multi.add_handle(curl)
        self._transfers.add(curl)

    def remove(self, curl: pycurl.Curl) -> None:
        self._multi.remove_handle(curl)
        self._transfers.remove(curl)

    def run(self, curl: pycurl.Curl) -> tuple[int, str]:
        """Carry out the only transfer, and return libcurl's error code (or 0) and message."""
        self.add(curl)
        self._running = self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)[1]
        while self._running:
            self.step()
        failed = self._multi.info_read()[2]
        self.remove(curl)
        return failed[0][1:] if failed else (0, "")

    def step(self, timeout: float = MAX_WAIT) -> bool:
        """Wait for a socket or one of libcurl's timers, then let libcurl work. Says whether it had any work."""
        timer = self._multi.timeout()  # In milliseconds, or negative if there is none.
        wait = min(max(timeout, 0), MAX_WAIT) * 1000
        ready = self._poll.poll(timer if 0 < timer < wait else wait) if timer else ()
        for descriptor, _ in ready:
            if descriptor == self._wake_pipe:
                os.read(descriptor, 4096)
            else:
                self._running = self._multi.socket_action(descriptor, 0)[1]
        if not ready and 0 <= timer <= wait:
            self._running = self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)[1]
            return True
        return bool(ready)

    def finished(self) -> list[tuple[pycurl.Curl, int, str]]:
        """The transfers that ended since the last call, each with libcurl's error code (or 0) and message."""
        _, succeeded, failed = self._multi.info_read(len(self._transfers) + 1)
        return [(curl, 0, "") for curl in succeeded] + failed

    def close(self) -> None:
        self._multi.close()
        self._transfers.clear()


def _after_fork() -> None:
    # Freeing a handle would end its TLS sessions, which the parent still uses. The extra reference prevents
    # that, even when the interpreter exits.
    for multi in _instances:
        multi.inherited = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(multi))


_instances: weakref.WeakSet[Multi] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)
