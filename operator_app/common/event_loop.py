"""Runs the author's async functions, for threads that wait for them as they would for plain ones.

A process has one event loop, which never stops, because a client library's session works only on the loop that made
it. So nothing may block that loop. A `ctx` call is handed back to the waiting thread, as Django's async queries are,
while its task is suspended by greenback, which lets plain code await.
"""

import asyncio
import os
import threading
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any, TypeVar

from asgiref.sync import AsyncToSync, async_to_sync, sync_to_async

_T = TypeVar("_T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # By process id, since a fork does not copy the loop's thread.
_starting = threading.Lock()


class AsyncCall:
    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self.is_cancelled = False
        self._awaitable = awaitable
        self._loop = _shared_loop()
        self._task: asyncio.Task[Any] | None = None

    def wait(self) -> Any:
        """Returns or raises what the function does. Even once it is cancelled, this waits until it has ended."""
        value, error = async_to_sync(self._relay)()
        # A TaskGroup wraps even a single exception, and `Waiting` would then count as an error.
        while isinstance(error, BaseExceptionGroup) and len({type(one) for one in error.exceptions}) == 1:
            error = error.exceptions[0]
        if error:
            raise error
        return value

    def cancel(self) -> None:
        """From any thread. Only the first call counts, so that the function's `finally` blocks can await."""
        if not self.is_cancelled:
            self.is_cancelled = True
            self._loop.call_soon_threadsafe(lambda: self._task and self._task.cancel())

    def frames(self) -> traceback.StackSummary:
        """Where it waits."""
        found = []
        step: Any = self._awaitable
        while frame := getattr(step, "cr_frame", None):
            found.append((frame, frame.f_lineno))
            step = step.cr_await
        return traceback.StackSummary.extract(iter(found))

    async def _relay(self) -> tuple[Any, BaseException | None]:
        """This is on a loop that `async_to_sync` makes for the one call."""
        running = self._run(AsyncToSync.executors.current)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(running, self._loop))

    async def _run(self, waiting_thread: Executor) -> tuple[Any, BaseException | None]:
        # asgiref does not carry this to another thread, and would give all runs' blocking calls a single one.
        AsyncToSync.executors.current = waiting_thread
        self._task = asyncio.current_task()
        try:
            if self.is_cancelled:
                getattr(self._awaitable, "close", lambda: None)()
                raise asyncio.CancelledError
            return await self._awaitable, None
        except BaseException as error:
            return None, error
        finally:
            self._task = None


def call_blocking(function: Callable[[], _T]) -> _T:
    """Call it. In an async function, other tasks go on meanwhile."""
    loop = _loops.get(os.getpid())
    if loop is None or asyncio._get_running_loop() is not loop:
        return function()
    import greenback

    return greenback.await_(_to_the_end(function))


async def _to_the_end(function: Callable[[], _T]) -> _T:
    """A cancellation waits for the call. If the function went on without an apply, that child would be pruned."""
    call = asyncio.ensure_future(sync_to_async(function)())
    try:
        return await asyncio.shield(call)
    finally:
        while not call.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([call])
        call.exception()  # Or asyncio would log it as never retrieved.


def _shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            loop.set_task_factory(_task_that_may_block)
            threading.Thread(target=_run_for_ever, args=(loop,), name="asyncio", daemon=True).start()
        return _loops[os.getpid()]


def _task_that_may_block(loop: Any, coroutine: Any, **options: Any) -> "asyncio.Task[Any]":
    """Every task is one, since the author may call `ctx` from within `gather` or a TaskGroup."""
    import greenback  # Only async operators pay for the import.

    wrapped: Coroutine[Any, Any, Any] = greenback.with_portal_run(lambda: coroutine)
    task = asyncio.Task(wrapped, loop=loop, **options)
    task.add_done_callback(lambda _: coroutine.close())  # If it was cancelled before it began, Python would warn.
    return task


def _run_for_ever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # asyncio lets these out of any task that raises them.
            loop.run_forever()
