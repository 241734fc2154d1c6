"""Gives each request a thread, so that a function which hangs holds up neither its answer nor any other request."""

import asyncio
import sys
import threading
import time
import traceback
from contextlib import suppress

from django.db import connections

from operator_app.webhooks.review import Review

MAX_THREADS = 64  # For each hook.


class TimedOut(Exception):
    def __init__(self, message: str, stack: str) -> None:
        super().__init__(message)
        self.stack = stack


class Calls:
    """Those of one hook. Use it on the server's event loop."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_THREADS)
        self._started: dict[threading.Thread, float] = {}

    async def run(self, review: Review, *, may_time_out: bool) -> BaseException | None:
        """Returns what it has raised, or `TimedOut`."""
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[BaseException | None] = loop.create_future()

        def end(error: BaseException | None) -> None:
            del self._started[thread]
            self._slots.release()
            if not ended.done():
                ended.set_result(error)

        def work() -> None:
            error = None
            try:
                review.run()
            except BaseException as raised:
                error = raised
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(end, error)
            connections.close_all()

        thread = threading.Thread(target=work, name="hook", daemon=True)
        try:
            async with asyncio.timeout(review.timeout if may_time_out else None):
                await self._slots.acquire()
                self._started[thread] = time.monotonic()
                thread.start()
                return await ended
        except TimeoutError:
            return _timed_out(review, thread)

    def stuck_for(self) -> float:
        """For how long every thread has been taken by the same call. Any thread may ask."""
        started = [*self._started.copy().values()]
        return time.monotonic() - max(started) if len(started) == MAX_THREADS else 0


def _timed_out(review: Review, thread: threading.Thread) -> TimedOut:
    message = f"It did not end within its timeout of {review.timeout:g} s."
    if thread.ident is None:
        return TimedOut(f"{message} It never began, because {MAX_THREADS} earlier calls are still under way.", "")
    if call := review.async_call:
        frames = [*call.frames()]
        call.cancel()
    else:
        frame = sys._current_frames().get(thread.ident)
        frames = traceback.extract_stack(frame) if frame else []
        frames = frames[next((index + 1 for index, one in enumerate(frames) if one.name == "_call"), 0) :]
    return TimedOut(message, "It was at:\n" + "".join(traceback.format_list(frames)))
