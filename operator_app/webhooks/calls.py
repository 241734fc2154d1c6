"""Gives each request a thread, so that a function which hangs holds up neither its answer nor any other request."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from django.db import connections

from operator_app.common.tracebacks import TimedOut, current_stack
from operator_app.webhooks.review import Review

MAX_THREADS = 64  # For each hook.


class _Thread(threading.Thread):
    """It is kept for the next call. Unlike an executor's, one that hangs does not keep the process from ending."""

    def __init__(self) -> None:
        super().__init__(name="hook", daemon=True)
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while job := self.jobs.get():
            job()


class Calls:
    """Those of one hook. Use it on the server's event loop."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_THREADS)
        self._idle: list[_Thread] = []
        self._busy: dict[_Thread, float] = {}  # Since when.

    async def run(self, review: Review, *, may_time_out: bool) -> BaseException | None:
        """Returns what it has raised, or `TimedOut`."""
        loop, thread = asyncio.get_running_loop(), None
        ended: asyncio.Future[BaseException | None] = loop.create_future()

        def end(error: BaseException | None) -> None:
            assert thread
            del self._busy[thread]
            self._idle.append(thread)
            self._slots.release()
            if not ended.done():
                ended.set_result(error)

        def work() -> None:
            error = None
            try:
                review.run()
            except BaseException as raised:
                error = raised
            with suppress(Exception):
                connections.close_all()
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(end, error)

        try:
            async with asyncio.timeout(review.timeout if may_time_out else None):
                await self._slots.acquire()
                thread = self._idle.pop() if self._idle else _Thread()
                self._busy[thread] = time.monotonic()
                thread.jobs.put(work)
                return await ended
        except TimeoutError:
            return _timed_out(review, thread)

    def stuck_for(self) -> float:
        """For how long every thread has been taken by the same call. Any thread may ask."""
        since = [*self._busy.copy().values()]
        return time.monotonic() - max(since) if len(since) == MAX_THREADS else 0

    def close(self) -> None:
        for thread in (*self._idle, *self._busy):
            thread.jobs.put(None)


def _timed_out(review: Review, thread: threading.Thread | None) -> TimedOut:
    message = f"It did not end within its timeout of {review.timeout:g} s."
    if thread is None:
        return TimedOut(f"{message} It never began, because {MAX_THREADS} earlier calls are still under way.")
    call = review.async_call
    stack = current_stack(thread, call)
    if call:
        call.cancel()
    return TimedOut(message, stack)
