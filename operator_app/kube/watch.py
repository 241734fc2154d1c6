"""Watches, and the group in which one thread waits on many of them. A watch that is iterated has a group to itself.

Only the holder of a group's lock calls libcurl, and `wait` holds that lock while it sleeps. Other threads put their
watch in one of the group's queues and wake it. Nothing is read from the network between two calls of `wait`.
"""

import math
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Self

import pycurl

from operator_app.kube.multi import Multi
from operator_app.kube.stream import Stream

MAX_OPENING = 32  # Without HTTP/2 each needs a TLS handshake, and thousands at once would all time out.
MAX_STEPS = 200  # So that `wait` returns even while events keep coming.


class Watch:
    """Yields lists of events: all that have arrived, waiting only while there is none.

    Iteration ends when the server ends the stream, or on `close()`. A cut connection or an ERROR event
    raises `ApiError`, once the events before it have been yielded. In a shared group, call `read` instead.
    """

    def __init__(self, stream: Stream, group: "WatchGroup | None") -> None:
        self.closed = False
        self.ended = False  # `read` has nothing more to give.
        self._stream = stream
        self._alone = group is None
        self._group = group or WatchGroup()
        self._group._add(self)
        if self._alone:
            self._wait_until_open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        if not self._alone:
            raise TypeError("A watch in a shared group cannot be iterated; call the group's wait(), then read().")
        while not (self.ended or self._group.closed):
            self._group.wait(0 if self._stream.has_events or self._stream.over else None)
            if batch := self.read():
                yield batch

    @property
    def opened(self) -> bool:
        """Whether the server has accepted the watch."""
        return self._stream.opened

    def read(self) -> list[dict[str, Any]]:
        """The next batch, without waiting. After the last one it sets `ended`, and raises the failure if any."""
        stream = self._stream
        if self.closed or self.ended:
            return []
        batch = stream.take()
        if stream.over and not batch:
            self.ended = True
            self._release()
            if stream.failure:
                raise stream.failure
        elif stream.over or stream.paused or stream.has_events:
            self._group._to_revisit.append(self)
        return batch

    def close(self) -> None:
        """End the watch, from any thread or a signal handler."""
        self.closed = True
        self._release()

    def _release(self) -> None:
        if self._alone:
            self._group.close()
        else:
            self._group._discard(self)

    def _wait_until_open(self) -> None:
        try:
            while not self.opened:
                self._group.wait()
                if not self.opened:
                    self.read()  # Raises the refusal.
        except BaseException:
            self.close()
            raise


class WatchGroup:
    """Any thread may pass it to `Client.watch`. One thread calls `wait`, and `read` on the watches that it returns.

    Its watches share HTTP/2 connections where the server offers that. If one times out, so do all on its connection.
    """

    def __init__(self) -> None:
        pipe = os.pipe()
        os.set_blocking(pipe[1], False)
        # `close` leaves the pipe open, because another thread might be about to write to it.
        for end in pipe:
            weakref.finalize(self, os.close, end).atexit = False
        self._wake_pipe = pipe[1]
        self._multi = Multi(pipe[0])
        self._lock = threading.Lock()
        self._closed = self._interrupted = False
        self._to_start: deque[Watch] = deque()
        self._to_stop: deque[Watch | None] = deque()  # None stands for the whole group.
        self._to_revisit: deque[Watch] = deque()  # They were read, and have more.
        self._handles: dict[Watch, pycurl.Curl] = {}
        self._watches: dict[pycurl.Curl, Watch] = {}
        self._opening: set[Watch] = set()
        self._received: set[Watch] = set()
        self._ready: set[Watch] = set()
        self._next_deadline = math.inf
        self._may_share = True  # False while the server answers in HTTP/1.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        """True in a forked child, too."""
        return self._closed or self._multi.inherited

    def wait(self, timeout: float | None = None) -> list[Watch]:
        """The watches that have opened, have events, or are over. Empty after `timeout`, `interrupt` or `close`.

        A watch that is left unread holds up no other. It stops receiving at one batch, plus HTTP/2's 10 MiB window.
        """
        if self.closed:
            return []
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        try:
            with self._lock:
                self._advance(deadline)
                while not (self._ready or self.closed or self._interrupted) and time.monotonic() < deadline:
                    self._advance(deadline)
                self._interrupted = False
                ready = [watch for watch in self._ready if not (watch.closed or watch.ended or self.closed)]
                self._ready.clear()
                return ready
        finally:
            self._stop_if_idle()

    def interrupt(self) -> None:
        """End the `wait` that is under way, or else the next one, from any thread."""
        self._interrupted = True
        self._wake()

    def close(self) -> None:
        """Close the group and all its watches, from any thread."""
        self._closed = True
        self._discard(None)

    def _add(self, watch: Watch) -> None:
        if self.closed:
            raise ValueError("The group of watches is closed; make a new one.")
        self._to_start.append(watch)
        self._wake()

    def _discard(self, watch: Watch | None) -> None:
        if not self._multi.inherited:  # A forked child would end its parent's streams.
            self._to_stop.append(watch)
            self._wake()
            self._stop_if_idle()

    def _wake(self) -> None:
        with suppress(BlockingIOError):  # A full pipe wakes it just as well.
            os.write(self._wake_pipe, b"\0")

    def _stop_if_idle(self) -> None:
        # If the lock is taken, its holder comes here after releasing it.
        while self._to_stop and self._lock.acquire(blocking=False):
            try:
                self._stop_discarded()
            finally:
                self._lock.release()

    def _advance(self, deadline: float) -> None:
        self._stop_discarded()
        if self.closed:
            return
        self._start_new()
        self._revisit()
        timeout = 0 if self._ready or self._interrupted else min(deadline, self._next_deadline) - time.monotonic()
        if self._multi.step(timeout):
            for _ in range(MAX_STEPS):
                if not self._multi.step(0):
                    break
        self._note_received()
        for curl, code, message in self._multi.finished():
            if watch := self._watches.get(curl):
                self._finish(watch, code, message)
        if time.monotonic() >= self._next_deadline:
            self._fail_silent()

    def _stop_discarded(self) -> None:
        while self._to_stop:
            if watch := self._to_stop.popleft():
                self._stop(watch)
                continue
            for watch in [*self._handles, *self._to_start.copy()]:
                watch.closed = watch.closed or not watch.ended
                self._stop(watch)
            self._to_start.clear()
            self._to_revisit.clear()
            self._multi.close()

    def _start_new(self) -> None:
        while self._to_start and len(self._opening) < MAX_OPENING:
            watch = self._to_start.popleft()
            if not watch.closed:
                curl = watch._stream.start(partial(self._received.add, watch))
                if not watch._alone:  # A connection takes 100 KiB, and a stream of HTTP/2 a tenth of that.
                    curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_2TLS)
                    curl.setopt(pycurl.PIPEWAIT, self._may_share)
                self._handles[watch] = curl
                self._watches[curl] = watch
                self._opening.add(watch)
                self._next_deadline = min(self._next_deadline, watch._stream.deadline)
                self._multi.add(curl)

    def _revisit(self) -> None:
        while self._to_revisit:
            watch = self._to_revisit.popleft()
            if watch._stream.over:
                self._stop(watch)
            elif watch._stream.paused and watch in self._handles:
                watch._stream.resume(self._handles[watch])
                self._next_deadline = min(self._next_deadline, watch._stream.deadline)
            if watch._stream.over or watch._stream.has_events:
                self._ready.add(watch)

    def _note_received(self) -> None:
        could_share = self._may_share
        while self._received:
            watch = self._received.pop()
            stream = watch._stream
            stream.note_data(self._handles[watch])
            self._next_deadline = min(self._next_deadline, stream.deadline)
            if stream.opened:
                self._may_share = self._handles[watch].getinfo(pycurl.INFO_HTTP_VERSION) >= pycurl.CURL_HTTP_VERSION_2
                self._opening.discard(watch)
                self._ready.add(watch)
            elif stream.paused:  # A long error page, of which the start is enough.
                self._finish(watch, 0, "")
        if could_share and not self._may_share:
            self._restart_unconnected()

    def _restart_unconnected(self) -> None:
        """They hoped to share a connection. libcurl would keep them waiting until the watch on it ends."""
        for watch in [one for one in self._opening if self._handles[one].getinfo(pycurl.LOCAL_PORT) <= 0]:
            self._stop(watch)
            self._to_start.appendleft(watch)

    def _fail_silent(self) -> None:
        now = time.monotonic()
        ports = {watch: curl.getinfo(pycurl.LOCAL_PORT) for watch, curl in self._handles.items()}
        silent = {watch for watch in ports if watch._stream.deadline <= now}
        # Their connections may be dead. While any watch stays on one, libcurl puts new watches there too.
        dead = {ports[watch] for watch in silent if ports[watch] > 0}
        for watch, port in ports.items():
            if watch in silent or port in dead:
                self._handles[watch].setopt(pycurl.FORBID_REUSE, True)
                self._finish(watch, pycurl.E_OPERATION_TIMEDOUT, "")
        self._next_deadline = min((watch._stream.deadline for watch in self._handles), default=math.inf)

    def _finish(self, watch: Watch, code: int, message: str) -> None:
        watch._stream.finish(self._handles[watch], code, message)
        self._stop(watch)
        if watch._stream.over:
            self._ready.add(watch)
        else:
            self._to_start.append(watch)

    def _stop(self, watch: Watch) -> None:
        if curl := self._handles.pop(watch, None):
            del self._watches[curl]
            self._multi.remove(curl)
            curl.close()
            self._opening.discard(watch)
            self._received.discard(watch)
